; A fragment shader that writes a varying, its derivative along x, a flat varying and the pixel's
; row, and discards the pixels of column 2. Lines marked `early` are switched on before gfx11, and
; those marked `late` from gfx11.

define amdgpu_ps void @main(i32 inreg %mask, <2 x float> %at_sample, <2 x float> %center,
    <2 x float> %centroid, <3 x float> %pull, <2 x float> %linear_sample, <2 x float> %linear_center,
    <2 x float> %linear_centroid, float %stipple, float %x, float %y) {
  %i = extractelement <2 x float> %center, i32 0
  %j = extractelement <2 x float> %center, i32 1
;early  %along_i = call float @llvm.amdgcn.interp.p1(float %i, i32 1, i32 0, i32 %mask)
;early  %value = call float @llvm.amdgcn.interp.p2(float %along_i, float %j, i32 1, i32 0, i32 %mask)
;early  %flat = call float @llvm.amdgcn.interp.mov(i32 2, i32 3, i32 1, i32 %mask)
;late  %parameter = call float @llvm.amdgcn.lds.param.load(i32 1, i32 0, i32 %mask)
;late  %along_i = call float @llvm.amdgcn.interp.inreg.p10(float %parameter, float %i, float %parameter)
;late  %value = call float @llvm.amdgcn.interp.inreg.p2(float %parameter, float %j, float %along_i)
;late  %other = call float @llvm.amdgcn.lds.param.load(i32 3, i32 1, i32 %mask)
;late  %first = call float @llvm.amdgcn.update.dpp.f32(float poison, float %other, i32 0, i32 15, i32 15, i1 true)
;late  %flat = call float @llvm.amdgcn.wqm.f32(float %first)
  %left = call float @llvm.amdgcn.update.dpp.f32(float poison, float %value, i32 0, i32 15, i32 15, i1 true)
  %right = call float @llvm.amdgcn.update.dpp.f32(float poison, float %value, i32 85, i32 15, i32 15, i1 true)
  %difference = fsub float %right, %left
  %slope = call float @llvm.amdgcn.wqm.f32(float %difference)
  %survives = fcmp one float %x, 2.5
  call void @llvm.amdgcn.kill(i1 %survives)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %value, float %slope, float %flat, float %y, i1 true, i1 true)
  ret void
}

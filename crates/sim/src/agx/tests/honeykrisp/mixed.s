   0: 62020000               ldimm    r0h, 0
   4: b500c10528800000       stack_adjust 140
   c: f2053300               mov      $r1, thread_index_in_threadgroup
  10: 0e09012064000000       iadd     r2, 1, r1.sx
  18: 0519480e00c01200       load     r3, du4, r2, i32, x, a
  20: 62000000               ldimm    r0l, 0
  24: 3800                   wait     a
  26: 7e11c60a8000           mov      r4, ^r3
  2c: 620d00000000           ldimm    r3, 0
  32: 520d88120000           while    $r4, 1, 1, ine
  38: 0e15006068001000       iadd     r5, 0, $r3.sx, lsl 2
  40: b522a00400c01200       stack_store r4, r5.sx, i32, x, a
  48: fe1588128000           and      $r5, $r4, 1
  4e: ae99008028010000       shr      $r6, $r4, 1
  56: 9e11038064010000       imadd    $r4, 3, r4.sx, 1
  5e: 12114a02004c8004       csel     r4, r5, 0, r6, r4, ieq
  66: 0e0d461600000000       iadd     r3, r3.sx, 1
  6e: 3800                   wait     a
  70: 00c0c2ffffff           jmp_any  -62
  76: 520e00000000           pop_exec 1
  7c: 0e11002068001000       iadd     r4, 0, $r1.sx, lsl 2
  84: 298d080214000000       lstore   r3, r4l, 0, i32, x
  8c: 8e11002868000000       isub     $r4, 0, $r1.sx
  94: 0e113c80640c1000       iadd     r4, 252, r4.sx, lsl 2
  9c: 6800                   barrier
  9e: 6991080214000000       lload    r4, r4l, 0, i32, x
  a6: 9e11482664000000       imul     $r4, r4.sx, r1.sx
  ae: 72143a00               mov      r5l, active_thread_index_in_simdgroup
  b2: 6f9148220080           simd     r4, r4, iadd
  b8: 52084a000000           if       r5l, 0, 1, ieq
  be: 1500088d00500800       atomic   _, r4, du4, 0, add, coherent1, a
  c6: 3800                   wait     a
  c8: 520e00000000           pop_exec 1
  ce: 9e05427600000000       imul     $r1, r1.sx, 7
  d6: fe111c20a800           and      $r4, 28, $r1
  dc: fe0542f28100           and      $r1, r1, 31
  e2: 8e15881600000000       iadd     $r5, $r4.sx, 1
  ea: fe02880a8000           mov      $r0h, $r4
  f0: ef1986160400           shuffle  $r6, $r3, r0h
  f6: fe028a0a8000           mov      $r0h, $r5
  fc: ef1d86160400           shuffle  $r7, $r3, r0h
 102: 921582a2244ec004       csel     $r5, $r1, r5, r7, r6, ieq
 10a: 8e19882600000000       iadd     $r6, $r4.sx, 2
 112: fe028c0a8000           mov      $r0h, $r6
 118: ef1d86160400           shuffle  $r7, $r3, r0h
 11e: 921582c2244ea004       csel     $r5, $r1, r6, r7, r5, ieq
 126: 8e11483600000000       iadd     $r4, r4.sx, 3
 12e: fe02880a8000           mov      $r0h, $r4
 134: ef1986160400           shuffle  $r6, $r3, r0h
 13a: 92054282244ca004       csel     $r1, r1, r4, r6, r5, ieq
 142: ae91006028010000       shr      $r4, $r3, 1
 14a: 0e11008064001000       iadd     r4, 0, r4.sx, lsl 2
 152: 3522800400c01200       stack_load r4, r4.sx, i32, x, a
 15a: 3800                   wait     a
 15c: be910a842400           u32_to_f $r4, r4, rte
 162: 8a158812               rsqrts   $r5, $r4
 166: 9a9148a22400           fmul     $r4, r4, r5
 16c: e215cdcccc3d           ldimm    $r5, 1036831949
 172: 3a914842034a0200       ffma     r4, r4, 1.25, r5
 17a: be9108802400           f_to_u32 $r4, r4, rtz
 180: ef8d46620080           simd     $r3, r3, prefix, iadd
 186: e215e8030000           ldimm    $r5, 1000
 18c: 9e0d4a6664480600       imadd    $r3, r5.sx, r3.sx, r4.sx
 194: 0e05426664000000       iadd     r1, r1.sx, r3.sx
 19c: 4509480e00c01200       store    r1, du4, r2, i32, x, a
 1a4: 62020000               ldimm    r0h, 0
 1a8: 8800                   stop

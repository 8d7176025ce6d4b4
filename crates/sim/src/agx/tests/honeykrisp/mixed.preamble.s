   0: 0501040d00c0f200       load     r0_r1_r2_r3, du2, 0, i32, xyzw, a
   8: 3800                   wait     a
   a: c500803d0080f000       mov      du4, dr0
  12: 8800                   stop

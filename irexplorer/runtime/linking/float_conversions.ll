; Conversions that LLVM calls when the processor has no instruction for them.
; `irx_NAME` stands in for `__NAME`. All round to nearest, ties to even, and keep NaN quiet.

define float @irx_extendhfsf2(half %value) {
  %bits16 = bitcast half %value to i16
  %bits = zext i16 %bits16 to i32
  %sign16 = and i32 %bits, u0x8000
  %sign = shl i32 %sign16, 16
  %magnitude = and i32 %bits, u0x7FFF
  ; In an f32's fields the number is 2^112 too small, subnormals included.
  %moved = shl i32 %magnitude, 13
  %small = bitcast i32 %moved to float
  %scaled = fmul float %small, 0x46F0000000000000
  %finite = bitcast float %scaled to i32
  %special = or i32 %moved, u0x7F800000
  %is_special = icmp uge i32 %magnitude, u0x7C00
  %unsigned = select i1 %is_special, i32 %special, i32 %finite
  %signed = or i32 %unsigned, %sign
  %result = bitcast i32 %signed to float
  ret float %result
}

define half @irx_truncsfhf2(float %value) {
  %wide = fpext float %value to double
  %result = call half @irx_truncdfhf2(double %wide)
  ret half %result
}

define half @irx_truncdfhf2(double %value) {
  %bits = call i16 @narrow(double %value, i64 10, i64 15)
  %result = bitcast i16 %bits to half
  ret half %result
}

; A bfloat travels in the same register as a half, and returning one would call these again.
define half @irx_truncsfbf2(float %value) {
  %wide = fpext float %value to double
  %result = call half @irx_truncdfbf2(double %wide)
  ret half %result
}

define half @irx_truncdfbf2(double %value) {
  %bits = call i16 @narrow(double %value, i64 7, i64 127)
  %result = bitcast i16 %bits to half
  ret half %result
}

; The bits of the nearest 16-bit float that has this many fraction bits and this exponent bias.
define private i16 @narrow(double %value, i64 %fraction_bits, i64 %bias) {
  %bits = bitcast double %value to i64
  %top = lshr i64 %bits, 48
  %sign = and i64 %top, u0x8000
  %magnitude_bits = and i64 %bits, u0x7FFFFFFFFFFFFFFF
  %magnitude = bitcast i64 %magnitude_bits to double

  ; The exponent, counted from the narrow type's lowest and held within its range.
  %lowest = sub i64 1024, %bias
  %highest = add i64 1024, %bias
  %own_exponent = lshr i64 %magnitude_bits, 52
  %raised = call i64 @llvm.umax.i64(i64 %own_exponent, i64 %lowest)
  %exponent = call i64 @llvm.umin.i64(i64 %raised, i64 %highest)
  %steps = sub i64 %exponent, %lowest

  ; Adding a power of two whose last bit is worth one narrow unit makes the hardware round.
  %dropped = sub i64 52, %fraction_bits
  %anchor_exponent = add i64 %exponent, %dropped
  %anchor_bits = shl i64 %anchor_exponent, 52
  %anchor = bitcast i64 %anchor_bits to double
  %sum = fadd double %magnitude, %anchor
  %sum_bits = bitcast double %sum to i64
  %units = sub i64 %sum_bits, %anchor_bits
  %base = shl i64 %steps, %fraction_bits
  %rounded = add i64 %base, %units

  %twice_bias = shl i64 %bias, 1
  %all_ones = or i64 %twice_bias, 1
  %infinity = shl i64 %all_ones, %fraction_bits
  %number = call i64 @llvm.umin.i64(i64 %rounded, i64 %infinity)
  %is_nan = fcmp uno double %value, %value
  %unsigned = select i1 %is_nan, i64 u0x7FFF, i64 %number
  %signed = or i64 %unsigned, %sign
  %result = trunc i64 %signed to i16
  ret i16 %result
}

; Frozen: what format version 1 holds, before LLVM turns it into an object file. Never regenerate it.
define i32 @"main_dispatch_0_elementwise_4_f32"(ptr %constants, ptr %bindings, ptr %scratch, i32 %x, i32 %y, i32 %z) nounwind {
entry0:
  %v1 = getelementptr ptr, ptr %bindings, i32 0
  %binding0 = load ptr, ptr %v1
  %v2 = getelementptr ptr, ptr %bindings, i32 1
  %binding1 = load ptr, ptr %v2
  %v3 = getelementptr ptr, ptr %bindings, i32 2
  %binding2 = load ptr, ptr %v3
  %v4 = call i32 @"main_dispatch_0_elementwise_4_f32.body"(ptr noalias %binding0, ptr noalias %binding1, ptr noalias %binding2, ptr noalias %constants, ptr noalias %scratch, i32 %x, i32 %y, i32 %z)
  ret i32 %v4
}

define internal i32 @"main_dispatch_0_elementwise_4_f32.body"(ptr noalias %binding0, ptr noalias %binding1, ptr noalias %binding2, ptr noalias %constants, ptr noalias %scratch, i32 %x, i32 %y, i32 %z) nounwind {
entry0:
  %v1 = load <4 x float>, ptr %binding0, align 4 ; op 212
  %v2 = load <4 x float>, ptr %binding1, align 4 ; op 214
  %v3 = fadd <4 x float> %v1, %v2 ; op 200
  store <4 x float> %v3, ptr %binding2, align 4 ; op 216
  ret i32 0 ; op 179
}


@irx.kernels = private constant [1 x ptr] [ptr @"main_dispatch_0_elementwise_4_f32"]
@irx.features = private constant [1 x i8] c"\00"
@irx_executable = constant {i64, ptr, ptr} {i64 1, ptr @irx.kernels, ptr @irx.features}

; Runs the kernels of the executable that it is linked with, inside qemu.
;
; A byte on standard input asks for a dispatch, which is described at the start of the shared file, in words:
; the kernel's ordinal, the grid's x, y and z, the offsets of the constants, of the table of bindings and of
; the scratch memory, and the number of bindings. That table holds offsets too. The answer is a byte of status.

@irx_executable = external constant {i64, ptr, ptr}
@shared_file = external constant i32
@shared_bytes = external constant i64

declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i64 @read(i32, ptr, i64)
declare i64 @write(i32, ptr, i64)
declare void @_exit(i32)
declare ptr @malloc(i64)
declare void @free(ptr)

; What the runtime offers a kernel. Here nothing interrupts one, and every binding is long enough.
define i64 @kernel.should_stop(ptr %scratch) nounwind {
  ret i64 0
}

define i64 @kernel.binding_length(ptr %scratch, i64 %ordinal) nounwind {
  ret i64 u0x4000000000000000
}

define ptr @kernel.allocate(ptr %scratch, i64 %size) nounwind {
  %buffer = call ptr @malloc(i64 %size)
  ret ptr %buffer
}

define void @kernel.deallocate(ptr %scratch, ptr %buffer) nounwind {
  call void @free(ptr %buffer)
  ret void
}

define void @_start() nounwind {
entry:
  %byte = alloca i8
  %file = load i32, ptr @shared_file
  %size = load i64, ptr @shared_bytes
  ; PROT_READ | PROT_WRITE, and MAP_SHARED
  %memory = call ptr @mmap(ptr null, i64 %size, i32 3, i32 1, i32 %file, i64 0)
  br label %wait
wait:
  %received = call i64 @read(i32 0, ptr %byte, i64 1)
  %is_asked = icmp eq i64 %received, 1
  br i1 %is_asked, label %serve, label %finish
serve:
  %status = call i32 @dispatch(ptr %memory)
  %answer = trunc i32 %status to i8
  store i8 %answer, ptr %byte
  call i64 @write(i32 1, ptr %byte, i64 1)
  br label %wait
finish:
  call void @_exit(i32 0)
  unreachable
}

define private i32 @dispatch(ptr %memory) nounwind {
entry:
  %ordinal = call i64 @word(ptr %memory, i64 0)
  %width = call i64 @word(ptr %memory, i64 1)
  %height = call i64 @word(ptr %memory, i64 2)
  %depth = call i64 @word(ptr %memory, i64 3)
  %constants = call ptr @place(ptr %memory, ptr %memory, i64 4)
  %bindings = call ptr @place(ptr %memory, ptr %memory, i64 5)
  %scratch = call ptr @place(ptr %memory, ptr %memory, i64 6)
  %binding_count = call i64 @word(ptr %memory, i64 7)
  %kernels = load ptr, ptr getelementptr ({i64, ptr, ptr}, ptr @irx_executable, i32 0, i32 1)
  %kernel_slot = getelementptr ptr, ptr %kernels, i64 %ordinal
  %kernel = load ptr, ptr %kernel_slot
  %plane = mul i64 %width, %height
  %total = mul i64 %plane, %depth
  br label %next_binding
next_binding:
  %binding = phi i64 [0, %entry], [%following_binding, %to_pointer]
  %more_bindings = icmp ult i64 %binding, %binding_count
  br i1 %more_bindings, label %to_pointer, label %next_workgroup
to_pointer:
  %pointer = call ptr @place(ptr %memory, ptr %bindings, i64 %binding)
  %slot = getelementptr ptr, ptr %bindings, i64 %binding
  store ptr %pointer, ptr %slot
  %following_binding = add i64 %binding, 1
  br label %next_binding
next_workgroup:
  %workgroup = phi i64 [0, %next_binding], [%following, %run]
  %status = phi i32 [0, %next_binding], [%result, %run]
  %more = icmp ult i64 %workgroup, %total
  %is_well = icmp eq i32 %status, 0
  %goes_on = and i1 %more, %is_well
  br i1 %goes_on, label %run, label %done
run:
  %row = udiv i64 %workgroup, %width
  %wide_x = urem i64 %workgroup, %width
  %wide_y = urem i64 %row, %height
  %wide_z = udiv i64 %row, %height
  %x = trunc i64 %wide_x to i32
  %y = trunc i64 %wide_y to i32
  %z = trunc i64 %wide_z to i32
  %result = call i32 %kernel(ptr %constants, ptr %bindings, ptr %scratch, i32 %x, i32 %y, i32 %z)
  %following = add i64 %workgroup, 1
  br label %next_workgroup
done:
  ret i32 %status
}

define private i64 @word(ptr %words, i64 %position) nounwind {
  %slot = getelementptr i64, ptr %words, i64 %position
  %word = load i64, ptr %slot
  ret i64 %word
}

; The address whose offset is this one of the words.
define private ptr @place(ptr %memory, ptr %words, i64 %position) nounwind {
  %offset = call i64 @word(ptr %words, i64 %position)
  %address = getelementptr i8, ptr %memory, i64 %offset
  ret ptr %address
}

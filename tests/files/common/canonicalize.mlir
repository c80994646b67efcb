// passes: canonicalize
func.func @split(%x: f32) -> (f32, f32, f32) {
  %two = arith.constant 2.0 : f32
  %three = arith.constant 3.0 : f32
  %zero = arith.constant 0.0 : f32
  %half = arith.divf %x, %two : f32     // fires: multiply_by_reciprocal
  %third = arith.divf %x, %three : f32  // declines: multiply_by_reciprocal "no exact f32 value"
  %same = arith.addf %zero, %x : f32    // CHECK: arith.addf %x, %zero
  return %half, %third, %same : f32, f32, f32
}
// run: @split(5.0) == (2.5, 1.6666666, 5.0)
// run: @split(-0.0) == (-0.0, -0.0, 0.0)
// -----
// passes: canonicalize
// CHECK:      func.func @branches
// CHECK-NOT:  cf.
// CHECK:      return %x
func.func @branches(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %no = arith.cmpi ne, %one, %one : i32
  cf.cond_br %no, ^never, ^join(%one : i32)
^never:
  cf.br ^join(%x : i32)
^join(%factor: i32):
  %y = arith.muli %factor, %x : i32
  return %y : i32
}
// run: @branches(7) == 7
// -----
// passes: canonicalize, loop-invariant-code-motion
// CHECK:      %square = arith.muli %x, %x
// CHECK-NEXT: scf.for {{.*}} iter_args(%sum = %x) -> (i32)
func.func @idle(%x: i32, %n: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%same = %x, %sum = %x, %unread = %x) -> (i32, i32, i32) {
    %square = arith.muli %same, %same : i32
    %next = arith.addi %sum, %square : i32
    scf.yield %same, %next, %next : i32, i32, i32
  }
  return %r#1 : i32
}
// run: @idle(3, 4) == 39
// run: @idle(3, 0) == 3
// -----
// passes: cse
// One branch may reuse what ran before it, but not what its sibling computes.
// CHECK:      %before = arith.addi
// CHECK-NEXT: scf.if
// CHECK-NEXT:   arith.muli %before, %x
// CHECK:      else
// CHECK-NEXT:   arith.muli %before, %x
func.func @scopes(%x: i32, %c: i1) -> i32 {
  %before = arith.addi %x, %x : i32
  %r = scf.if %c -> i32 {
    %again = arith.addi %x, %x : i32
    %left = arith.muli %again, %x : i32
    scf.yield %left : i32
  } else {
    %right = arith.muli %before, %x : i32
    scf.yield %right : i32
  }
  return %r : i32
}
// run: @scopes(3, False) == 18
// -----
// passes: cse
// Ops with the same operands merge only if their regions agree too, whichever of them came first.
// CHECK:      %a = scf.if
// CHECK:      %b = scf.if
// CHECK-NOT:  scf.if
// CHECK:      return %a, %b, %a, %b
func.func @regions(%x: i32, %y: i32, %p: i1) -> (i32, i32, i32, i32) {
  %a = scf.if %p -> i32 { scf.yield %x : i32 } else { scf.yield %y : i32 }
  %b = scf.if %p -> i32 { scf.yield %y : i32 } else { scf.yield %x : i32 }
  %c = scf.if %p -> i32 { scf.yield %x : i32 } else { scf.yield %y : i32 }
  %d = scf.if %p -> i32 { scf.yield %y : i32 } else { scf.yield %x : i32 }
  return %a, %b, %c, %d : i32, i32, i32, i32
}
// -----
// passes: inline
// CHECK-NOT: @clamp
// declines: inline_call "calls itself"
func.func private @clamp(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %small = arith.cmpi slt, %x, %one : i32
  cf.cond_br %small, ^low, ^high
^low:
  return %one : i32
^high:
  return %x : i32
}
func.func private @factorial(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %done = arith.cmpi eq, %n, %one : i32
  %r = scf.if %done -> i32 {
    scf.yield %one : i32
  } else {
    %less = arith.subi %n, %one : i32
    %rest = func.call @factorial(%less) : (i32) -> i32
    %product = arith.muli %n, %rest : i32
    scf.yield %product : i32
  }
  return %r : i32
}
func.func @main(%x: i32) -> i32 {
  %n = call @clamp(%x) : (i32) -> i32
  %r = call @factorial(%n) : (i32) -> i32
  return %r : i32
}
// run: @main(5) == 120
// run: @main(-2) == 1

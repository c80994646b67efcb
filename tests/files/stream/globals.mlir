// A global lasts from call to call, and what was loaded before a store keeps the old value.
// through: stream
// CHECK: util.global private mutable @total : !stream.resource<
// CHECK: util.initializer
// CHECK: stream.resource.try_map
// CHECK-LABEL: func.func @add(
// CHECK: stream.cmd.execute
// CHECK-NOT: stream.cmd.execute
util.global private mutable @total = dense<[1.0, 2.0]> : tensor<2xf32>
func.func @add(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %old = util.global.load @total : tensor<2xf32>
  %new = arith.addf %old, %x : tensor<2xf32>
  util.global.store %new, @total : tensor<2xf32>
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %changed = tensor.insert %zero into %new[%c0] : tensor<2xf32>
  return %old, %changed : tensor<2xf32>, tensor<2xf32>
}
// run: @add([10, 10]) == ([1, 2], [0, 12])
// run: @add([10, 10]) == ([11, 12], [0, 22])

// -----
// A global keeps a copy of an argument, with its size. It starts out empty.
// through: stream
// fires: copy_argument_for_global
// CHECK: util.global private mutable @kept__d0 : index
util.global private mutable @kept : tensor<?xi32>
func.func @exchange(%x: tensor<?xi32>) -> (tensor<?xi32>, tensor<?xi32>) {
  %old = util.global.load @kept : tensor<?xi32>
  util.global.store %x, @kept : tensor<?xi32>
  %new = util.global.load @kept : tensor<?xi32>
  return %old, %new : tensor<?xi32>, tensor<?xi32>
}
// run: @exchange([1, 2, 3]) == ([], [1, 2, 3])
// run: @exchange([4]) == ([1, 2, 3], [4])

// -----
// An initializer computes once, and a write to what it made leaves the global alone.
// through: stream
// CHECK: util.global private @squares : !stream.resource<constant>
// CHECK: stream.cmd.execute once
util.global private @squares : tensor<3xi32>
util.initializer {
  %numbers = util.unfoldable_constant dense<[1, 2, 3]> : tensor<3xi32>
  %0 = arith.muli %numbers, %numbers : tensor<3xi32>
  util.global.store %0, @squares : tensor<3xi32>
  util.return
}
func.func @patched(%i: index) -> tensor<3xi32> {
  %zero = arith.constant 0 : i32
  %squares = util.global.load @squares : tensor<3xi32>
  %0 = tensor.insert %zero into %squares[%i] : tensor<3xi32>
  return %0 : tensor<3xi32>
}
// run: @patched(0) == [0, 4, 9]
// run: @patched(2) == [1, 4, 0]

// -----
// error: @fixed is not mutable
util.global private @fixed = 1 : i32
func.func @set(%x: i32) {
  util.global.store %x, @fixed : i32
  return
}

// -----
// Loops update a global's tensor in place, after one copy, and what was loaded earlier keeps its value.
// through: stream
// fires: carry_global
// CHECK-LABEL: func.func @count(
// CHECK: scf.while
// CHECK-NOT: stream.cmd.copy
// CHECK: util.global.store
util.global private mutable @table = dense<0> : tensor<3x2xi32>
func.func @count(%rounds: index, %x: tensor<2xi32>) -> (tensor<3x2xi32>, tensor<3x2xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %before = util.global.load @table : tensor<3x2xi32>
  %done = scf.while (%round = %c0) : (index) -> index {
    %more = arith.cmpi slt, %round, %rounds : index
    scf.condition(%more) %round : index
  } do {
  ^bb0(%round: index):
    scf.for %i = %c1 to %c3 step %c1 {
      %old = util.global.load @table : tensor<3x2xi32>
      %row = tensor.extract_slice %old[%i, 0] [1, 2] [1, 1] : tensor<3x2xi32> to tensor<2xi32>
      %sum = arith.addi %row, %x : tensor<2xi32>
      %new = tensor.insert_slice %sum into %old[%i, 0] [1, 2] [1, 1] : tensor<2xi32> into tensor<3x2xi32>
      util.global.store %new, @table : tensor<3x2xi32>
    }
    %next = arith.addi %round, %c1 : index
    scf.yield %next : index
  }
  %after = util.global.load @table : tensor<3x2xi32>
  return %before, %after : tensor<3x2xi32>, tensor<3x2xi32>
}
// run: @count(2, [1, 10]) == (np.zeros((3, 2)), [[0, 0], [2, 20], [2, 20]])
// run: @count(0, [1, 10]) == ([[0, 0], [2, 20], [2, 20]], [[0, 0], [2, 20], [2, 20]])
// run: @count(1, [1, 1]) == ([[0, 0], [2, 20], [2, 20]], [[0, 0], [3, 21], [3, 21]])

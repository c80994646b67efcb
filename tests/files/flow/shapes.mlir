// A tensor that grows on every trip carries its size with it.
// through: flow
// CHECK-LABEL: func.func @grow(
// CHECK: scf.for {{.*}} -> (tensor<?xi32>, index)
// CHECK-NOT: tensor.dim
func.func @grow(%x: tensor<?xi32>, %n: index) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> tensor<?xi32> {
    %twice = tensor.concat dim(0) %t, %t : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
    scf.yield %twice : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}
// run: @grow([1, 2], 2) == [1, 2] * 4
// run: @grow([1, 2], 0) == [1, 2]

// -----
// Each way out of a choice has its own sizes.
func.func @choose(%which: index, %flag: i1, %a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> (tensor<?x?xf32>, index) {
  %r = scf.index_switch %which -> tensor<?x?xf32>
  case 0 {
    %either = arith.select %flag, %a, %b : tensor<?x?xf32>
    scf.yield %either : tensor<?x?xf32>
  }
  default {
    %fixed = arith.constant dense<[[1.0, 2.0, 3.0]]> : tensor<1x3xf32>
    %any = tensor.cast %fixed : tensor<1x3xf32> to tensor<?x?xf32>
    scf.yield %any : tensor<?x?xf32>
  }
  %size = tensor.dim %r, %which : tensor<?x?xf32>
  return %r, %size : tensor<?x?xf32>, index
}
// run: @choose(0, True, [[1], [2]], [[3], [4]]) == ([[1], [2]], 2)
// run: @choose(0, False, [[1], [2]], [[3], [4]]) == ([[3], [4]], 2)
// run: @choose(1, False, [[1], [2]], [[3]]) == ([[1, 2, 3]], 3)

// -----
// A public function that calls itself passes tensors, with their sizes, to a private copy.
// through: flow
// fires: move_body_to_private_function
func.func @tail_sum(%x: tensor<?xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %none = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %none -> i32 {
    %zero = arith.constant 0 : i32
    scf.yield %zero : i32
  } else {
    %m = arith.subi %n, %c1 : index
    %head = tensor.extract %x[%c0] : tensor<?xi32>
    %tail = tensor.extract_slice %x[1] [%m] [1] : tensor<?xi32> to tensor<?xi32>
    %rest = func.call @tail_sum(%tail) : (tensor<?xi32>) -> i32
    %sum = arith.addi %head, %rest : i32
    scf.yield %sum : i32
  }
  return %r : i32
}
// run: @tail_sum([1, 2, 3]) == 6

// -----
// passes: iree-flow-convert-tensor-to-flow
// CHECK: cf.assert {{.*}}axis 0 has another size
// CHECK: flow.tensor.reshape {{.*}} -> tensor<4xf32>
func.func @claim(%x: tensor<?xf32>) -> tensor<4xf32> {
  %y = tensor.cast %x : tensor<?xf32> to tensor<4xf32>
  return %y : tensor<4xf32>
}
// run: @claim([1, 2, 3, 4]) == [1, 2, 3, 4]

func.func @by_name(%x: tensor<2x2xf32>, %row: tensor<2xf32>, %keep: tensor<2x2xi1>) -> tensor<2x2xf32> {
  %0 = linalg.elementwise <sub>
      indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>]
      ins(%x, %row : tensor<2x2xf32>, tensor<2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  %1 = linalg.elementwise kind=#linalg.elementwise_kind<square>
      ins(%0 : tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  %2 = linalg.reciprocal ins(%x : tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  %3 = linalg.max ins(%1, %x : tensor<2x2xf32>, tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  %4 = linalg.select ins(%keep, %3, %2 : tensor<2x2xi1>, tensor<2x2xf32>, tensor<2x2xf32>)
      outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %4 : tensor<2x2xf32>
}
// run: @by_name([[1, 2], [4, 8]], [1, -1], [[1, 1], [0, 1]]) == [[1, 25], [0.25, 81]]
// -----
func.func @root_of_integers(%x: tensor<2xi32>) {
  %0 = linalg.sqrt ins(%x : tensor<2xi32>) outs(%x : tensor<2xi32>) -> tensor<2xi32>
  return
}
// error: math.sqrt needs floats
// -----
func.func @misspelt(%x: tensor<2xf32>) {
  %0 = linalg.elementwise <tahn> ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>) -> tensor<2xf32>
  return
}
// error: no element-wise function 'tahn'
// -----
func.func @map(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
  %0 = linalg.map { arith.subi } ins(%x, %y : tensor<?xi32>, tensor<?xi32>) outs(%x : tensor<?xi32>)
  %1 = linalg.map outs(%x : tensor<?xi32>) (%unused: i32) {
    %i = linalg.index 0 : index
    %v = arith.index_cast %i : index to i32
    linalg.yield %v : i32
  }
  %2 = linalg.map ins(%0, %1 : tensor<?xi32>, tensor<?xi32>) outs(%x : tensor<?xi32>) (%a: i32, %b: i32) {
    %p = arith.muli %a, %b : i32
    linalg.yield %p : i32
  }
  return %2 : tensor<?xi32>
}
// run: @map([5, 7, 9], [1, 2, 3]) == [0, 5, 12]
// -----
func.func @softmax(%x: tensor<?x2xf32>, %h: tensor<4096xf16>) -> (tensor<?x2xf32>, tensor<4096xf16>) {
  %0 = linalg.softmax dimension(0) ins(%x : tensor<?x2xf32>) outs(%x : tensor<?x2xf32>) -> tensor<?x2xf32>
  %1 = linalg.softmax dimension(0) ins(%h : tensor<4096xf16>) outs(%h : tensor<4096xf16>) -> tensor<4096xf16>
  return %0, %1 : tensor<?x2xf32>, tensor<4096xf16>
}
// run: @softmax([[1e30, 0], [1e30, np.log(3)]], np.ones(4096)) == ([[0.5, 0.25], [0.5, 0.75]], np.full(4096, 2**-12))
// -----
func.func @reshape(%x: tensor<?x3xi32>, %shape: tensor<2xi32>, %n: index) -> (tensor<?x2xi32>, tensor<?xi32>) {
  %0 = tensor.reshape %x(%shape) : (tensor<?x3xi32>, tensor<2xi32>) -> tensor<?x2xi32>
  %length = tensor.from_elements %n : tensor<1xindex>
  %1 = tensor.reshape %x(%length) : (tensor<?x3xi32>, tensor<1xindex>) -> tensor<?xi32>
  return %0, %1 : tensor<?x2xi32>, tensor<?xi32>
}
// run: @reshape([[1, 2, 3], [4, 5, 6]], [3, 2], 6) == ([[1, 2], [3, 4], [5, 6]], [1, 2, 3, 4, 5, 6])
// -----
func.func @windows(%x: tensor<5xi32>, %k: tensor<2xi32>, %image: tensor<1x1x2x4xi32>) -> (tensor<4xi32>, tensor<1x1x1x2xi32>) {
  %zeros = arith.constant dense<0> : tensor<4xi32>
  %0 = linalg.conv_1d ins(%x, %k : tensor<5xi32>, tensor<2xi32>) outs(%zeros : tensor<4xi32>) -> tensor<4xi32>
  %window = tensor.empty() : tensor<2x2xi32>
  %ones = arith.constant dense<1> : tensor<1x1x1x2xi32>
  %1 = linalg.pooling_nchw_sum {strides = dense<2> : tensor<2xi64>}
      ins(%image, %window : tensor<1x1x2x4xi32>, tensor<2x2xi32>) outs(%ones : tensor<1x1x1x2xi32>) -> tensor<1x1x1x2xi32>
  return %0, %1 : tensor<4xi32>, tensor<1x1x1x2xi32>
}
// run: @windows([1, 2, 3, 4, 5], [10, 1], [[[[1, 2, 3, 4], [5, 6, 7, 8]]]]) == ([12, 23, 34, 45], [[[[15, 23]]]])
// -----
func.func @contract(%a: tensor<2x2xi32>, %v: tensor<2xi32>) -> tensor<2xi32> {
  %0 = linalg.contract indexing_maps = [affine_map<(i, k) -> (k, i)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]
      ins(%a, %v : tensor<2x2xi32>, tensor<2xi32>) outs(%v : tensor<2xi32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}
// run: @contract([[1, 2], [3, 4]], [10, 1]) == [23, 25]
// -----
// MLIR's generic syntax gives a named op a body, and IREE puts barriers around a function's work.
func.func @as_others_print(%x: tensor<?xf32>, %n: index, %value: f32) -> tensor<?xf32> {
  %0 = iree_tensor_ext.compute_barrier.start %x : tensor<?xf32>{%n} -> tensor<?xf32>
  %1 = "linalg.fill"(%value, %0) <{operandSegmentSizes = array<i32: 1, 1>}> ({
  ^bb0(%in: f32, %out: f32):
    "linalg.yield"(%in) : (f32) -> ()
  }) : (f32, tensor<?xf32>) -> tensor<?xf32>
  %2 = iree_tensor_ext.compute_barrier.end %1 : tensor<?xf32>{%n} -> tensor<?xf32>
  return %2 : tensor<?xf32>
}
// run: @as_others_print([1, 2], 2, 7) == [7, 7]
// -----
func.func @too_few(%x: tensor<2xf32>) {
  %0 = linalg.map { arith.addf } ins(%x : tensor<2xf32>) outs(%x : tensor<2xf32>)
  return
}
// error: do not fit linalg.map

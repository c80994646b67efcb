// passes: iree-abi-wrap-entry-points
// CHECK-LABEL: func.func @main(%x: !hal.buffer_view, %s: f32) -> (f32, !hal.buffer_view)
// CHECK-SAME: irexplorer.signature = (tensor<2x?xui32>, f32) -> (f32, tensor<2x?xi32>)
// CHECK: %[[N:.*]] = hal.buffer_view.dim<%x : !hal.buffer_view>[1]
// CHECK: %[[X:.*]] = hal.tensor.import %x "input0" : !hal.buffer_view -> tensor<2x?xi32>{%[[N]]}
// CHECK: hal.tensor.export %[[X]] "output1" : tensor<2x?xi32>{%[[N]]}
// CHECK: func.func private @inner(%x: tensor<2xf32>)
func.func @main(%x: tensor<2x?xi32> {irexplorer.element_type = ui32}, %s: f32) -> (f32, tensor<2x?xi32>) {
  return %s, %x : f32, tensor<2x?xi32>
}
func.func private @inner(%x: tensor<2xf32>) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}

// -----
// passes: iree-abi-wrap-entry-points
// CHECK: hal.tensor.import on(#hal.device.promise<@b>)
// CHECK-NOT: iree.abi.affinity
func.func @placed(%x: tensor<2xf32> {iree.abi.affinity = #hal.device.promise<@b>}) -> tensor<2xf32> {
  return %x : tensor<2xf32>
}

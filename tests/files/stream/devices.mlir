// Work follows a transfer, and takes the other input along. The constant is made where it is used.
// through: stream
// CHECK: util.global private @__constant
// CHECK-SAME: stream.affinity = #hal.device.affinity<@b>
// CHECK-LABEL: func.func @there_and_back(
// CHECK: %[[A:.*]] = stream.cmd.execute on(#hal.device.affinity<@a>)
// CHECK: %[[W:.*]] = stream.cmd.execute on(#hal.device.affinity<@b>) with
// CHECK-NEXT: stream.cmd.copy
// CHECK: stream.timepoint.join max(%[[A]], %[[W]])
// CHECK: stream.cmd.execute on(#hal.device.affinity<@b>) await
// CHECK-NEXT: stream.cmd.copy
// CHECK: stream.cmd.dispatch
// CHECK-NOT: stream.timepoint.await
// CHECK: stream.cmd.execute on(#hal.device.affinity<@a>) await
// CHECK: stream.timepoint.await
module attributes {hal.device.targets = {a = #hal.device.alias<"local">, b = #hal.device.alias<"local">}} {
  func.func @there_and_back(%x: tensor<?x2xf32>, %w: tensor<?x2xf32>) -> tensor<?x2xf32> {
    %c0 = arith.constant 0 : index
    %n = tensor.dim %x, %c0 : tensor<?x2xf32>
    %double = arith.addf %x, %x : tensor<?x2xf32>
    %there = flow.tensor.transfer %double : tensor<?x2xf32>{%n} to #hal.device.promise<@b>
    %m = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
    %y = linalg.matmul ins(%there, %m : tensor<?x2xf32>, tensor<2x2xf32>) outs(%w : tensor<?x2xf32>) -> tensor<?x2xf32>
    return %y : tensor<?x2xf32>
  }
}
// run: @there_and_back([[1, 1]], [[100, 200]]) == [[108, 212]]
// run: @there_and_back(random(5, 2), random(5, 2))

// -----
// A loop's value stays on the device that it entered from, and a result can be left where it was made.
// through: stream
// fires: drop_transfer
// CHECK-LABEL: func.func @stay(
// CHECK-NOT: stream.cmd.copy
// CHECK: scf.for
// CHECK: stream.cmd.execute on(#hal.device.affinity<@b>)
// CHECK-NOT: stream.cmd.copy
module attributes {hal.device.targets = {a = #hal.device.alias<"local">, b = #hal.device.alias<"local">}} {
  func.func @stay(%x: tensor<2xi32> {iree.abi.affinity = #hal.device.promise<@b>}, %n: index)
      -> (tensor<2xi32> {iree.abi.affinity = #hal.device.promise<@b>}) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x) -> tensor<2xi32> {
      %same = flow.tensor.transfer %t : tensor<2xi32> to #hal.device.promise<@b>
      %next = arith.addi %same, %same : tensor<2xi32>
      scf.yield %next : tensor<2xi32>
    }
    return %r : tensor<2xi32>
  }
}
// run: @stay([1, 2], 3) == [8, 16]

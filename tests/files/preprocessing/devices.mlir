// passes: iree-hal-assign-target-devices{target-devices=a=cpu,b=cpu}, iree-hal-materialize-target-devices
// passes: iree-hal-resolve-device-promises, iree-hal-resolve-device-aliases{cpu=x86-64-v3}, iree-hal-verify-devices
// CHECK: #hal.executable.target<"llvm-cpu", "embedded-{{.*}}-x86_64"
// CHECK-SAME: cpu = "x86-64-v3"
// CHECK-SAME: native_vector_size = 32
// CHECK: module attributes {stream.affinity.default = #hal.device.affinity<@a>}
// CHECK-NEXT: util.global private @a = #device_target_local
// CHECK-NEXT: util.global private @b = #device_target_local
// CHECK: to #hal.device.affinity<@b, [0, 1]>
func.func @move(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = flow.tensor.transfer %x : tensor<4xf32> to #hal.device.promise<@b, [0, 1]>
  return %y : tensor<4xf32>
}

// -----

// passes: iree-hal-assign-target-devices{target-devices=cpu:1|cpu,cpu}
// passes: iree-hal-materialize-target-devices{default-device=1}
// CHECK: stream.affinity.default = #hal.device.affinity<@__device_1>
// CHECK-NEXT: @__device_0 = #hal.device.select<[#hal.device.alias<"local"[1]> : !hal.device, #hal.device.alias<"local">
// CHECK-NEXT: @__device_1 = #hal.device.alias<"local"> : !hal.device
module {}

// -----

// A module keeps its own devices, which move ahead of whatever may need them.
// passes: iree-hal-assign-target-devices, iree-hal-materialize-target-devices
// CHECK: module attributes {stream.affinity.default = #hal.device.affinity<@second>}
// CHECK-NEXT: @first
// CHECK-NEXT: @second
// CHECK-NEXT: @weights
// CHECK-NOT: __device
module attributes {hal.device.default = "second"} {
  util.global private @weights = dense<1.0> : tensor<4xf32>
  util.global private @first = #hal.device.alias<"local"> : !hal.device
  util.global private @second = #hal.device.fallback<@first> : !hal.device
}

// -----

// error: there is no device named @gpu
// error: devices={"gpu": "cpu", ...}
func.func @move(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = flow.tensor.transfer %x : tensor<4xf32> to #hal.device.promise<@gpu>
  return %y : tensor<4xf32>
}

// -----

// passes: iree-hal-assign-target-devices{target-devices=abacus}
// error: there is no kind of device named 'abacus'
module {}

// -----

// passes: iree-hal-assign-target-devices{target-devices=main=cpu}, iree-hal-materialize-target-devices
// error: @main is also the name of a device
func.func @main() {
  return
}

// -----

// passes: iree-hal-verify-devices
// error: there is no device with the id "abacus"
util.global private @d = #hal.device.target<"abacus"> : !hal.device

// -----

// passes: iree-hal-verify-devices
// error: there is no back end "beads"
util.global private @d = #hal.device.target<"local", [#hal.executable.target<"beads", "wood">]> : !hal.device

// -----

// passes: iree-hal-verify-devices
// error: @d falls back to @d, which is not a device above it
util.global private @d = #hal.device.fallback<@d> : !hal.device

// -----

// D8: a transfer of a transfer reads from the first source, and a repeated one goes.
// passes: canonicalize
// CHECK: %[[MOVED:.*]] = flow.tensor.transfer %x : tensor<4xf32> to #hal.device.promise<@b>
// CHECK-NOT: flow.tensor.transfer
// CHECK: return %[[MOVED]]
func.func @move(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = flow.tensor.transfer %x : tensor<4xf32> to #hal.device.promise<@a>
  %1 = flow.tensor.transfer %0 : tensor<4xf32> to #hal.device.promise<@b>
  %2 = flow.tensor.transfer %1 : tensor<4xf32> to #hal.device.promise<@b>
  return %2 : tensor<4xf32>
}

// -----

// D3: a declared device becomes the default even if nothing names it.
// through: preprocessing
// CHECK: stream.affinity.default = #hal.device.affinity<@mine>
util.global private @mine = #hal.device.alias<"local"> : !hal.device
func.func @main() {
  return
}
// -----
// error: the affinity #hal.device.alias<"local"> : !hal.device does not name a device
func.func @main(%x: tensor<4xf32> {iree.abi.affinity = #hal.device.alias<"local">}) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}
// -----
// error: does not name a device
func.func @main() attributes {stream.affinity = 1} {
  return
}

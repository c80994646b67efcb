// There is no second CPU device, so @spare falls back to the first.
// run: @double([1, 2, 3]) == [2, 4, 6]
util.global private @first = #hal.device.target<"local"> : !hal.device
util.global private @spare = #hal.device.select<[
  #hal.device.alias<"local"[1]> : !hal.device, #hal.device.fallback<@first> : !hal.device
]> : !hal.device
func.func @double(%x: tensor<3xf32>) -> tensor<3xf32> {
  %moved = flow.tensor.transfer %x : tensor<3xf32> to #hal.device.affinity<@spare>
  %y = arith.addf %moved, %moved : tensor<3xf32>
  return %y : tensor<3xf32>
}

// -----

// run: @ask() == (True, False, False, 7)
func.func @ask() -> (i1, i1, i1, i32) {
  %c0 = arith.constant 0 : index
  %d = hal.devices.get %c0 : !hal.device
  %ok, %local = hal.device.query<%d : !hal.device> key("hal.device.id" :: "l?c*") : i1, i1
  %known, %prefix = hal.device.query<%d : !hal.device> key("hal.device.id" :: "loc") : i1, i1
  %has, %default = hal.device.query<%d : !hal.device> key("no" :: "such key") : i1, i32 = 7 : i32
  return %local, %prefix, %has, %default : i1, i1, i1, i32
}

// -----

// Buffers by hand: a store through a subspan shows in the whole.
// run: @through_memory(-1.5) == (-1.5, 8, 2)
func.func @through_memory(%x: f32) -> (f32, index, index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c12 = arith.constant 12 : index
  %c16 = arith.constant 16 : index
  %d = hal.devices.get %c0 : !hal.device
  %allocator = hal.device.allocator<%d : !hal.device> : !hal.allocator
  %whole = hal.allocator.allocate<%allocator : !hal.allocator> : !hal.buffer{%c16}
  %half = hal.buffer.subspan<%whole : !hal.buffer>[%c8, %c8] : !hal.buffer
  hal.buffer.store<%half : !hal.buffer>[%c4] value(%x : f32)
  %y = hal.buffer.load<%whole : !hal.buffer>[%c12] : f32
  %length = hal.buffer.length<%half : !hal.buffer> : index
  %view = hal.buffer_view.create buffer(%half : !hal.buffer)[%c0, %c8] shape([%c2]) type(f32) : !hal.buffer_view
  hal.buffer_view.assert<%view : !hal.buffer_view> message("the half") shape([%c2]) type(f32)
  %size = hal.buffer_view.dim<%view : !hal.buffer_view>[0] : index
  return %y, %length, %size : f32, index, index
}

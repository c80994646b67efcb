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

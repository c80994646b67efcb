// C3: constant blocks are numbered across variants. C5: a second run changes nothing.
// passes: iree-hal-materialize-resource-caches, iree-hal-materialize-resource-caches
// CHECK-NOT: hal.executable.constant.block
// CHECK: util.call @__d_executable_0_k_constant_block_0()
// CHECK: target(@k::@first) constants([%{{[0-9]+}}])
// CHECK: util.call @__d_executable_0_k_constant_block_1()
// CHECK: target(@k::@second) constants([%{{[0-9]+}}])
// CHECK: util.func private @__d_executable_0_k_constant_block_0
// CHECK: util.func private @__d_executable_0_k_constant_block_1
// CHECK-NOT: util.initializer
hal.executable private @k {
  hal.executable.variant @first target(<"toy", "first">) {
    hal.executable.constant.block() -> i32 as "size" {
      %c1 = arith.constant 1 : i32
      hal.return %c1 : i32
    }
  }
  hal.executable.variant @second target(<"toy", "second">) {
    hal.executable.constant.block() -> i32 as "size" {
      %c2 = arith.constant 2 : i32
      hal.return %c2 : i32
    }
  }
}
util.global private @d = #hal.device.ordinal<0> : !hal.device
func.func private @get() -> !hal.executable {
  %d = util.global.load @d : !hal.device
  %e = hal.executable.lookup device(%d : !hal.device) executable(@k) : !hal.executable
  return %e : !hal.executable
}

// -----

// C4: a fallback's fallback loads what only the last device looks up, and the others copy it.
// passes: iree-hal-materialize-resource-caches, iree-util-verify-initialization-order
// CHECK: util.global private @__a_executable_0_k
// CHECK: util.global private @__b_executable_0_k
// CHECK: util.cmp.eq %b, %a
// CHECK: case 0 {
// CHECK-NEXT: util.global.load @__a_executable_0_k
// CHECK: util.cmp.eq %c, %b
// CHECK: case 0 {
// CHECK-NEXT: util.global.load @__b_executable_0_k
hal.executable private @k {
  hal.executable.variant @only target(<"toy", "toy">) {
  }
}
util.global private @a = #hal.device.ordinal<0> : !hal.device
util.global private @b = #hal.device.fallback<@a> : !hal.device
util.global private @c = #hal.device.fallback<@b> : !hal.device
func.func private @get() -> !hal.executable {
  %d = util.global.load @c : !hal.device
  %e = hal.executable.lookup device(%d : !hal.device) executable(@k) : !hal.executable
  return %e : !hal.executable
}

// -----

// C5
// passes: iree-hal-materialize-resource-caches
// error: the device @d has no initial value
hal.executable private @k {
}
util.global private @d : !hal.device
func.func private @get() -> !hal.executable {
  %d = util.global.load @d : !hal.device
  %e = hal.executable.lookup device(%d : !hal.device) executable(@k) : !hal.executable
  return %e : !hal.executable
}

// -----

// C9: a query on an unknown device stays, and a lookup is compared with each global.
// passes: irexplorer-split-device-uses, iree-hal-materialize-resource-caches, iree-hal-memoize-device-queries
// declines: memoize_queries "not known"
// CHECK-LABEL: @any
// CHECK-NEXT: hal.device.query<%d :
// CHECK: util.cmp.eq %d, %a
// CHECK: util.global.load @__a_executable_0_k
// CHECK: util.cmp.eq %d, %b
// CHECK: util.global.load @__b_executable_0_k
// CHECK: "executable `k` was looked up on a HAL device that is none of: `a`, `b`"
hal.executable private @k {
}
util.global private @a = #hal.device.ordinal<0> : !hal.device
util.global private @b = #hal.device.ordinal<1> : !hal.device
func.func private @any(%d: !hal.device) -> (i1, !hal.executable) {
  %ok, %n = hal.device.query<%d : !hal.device> key("some" :: "key") : i1, i1
  %e = hal.executable.lookup device(%d : !hal.device) executable(@k) : !hal.executable
  return %n, %e : i1, !hal.executable
}

// -----

// C6: only queries that agree in everything share globals, and these follow the code that finds the device.
// A device that turns out to be missing is asked nothing.
// passes: iree-hal-memoize-device-queries, iree-util-verify-initialization-order
// declines: memoize_queries "before @d is set"
// CHECK: util.global.store %{{.*}}, @d
// CHECK: util.global private @__d_query_0_ab_c_ok : i1
// CHECK: util.global private @__d_query_1_a_bc : i32
// CHECK: util.global private @__d_query_2_a_bc : i32
// CHECK: util.global private @__d_query_3_a_bc : i64
// CHECK: util.global private @__d_query_4_hal_device_id_Local_ : i1
// CHECK-NOT: query_5
// CHECK-LABEL: func.func @ask
// CHECK-NOT: hal.device.query
// run: @ask() == (1, 1, 2, 0, 1, False, True)
util.global private @d : !hal.device
util.global private @missing : !hal.device
util.global private @early : i1
util.initializer {
  %c0 = arith.constant 0 : index
  %c99 = arith.constant 99 : index
  %found = hal.devices.get %c0 : !hal.device
  %none = hal.devices.get %c99 : !hal.device
  util.global.store %found, @d : !hal.device
  util.global.store %none, @missing : !hal.device
  %d = util.global.load @d : !hal.device
  %ok, %is_local = hal.device.query<%d : !hal.device> key("hal.device.id" :: "local*") : i1, i1
  util.global.store %is_local, @early : i1
  util.return
}
func.func @ask() -> (i32, i32, i32, i64, i32, i1, i1) {
  %d = util.global.load @d : !hal.device
  %0:2 = hal.device.query<%d : !hal.device> key("ab" :: "c") : i1, i32 = 1 : i32
  %1:2 = hal.device.query<%d : !hal.device> key("a" :: "bc") : i1, i32 = 1 : i32
  %2:2 = hal.device.query<%d : !hal.device> key("a" :: "bc") : i1, i32 = 2 : i32
  %3:2 = hal.device.query<%d : !hal.device> key("a" :: "bc") : i1, i64
  %4:2 = hal.device.query<%d : !hal.device> key("a" :: "bc") : i1, i32 = 1 : i32
  %5:2 = hal.device.query<%d : !hal.device> key("hal.device.id" :: "Local*") : i1, i1
  %early = util.global.load @early : i1
  return %0#1, %1#1, %2#1, %3#1, %4#1, %5#1, %early : i32, i32, i32, i64, i32, i1, i1
}
func.func @ask_the_missing() -> i1 {
  %d = util.global.load @missing : !hal.device
  %ok, %n = hal.device.query<%d : !hal.device> key("some" :: "key") : i1, i1
  return %n : i1
}

// S4: a switch that only picks between values ends up as a query and a select.
// passes: iree-hal-inline-device-switches, canonicalize
func.func private @pick(%d: !hal.device, %a: i32, %b: i32) -> i32 {
  // CHECK: %ok, %[[IS:.+]] = hal.device.query<%d : !hal.device> key("hal.device.id" :: "vulkan*") : i1, i1 = false
  // CHECK-NEXT: %[[N:.+]] = arith.select %[[IS]], %a, %b : i32
  // CHECK-NEXT: return %[[N]]
  %n = hal.device.switch<%d : !hal.device> -> i32
    #hal.device.match.id<"vulkan*"> { hal.return %a : i32 },
    #hal.match.always { hal.return %b : i32 }
  return %n : i32
}

// -----
// S4: branches in a function's body, and scf.if where there may be only one block.
// passes: iree-hal-inline-device-switches
func.func private @work()
func.func private @both(%d: !hal.device, %c: i1) {
  // CHECK: key("hal.device" :: "min_allocation_alignment")
  // CHECK: arith.cmpi sge
  // CHECK: cf.cond_br
  hal.device.switch<%d : !hal.device> #hal.device.match.alignment<64> {
    func.call @work() : () -> ()
    hal.return
  }
  // CHECK: scf.if %c
  scf.if %c {
    // CHECK: key("hal.device.extension" :: "VK_KHR_*")
    // CHECK-NEXT: scf.if
    // CHECK-NEXT: scf.execute_region
    hal.device.switch<%d : !hal.device> #hal.device.match.extension<"VK_KHR_*"> {
      cf.br ^next
    ^next:
      func.call @work() : () -> ()
      hal.return
    }
  }
  // CHECK-NOT: hal.device.switch
  return
}

// -----
// S5: switches are numbered across blocks and nesting, and names are made unique.
// passes: iree-hal-outline-device-switches
func.func private @f_switch_0_0()
// CHECK: func.func private @f_switch_0_0_0(%{{.+}}: !hal.device, %{{.+}}: f32, %{{.+}}: i32) -> i32
// CHECK: call @f_switch_1_0
// CHECK: func.func private @f_switch_1_0(%{{.+}}: f32) -> i32
// CHECK: func.func private @f_switch_1_1(%{{.+}}: i32) -> i32
// CHECK: func.func private @f_switch_2_0()
// CHECK: func.func private @f(
// CHECK-NOT: hal.device.switch
func.func private @f(%a: i32, %x: f32, %d: !hal.device) -> i32 {
  %n = hal.device.switch<%d : !hal.device> -> i32 #hal.device.match.memory<unified> {
    %m = hal.device.switch<%d : !hal.device> -> i32
      #hal.device.match.id<"local"> {
        %i = arith.fptosi %x : f32 to i32
        hal.return %i : i32
      },
      #hal.match.always { hal.return %a : i32 }
    hal.return %m : i32
  }
  cf.br ^next
^next:
  hal.device.switch<%d : !hal.device> #hal.device.match.descriptor_sets<4> { hal.return }
  return %n : i32
}

// -----
// S9
// passes: canonicalize
// fires: simplify_conditions
// fires: merge_equal_cases
// fires: inline_certain_case
#a = #hal.device.match.id<"a">
#b = #hal.device.match.id<"b">
#c = #hal.device.match.id<"c">
// CHECK-LABEL: @tidied
func.func private @tidied(%d: !hal.device, %x: i32, %y: i32) -> i32 {
  // CHECK-NEXT: hal.device.switch
  // CHECK-NEXT: #hal.match.any<[#hal.device.match.id<"a">, #hal.device.match.id<"b">, #hal.device.match.id<"c">]> {
  // CHECK-NEXT: hal.return %x
  // CHECK-NEXT: },
  // CHECK-NEXT: #hal.match.always {
  // CHECK-NEXT: hal.return %y
  // CHECK-NEXT: }
  // CHECK-NEXT: return
  %n = hal.device.switch<%d : !hal.device> -> i32
    #hal.match.any<[]> { hal.return %y : i32 },
    #hal.match.any<[#a, #hal.match.any<[#b, #a]>]> { hal.return %x : i32 },
    #b { hal.return %y : i32 },
    #hal.match.all<[#c, #hal.match.always]> { hal.return %x : i32 },
    #hal.match.all<[]> { hal.return %y : i32 },
    #hal.device.match.id<"d"> { hal.return %x : i32 }
  return %n : i32
}
// CHECK-LABEL: @gone
// CHECK-NEXT: return %x
func.func private @gone(%d: !hal.device, %x: i32, %y: i32) -> i32 {
  %unused = hal.device.switch<%d : !hal.device> -> i32 #a { hal.return %x : i32 }, #hal.match.always { hal.return %y : i32 }
  hal.device.switch<%d : !hal.device> #a { hal.return }
  %n = hal.device.switch<%d : !hal.device> -> i32 #hal.match.always {
    cf.br ^next(%x : i32)
  ^next(%z: i32):
    hal.return %z : i32
  }
  return %n : i32
}
// CHECK-LABEL: @may_fail
// CHECK-NEXT: hal.device.switch
func.func private @may_fail(%d: !hal.device, %x: i32) {
  %unused = hal.device.switch<%d : !hal.device> -> i32 #a { hal.return %x : i32 }
  return
}

// -----
// S10
// passes: irexplorer-fold-device-switches
// declines: keep_possible_cases "not known until run time"
util.global private @gpu = #hal.device.target<"vulkan", {unified_memory = false, max_descriptor_sets = 8, extensions = ["VK_KHR_8bit_storage"]}, [#hal.executable.target<"vulkan-spirv", "vulkan-spirv-fb">]> : !hal.device
util.global private @either = #hal.device.select<[#hal.device.fallback<@gpu> : !hal.device, #hal.device.target<"local"> : !hal.device]> : !hal.device
util.global private @first = #hal.device.ordinal<0> : !hal.device
// CHECK-LABEL: @stated
// CHECK-NEXT: util.global.load
// CHECK-NEXT: return %y
func.func @stated(%x: i32, %y: i32) -> i32 {
  %d = util.global.load @gpu : !hal.device
  %n = hal.device.switch<%d : !hal.device> -> i32
    #hal.device.match.memory<unified> { hal.return %x : i32 },
    #hal.device.match.executable.format<"embedded-*"> { hal.return %x : i32 },
    #hal.match.all<[#hal.device.match.descriptor_sets<4>, #hal.device.match.extension<"*_8bit_*">]> { hal.return %y : i32 }
  return %n : i32
}
// CHECK-LABEL: @partly
func.func @partly(%x: i32, %y: i32) -> i32 {
  %d = util.global.load @either : !hal.device
  // CHECK: hal.device.switch
  // CHECK-NEXT: #hal.device.match.alignment<64> {
  // CHECK: #hal.device.match.id<"local"> {
  // CHECK: #hal.match.always {
  %n = hal.device.switch<%d : !hal.device> -> i32
    #hal.device.match.id<"cuda"> { hal.return %y : i32 },
    #hal.match.all<[#hal.device.match.id<"*l*">, #hal.device.match.alignment<64>]> { hal.return %x : i32 },
    #hal.device.match.id<"local"> { hal.return %y : i32 },
    #hal.device.match.id<"vulkan"> { hal.return %x : i32 }
  return %n : i32
}
// CHECK-LABEL: @unknown
// CHECK: #hal.device.match.id<"cuda">
// CHECK: #hal.device.match.id<"cuda">
func.func private @unknown(%given: !hal.device) {
  %d = util.global.load @first : !hal.device
  hal.device.switch<%d : !hal.device> #hal.device.match.id<"cuda"> { hal.return }
  hal.device.switch<%given : !hal.device> #hal.device.match.id<"cuda"> { hal.return }
  return
}

// -----
// S2 and S10: it is certain that nothing matches.
// error: the device meets no condition of this switch
// error: the device is "local"
// error: %n = hal.device.switch
func.func @f(%x: i32) -> i32 {
  %d = hal.device.resolve : !hal.device
  %n = hal.device.switch<%d : !hal.device> -> i32 #hal.device.match.id<"vulkan"> { hal.return %x : i32 }
  return %n : i32
}

// -----
// S1
// error: the returned values must have the types (i32), not ()
func.func private @f(%d: !hal.device) {
  %n = hal.device.switch<%d : !hal.device> -> i32 #hal.match.always { hal.return }
  return
}

// -----
// error: takes no arguments
func.func private @f(%d: !hal.device) {
  hal.device.switch<%d : !hal.device> #hal.match.always { ^entry(%x: i32): hal.return }
  return
}

// -----
// error: at least one region, and one condition for each
func.func private @f(%d: !hal.device) {
  "hal.device.switch"(%d) <{conditions = []}> : (!hal.device) -> ()
  return
}

// -----
// error: expected a condition
func.func private @f(%d: !hal.device) {
  hal.device.switch<%d : !hal.device> "vulkan" { hal.return }
  return
}

// -----
// error: a switch cannot stand inside linalg.map
func.func private @f(%d: !hal.device, %x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%e: f32, %o: f32) {
    %r = hal.device.switch<%d : !hal.device> -> f32 #hal.match.always { hal.return %e : f32 }
    linalg.yield %r : f32
  }
  return %y : tensor<4xf32>
}

// -----
// S7: a dispatch tries the variants of its format as loading does, whichever of them its site names.
// passes: iree-hal-conversion, canonicalize
// CHECK-LABEL: @dispatches
// CHECK: key("hal.device.feature" :: "wide")
// CHECK-NEXT: %[[HOLDS:.+]] = arith.andi
// CHECK-NEXT: scf.if %[[HOLDS]]
// CHECK: target(@k::@wide::@f)
// CHECK: } else {
// CHECK: target(@k::@plain::@f)
// CHECK-NOT: @never
#layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>]>
util.global private @d = #hal.device.ordinal<0> : !hal.device
hal.executable private @k {
  hal.executable.variant @wide target(<"toy", "toy">) {
    hal.executable.condition(%d: !hal.device) -> i1 {
      %ok, %has = hal.device.query<%d : !hal.device> key("hal.device.feature" :: "wide") : i1, i1
      hal.return %has : i1
    }
    hal.executable.export @f ordinal(1) layout(#layout)
  }
  hal.executable.variant @plain target(<"toy", "toy">) {
    hal.executable.export @f ordinal(0) layout(#layout)
  }
  hal.executable.variant @never target(<"toy", "toy">) {
    hal.executable.export @f ordinal(2) layout(#layout)
  }
}
func.func private @dispatches(%r: !stream.resource<transient>, %size: index) -> !stream.timepoint {
  %c0 = arith.constant 0 : index
  %done = stream.cmd.execute with(%r as %x: !stream.resource<transient>{%size}) {
    stream.cmd.dispatch @k::@never::@f[%size] {
      rw %x[%c0 for %size] : !stream.resource<transient>{%size}
    }
  } => !stream.timepoint
  return %done : !stream.timepoint
}

// A barrier stands between ordered commands only, and the count region is copied to the host.
// passes: iree-hal-conversion, iree-hal-resolve-export-ordinals
// CHECK-LABEL: func.func private @commands(%r: !hal.buffer, %size: index, %byte: i8) -> !hal.fence
// CHECK: %cmd = hal.command_buffer.create
// CHECK-NEXT: hal.command_buffer.fill_buffer<%cmd
// CHECK-NEXT: hal.command_buffer.copy_buffer<%cmd
// CHECK-NEXT: hal.command_buffer.execution_barrier<%cmd
// CHECK-NEXT: hal.device.switch
// CHECK-NEXT: #hal.device.match.executable.format<"first"> {
// CHECK: %[[ORDINAL:.*]] = arith.constant 3 : index
// CHECK-NEXT: %[[TWICE:.*]] = arith.addi %size, %size
// CHECK-NEXT: hal.command_buffer.dispatch{{.*}}[%[[ORDINAL]]] workgroups([%[[TWICE]], %size, %size])
// CHECK: #hal.match.always {
// CHECK: hal.command_buffer.dispatch{{.*}} workgroups([%size, %c1, %c1])
// CHECK: hal.device.queue.execute<{{.*}} signal(%fence) commands(%cmd)
// CHECK-NEXT: return %fence
#layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>]>
util.global private @d = #hal.device.ordinal<0> : !hal.device
hal.executable private @k {
  hal.executable.variant @first target(<"toy", "first">) {
    hal.executable.export @f ordinal(3) layout(#layout) count(%d: !hal.device, %n: index) -> (index, index, index) {
      %twice = arith.addi %n, %n : index
      hal.return %twice, %n, %n : index, index, index
    }
  }
  hal.executable.variant @second target(<"toy", "second">) {
    hal.executable.export @f ordinal(0) layout(#layout)
  }
}
func.func private @commands(%r: !stream.resource<transient>, %size: index, %byte: i8) -> !stream.timepoint {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %done = stream.cmd.execute with(%r as %x: !stream.resource<transient>{%size}) {
    stream.cmd.concurrent {
      stream.cmd.fill %byte, %x[%c0 for %c8] : i8 -> !stream.resource<transient>{%size}
      stream.cmd.copy %x[%c8], %x[%size], %c0 : !stream.resource<transient>{%size} -> !stream.resource<transient>{%size}
    }
    stream.cmd.dispatch {@k::@first::@f, @k::@second::@f}[%size] {
      rw %x[%c0 for %size] : !stream.resource<transient>{%size}
    }
  } => !stream.timepoint
  return %done : !stream.timepoint
}

// -----

// C1: each device loads an executable once. C5: a second run of the pass changes nothing.
// passes: iree-hal-materialize-resource-caches, iree-hal-materialize-resource-caches
// CHECK: util.global private @a =
// CHECK-NEXT: util.global private @__a_executable_0_k : !hal.executable
// CHECK-NEXT: util.initializer
// CHECK: key("hal.executable.format" :: "toy")
// CHECK: hal.executable.create {{.*}} target(@k::@only)
// CHECK: "HAL device `a` does not support any variant of executable `k`; available formats: [toy]"
// CHECK: util.global private @idle =
// CHECK-NEXT: func.func private @twice
// CHECK-NOT: hal.executable.
// CHECK-COUNT-2: util.global.load @__a_executable_0_k
hal.executable private @k {
  hal.executable.variant @only target(<"toy", "toy">) {
  }
}
util.global private @a = #hal.device.ordinal<0> : !hal.device
util.global private @idle = #hal.device.ordinal<1> : !hal.device
func.func private @twice() -> (!hal.executable, !hal.executable) {
  %d = util.global.load @a : !hal.device
  %0 = hal.executable.lookup device(%d : !hal.device) executable(@k) : !hal.executable
  %1 = hal.executable.lookup device(%d : !hal.device) executable(@k) : !hal.executable
  return %0, %1 : !hal.executable, !hal.executable
}

// -----

// passes: iree-hal-materialize-resource-caches
// error: it is not known on which device @k is looked up
hal.executable private @k {
}
func.func @any(%d: !hal.device) -> !hal.executable {
  %0 = hal.executable.lookup device(%d : !hal.device) executable(@k) : !hal.executable
  return %0 : !hal.executable
}

// I1 to I6: each site gets only its own device's variants. I7: a binding that any site writes is not read-only.
// I9: an executable without sites does not stop the pass. I10: each variant says who asked for it.
// passes: iree-hal-materialize-interfaces
// CHECK: #pipeline_layout = #hal.pipeline.layout<constants = 1, bindings = [
// CHECK-SAME: <storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>]
// CHECK: stream.executable private @never_dispatched
// CHECK: hal.executable private @k
// CHECK-NEXT: hal.executable.variant public @big_endian
// CHECK-SAME: irexplorer.requested_by = [{device = "b", sites = 1 : i64}]
// CHECK-NEXT: hal.executable.export public @f ordinal(0) layout(#pipeline_layout)
// CHECK-SAME: count(%{{.*}}: !hal.device, %{{.*}}: index)
// CHECK: func.func @f() {
// CHECK-NEXT: hal.interface.constant.load layout(#pipeline_layout) ordinal(0) : i32
// CHECK: hal.interface.binding.subspan layout(#pipeline_layout) binding(1) alignment(64)
// CHECK: hal.executable.variant public @little_endian
// CHECK-SAME: irexplorer.requested_by = [{device = "a", sites = 1 : i64}, {device = "b", sites = 1 : i64}]
// CHECK-NOT: unused
// CHECK: stream.cmd.dispatch @k::@little_endian::@f[
// CHECK: stream.cmd.dispatch {@k::@big_endian::@f, @k::@little_endian::@f}[
util.global private @a = #hal.device.target<"toy", [#hal.executable.target<"toy", "little-endian">]> : !hal.device
util.global private @b = #hal.device.select<[
  #hal.device.target<"toy", [#hal.executable.target<"toy", "Big.Endian">]> : !hal.device,
  #hal.device.fallback<@a> : !hal.device
]> : !hal.device
util.global private @c = #hal.device.target<"toy", [#hal.executable.target<"toy", "unused">]> : !hal.device
stream.executable private @never_dispatched {
}
stream.executable private @k {
  stream.executable.export public @f workgroups(%n: index) -> (index, index, index) {
    stream.return %n, %n, %n : index, index, index
  }
  builtin.module {
    func.func @f(%in: !stream.binding, %n: i32, %out: !stream.binding {stream.alignment = 64 : index}) {
      %c0 = arith.constant 0 : index
      %t = stream.binding.subspan %out[%c0] : !stream.binding -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<4xf32>>
      return
    }
  }
}
func.func private @sites(%r: !stream.resource<external>, %size: index, %n: i32) {
  %c0 = arith.constant 0 : index
  %0 = stream.cmd.execute on(#hal.device.affinity<@a>) with(%r as %x: !stream.resource<external>{%size}) {
    stream.cmd.dispatch @k::@f[%size](%n : i32) {
      ro %x[%c0 for %size] : !stream.resource<external>{%size},
      ro %x[%c0 for %size] : !stream.resource<external>{%size}
    }
  } => !stream.timepoint
  %1 = stream.cmd.execute on(#hal.device.affinity<@b>) with(%r as %x: !stream.resource<external>{%size}) {
    stream.cmd.dispatch @k::@f[%size](%n : i32) {
      ro %x[%c0 for %size] : !stream.resource<external>{%size},
      wo %x[%c0 for %size] : !stream.resource<external>{%size}
    }
  } => !stream.timepoint
  return
}

// -----

// passes: iree-hal-materialize-interfaces
// error: a kernel can take only i32 and !stream.binding, not f32
util.global private @a = #hal.device.target<"toy", [#hal.executable.target<"toy", "toy">]> : !hal.device
stream.executable public @k {
  stream.executable.export public @f
  builtin.module {
    func.func @f(%x: f32) {
      return
    }
  }
}

// -----

// passes: iree-hal-materialize-interfaces
// error: the module declares no device global
stream.executable private @k {
  stream.executable.export public @f
  builtin.module {
    func.func @f() {
      return
    }
  }
}
func.func @site() {
  %0 = stream.cmd.execute with() {
    stream.cmd.dispatch @k::@f {}
  } => !stream.timepoint
  return
}

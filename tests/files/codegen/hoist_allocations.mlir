// passes: iree-codegen-hoist-statically-bound-allocations
// Neither end of the tile has a limit, but its size has. Alignment and memory space are kept.
// fires: hoist_allocation
// CHECK-LABEL: @related
// CHECK-NEXT: memref.alloca() {alignment = 16 : i64} : memref<8x3xf32, #gpu.address_space<workgroup>>
// CHECK:      memref.cast {{.*}} to memref<?x3xf32, #gpu.address_space<workgroup>>
func.func @related(%n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %n step %c8 {
    %end = affine.min affine_map<(i)[n] -> (i + 8, n)>(%i)[%n]
    %size = arith.subi %end, %i : index
    %tile = memref.alloca(%size) {alignment = 16 : i64} : memref<?x3xf32, #gpu.address_space<workgroup>>
    linalg.fill ins(%x : f32) outs(%tile : memref<?x3xf32, #gpu.address_space<workgroup>>)
  }
  return
}
// The counter's last value is 8, not 9.
// CHECK-LABEL: @growing
// CHECK-NEXT: %[[ALL:.+]] = memref.alloc() : memref<17xf32>
// CHECK:      }
// CHECK-NEXT: memref.dealloc %[[ALL]]
// CHECK-NEXT: return
func.func @growing(%x: f32) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  scf.for %i = %c0 to %c10 step %c4 {
    %size = affine.apply affine_map<(i) -> (i * 2 + 1)>(%i)
    %row = memref.alloc(%size) : memref<?xf32>
    memref.store %x, %row[%i] : memref<?xf32>
    memref.dealloc %row : memref<?xf32>
  }
  return
}
// -----
// passes: iree-codegen-hoist-statically-bound-allocations
// CHECK-NOT: memref.alloc{{a?}}(
// CHECK:     scf.for
// CHECK-COUNT-7: memref.alloc{{a?}}(
func.func private @keep(memref<4xf32>)
func.func @stay(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %quarter = affine.apply affine_map<(i) -> (i floordiv 4)>(%i)
    %a = memref.alloc(%quarter) : memref<?xf32>  // declines: hoist_allocation "no constant upper bound"
    %huge = affine.min affine_map<(i) -> (i, 4000000000)>(%i)
    %b = memref.alloc(%huge) : memref<?xf32>  // declines: hoist_allocation "only by 16,000,000,000 bytes"
    %c = memref.alloca() : memref<4xf32>  // declines: hoist_allocation "escapes through func.call"
    func.call @keep(%c) : (memref<4xf32>) -> ()
    %few = affine.min affine_map<(i) -> (i, 4)>(%i)
    %d = memref.alloca(%few) : memref<2x?xf32>  // declines: hoist_allocation "having the whole buffer"
    %flat = memref.collapse_shape %d [[0, 1]] : memref<2x?xf32> into memref<?xf32>
    %e = memref.alloca(%few) : memref<2x?xf32>  // declines: hoist_allocation "back to back"
    %all = memref.subview %e[0, 0] [2, %few] [1, 1] : memref<2x?xf32> to memref<2x?xf32, strided<[?, 1]>>
    %dense = memref.cast %all : memref<2x?xf32, strided<[?, 1]>> to memref<2x?xf32>
    %f = memref.alloca(%few) : memref<?xf32, strided<[2]>>  // declines: hoist_allocation "a layout of its own"
    scf.forall (%j) in (4) {
      %g = memref.alloca() : memref<4xf32>  // declines: hoist_allocation "may run at once"
    }
  }
  return
}
// -----
// passes: iree-codegen-hoist-statically-bound-allocations
// A block in a cycle runs more than once, so even a static alloca that it hands on must stay.
// declines: hoist_allocation "escapes through cf.cond_br"
// CHECK:      cf.br
// CHECK-NEXT: ^bb1
// CHECK-NEXT: memref.alloca
func.func private @cycle(%first: memref<4xf32>, %again: i1) {
  cf.br ^trip(%first : memref<4xf32>)
^trip(%old: memref<4xf32>):
  %new = memref.alloca() : memref<4xf32>
  cf.cond_br %again, ^trip(%new : memref<4xf32>), ^done
^done:
  return
}

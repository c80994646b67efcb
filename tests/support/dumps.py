"""A small dump from a made-up compiler, whose `toy` dialect irexplorer does not know."""


def header(name, when="After"):
    return f"// -----// IR Dump {when} {name.title().replace('-', '')}Pass: {name} //----- //\n"


def dump_of(*chunks, when="After"):
    return "".join(f"{header(name, when)}{text}\n" for name, text in chunks)


PARSED = """\
#layout = #toy.layout<rows>
module {
  func.func @main(%arg0: tensor<2x3xf32>) -> tensor<3x2xf32> {
    %0 = toy.flip %arg0 {layout = #layout} : tensor<2x3xf32> to tensor<3x2xf32>
    %1 = toy.copy %0 : tensor<3x2xf32>
    %2 = toy.scale %1 {factor = 2 : i64} : tensor<3x2xf32>
    return %2 : tensor<3x2xf32>
  }
  func.func private @spare(%arg0: f32) -> f32 {
    %0 = toy.copy %arg0 : f32
    return %0 : f32
  }
}
"""
MAIN_FOLDED = """\
func.func @main(%arg0: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = toy.flip %arg0 {layout = #toy.layout<rows>} : tensor<2x3xf32> to tensor<3x2xf32>
  %1 = toy.scale %0 {factor = 2 : i64} : tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}
"""
SPARE_FOLDED = """\
func.func private @spare(%arg0: f32) -> f32 {
  return %arg0 : f32
}
"""
MAIN_TUNED = MAIN_FOLDED.replace("factor = 2", "factor = 4")
LOWERED = """\
module {
  func.func @main(%arg0: tensor<2x3xf32>) -> tensor<3x2xf32> {
    %0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %cst = stablehlo.constant dense<4.000000e+00> : tensor<3x2xf32>
    %1 = stablehlo.multiply %0, %cst : tensor<3x2xf32>
    return %1 : tensor<3x2xf32>
  }
}
"""
CHUNKS = [
    ("parse", PARSED),
    ("fold-copies", MAIN_FOLDED),
    ("fold-copies", SPARE_FOLDED),
    ("cse", MAIN_FOLDED),
    ("tune", MAIN_TUNED),
    ("lower", LOWERED),
]
TOY_DUMP = dump_of(*CHUNKS)

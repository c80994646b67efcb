"""The sound inputs that mutants are made from. They are small, so that a mutant takes about a millisecond."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import irexplorer as ix
from irexplorer import ir, rewrite
from irexplorer.api.inputs.sources import load
from irexplorer.api.options import Options

_CASES = Path(__file__).parents[2] / "tests" / "files"
_LONGEST_CASE = 1500
_LONGEST_STEP = 9000

SMALL = """
#place = loc("model.py":3:8 to :12)
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c = stablehlo.constant dense_resource<c> : tensor<4xf32> loc(#call)
  %y = stablehlo.add %x, %c : tensor<4xf32> loc(fused[#place, "layer"])
  return %y : tensor<4xf32>
}
#call = loc(callsite("f"(#place) at #place))
{-# dialect_resources: { builtin: { c: "0x040000000000803F000000400000404000008040" } } #-}
"""
PRODUCT = """
util.global private mutable @calls = 0 : i32
func.func @main(%x: tensor<?x4xf32>, %w: tensor<4x8xf32>, %n: i32) -> tensor<?x8xf32> {
  util.global.store %n, @calls : i32
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
    : (tensor<?x4xf32>, tensor<4x8xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}
"""


@dataclass(frozen=True)
class Text:
    text: str
    target: str = "cpu"


def case_texts(every: int = 1) -> list[Text]:
    """The short cases of tests/files without their comments, and the valid ones in generic form too."""
    found = [Text(SMALL), Text(f"Like this:\n```mlir{SMALL}// -----{PRODUCT}```\n")]
    for path in sorted(_CASES.rglob("*.mlir"))[::every]:
        for case in path.read_text().split("// -----\n"):
            text = re.sub(r"(?m)^\s*//.*\n| +// .*", "", case)
            if 0 < len(text.strip()) <= _LONGEST_CASE:
                target = "vulkan" if "// target: vulkan" in case else "cpu"
                found.append(Text(text, target))
                with suppress(ix.Error):
                    found.append(Text(ir.format_ir(load(text), generic=True), target))
    return found


def step_texts(program: str, target: str) -> list[Text]:
    """The text after each step that changes the program."""
    module, texts = load(program), {}

    def keep(step: rewrite.Step, module: ir.Module) -> None:
        text = ir.format_ir(module, elide_above=1000)
        texts.setdefault(re.sub(f'{rewrite.POSITION} = ".*?"', "", text), text)

    rewrite.run_pipeline(module, Options(target).steps(module), after_step=keep)
    # A binary's bytes would be most of a late step's text, and nearly every mutation would hit them.
    texts = [re.sub(r"dense_resource<__elided__>", "dense<0>", text) for text in texts.values()]
    return [Text(text, target) for text in texts if len(text) <= _LONGEST_STEP]


def saved_program(folder: Path) -> bytes:
    ix.compile(SMALL, cache=False).save(path := folder / "seed.irx")
    return path.read_bytes()


def saved_trace(folder: Path) -> bytes:
    loop = "%r = scf.for %i = %k to %k step %k iter_args(%a = %k) -> index { scf.yield %i : index }"
    text = f"{SMALL}\nfunc.func @loop(%k: index) -> index {{\n{loop}\nreturn %r : index }}"
    passes = "convert-scf-to-cf, canonicalize"
    ix.trace(text, passes=passes).save(path := folder / "seed.irxtrace")
    return path.read_bytes()


def saved_arrays() -> list[bytes]:
    files = []
    for array in (
        np.ones(4, "f4"),
        np.ones((2, 2), ">f8", order="F"),
        np.zeros(2, "i1,f4"),
        np.array("text"),
    ):
        np.save(file := io.BytesIO(), array)
        files.append(file.getvalue())
    return files

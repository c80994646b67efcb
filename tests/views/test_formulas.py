import pytest

import irexplorer.dialects  # noqa: F401
from irexplorer import ir
from irexplorer.trace import Snapshot
from irexplorer.views import labels

VECTOR, MATRIX = "tensor<4xf32>", "tensor<4x4xf32>"
ARGUMENTS = f"%a: {MATRIX}, %b: {MATRIX}, %v: {VECTOR}, %m: memref<4x4xf32>, %x: f32, %y: f32, %i: index"


def title_of_last(body):
    snapshot = Snapshot(ir.parse(f"func.func @f({ARGUMENTS}) {{\n{body}\nreturn\n}}"))
    op = snapshot.root.children()[0].children()[-2]
    return "".join(token.text for token in labels.title(op, snapshot.names))


def generic(maps, body, inputs="%a, %b", output="%a"):
    """`maps` is written like an einsum."""
    axes = maps.replace("->", ",").split(",")
    loops = sorted(set("".join(axes)))
    kinds = ", ".join('"parallel"' if loop in axes[-1] else '"reduction"' for loop in loops)
    spelled = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in axes)
    types = [MATRIX if len(each) == 2 else VECTOR for each in axes]
    elements = "".join(f"%{name}: f32, " for name in "pq"[: len(axes) - 1])
    return f"""%r = linalg.generic {{indexing_maps = [{spelled}], iterator_types = [{kinds}]}}
        ins({inputs} : {", ".join(types[:-1])}) outs({output} : {types[-1]}) {{
      ^bb0({elements}%out: f32):
        {body}
    }} -> {types[-1]}"""


def steps(*ops):
    lines = [f"%t{n} = {op} : f32" for n, op in enumerate(ops)]
    return "\n".join([*lines, f"linalg.yield %t{len(ops) - 1} : f32"])


MULTIPLY_ADD = steps("arith.mulf %p, %q", "arith.addf %out, %t0")
RELU = steps("arith.constant 0.0", "arith.addf %p, %q", "arith.maximumf %t1, %t0")


@pytest.mark.parametrize(
    ("body", "title"),
    [
        ("%c = arith.constant 0.5 : f32\n%r = arith.mulf %x, %c : f32", "%r = %x * 0.5"),
        ("%r = arith.cmpf olt, %x, %y : f32", "%r = %x < %y"),
        ("%r = arith.cmpf uno, %x, %y : f32", "%r = uno(%x, %y)"),
        ("%r = math.tanh %x : f32", "%r = tanh(%x)"),
        ("%r = affine.apply affine_map<(d0) -> (d0 * 8 + 1)>(%i)", "%r = %i * 8 + 1"),
        ("memref.store %x, %m[%i, %i] : memref<4x4xf32>", "%m[%i, %i] = %x"),
        (
            f"%r = tensor.extract_slice %a[%i, 1] [2, 2] [1, 1] : {MATRIX} to tensor<2x2xf32>",
            "%r = %a[%i:+2, 1:3]",
        ),
        (f"%r = stablehlo.constant dense<[1.0, 2.5, 3.0, 4.0]> : {VECTOR}", "%r = [1, 2.5, 3, 4]"),
        (
            f"%r = linalg.matmul ins(%a, %b : {MATRIX}, {MATRIX}) outs(%a : {MATRIX}) -> {MATRIX}",
            "%r = %a + %a @ %b",
        ),
        (generic("ij,j->ij", RELU, "%a, %v"), "%r = max(%a + %v, 0)"),
        (generic("ij,ij->ij", steps("arith.subf %p, %q", "arith.subf %p, %t0")), "%r = %a - (%a - %b)"),
        (generic("ij,ij->ij", steps("arith.addf %p, %q", "arith.mulf %t0, %q")), "%r = (%a + %b) * %b"),
        (generic("ik,jk->ij", MULTIPLY_ADD), '%r = %a + einsum("ik,jk->ij", %a, %b)'),
        (
            generic("ij->i", steps("math.exp %p", "arith.addf %t0, %out"), "%a", "%v"),
            "%r = %v + sum(exp(%a))",
        ),
        (generic("ji->ij", "linalg.yield %p : f32", "%a"), "%r = transpose(%a)"),
        (generic("j->ij", "linalg.yield %p : f32", "%v"), "%r = broadcast(%v)"),
    ],
)
def test_an_op_says_what_it_computes(body, title):
    assert title_of_last(body) == title


def test_a_reduction_does_not_mention_a_neutral_start():
    start = f"""%zero = arith.constant 0.0 : f32
        %start = linalg.fill ins(%zero : f32) outs(%a : {MATRIX}) -> {MATRIX}\n"""
    assert title_of_last(start + generic("ik,kj->ij", MULTIPLY_ADD, output="%start")) == "%r = %a @ %b"


def test_a_long_body_loses_its_innermost_parts():
    squarings = steps("arith.mulf %p, %q", *(f"arith.mulf %t{n}, %t{n}" for n in range(60)))
    title = title_of_last(generic("ij,ij->ij", squarings))
    assert "…" in title
    assert len(title) < 60

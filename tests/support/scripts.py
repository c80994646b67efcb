"""Transform scripts for tests: a short way to write them, and a maker of random ones."""

import re

import numpy as np

import irexplorer as ix
from irexplorer import ir
from irexplorer.api.inputs.sources import load
from irexplorer.api.options import Options
from irexplorer.dialects import linalg, scf
from irexplorer.passes.transform.interpreter import Interpreter
from irexplorer.passes.transform.running import alone, kernels_in, sequences_in
from irexplorer.rewrite import run_pipeline


def script(*lines, name="__transform_main"):
    """A sequence on `%root`. A line that states no types gets `!op` for each handle."""
    body = "\n".join(f"  {_typed(line)}" for line in [*lines, "yield"])
    head = f"transform.named_sequence @{name}(%root: !op {{transform.readonly}})"
    return f"!op = !transform.any_op\n{head} {{\n{body}\n}}\n"


def _typed(line):
    results, rest = re.fullmatch(r"((?:%[\w:]+(?:, )?)+ = )?(.*)", line, re.DOTALL).groups("")
    if "!op" in rest or "%" not in rest:
        return f"{results}transform.{rest}"
    if not results and not rest.startswith("iree."):
        return f"transform.{rest} : !op"
    count = sum(int(number or 1) for number in re.findall(r"%\w+(?::(\d+))?", results))
    inputs, outputs = (", ".join(["!op"] * each) for each in (rest.count("%"), count))
    return f"{results}transform.{rest} : ({inputs}) -> ({outputs})"


class RandomScript:
    """Grows a script by trying random transforms on a copy of the kernel, and keeping those that apply."""

    def __init__(self, source, arguments, target, seed):
        module = load(source, arguments)
        run_pipeline(module, Options(target).steps(module, through="executable-sources"))
        self.kernel, names = max(kernels_in(module), key=lambda each: len(each[0].walk()))
        self.name, self.target = names[1], target
        self.random, self.lines, self.refusals = np.random.default_rng(seed), [], []

    @property
    def text(self):
        return script(*self.lines, name=self.name)

    def grow(self, attempts):
        for attempt in range(attempts):
            self.attempt = attempt
            lines = [
                line.replace("%", f"%a{attempt}").replace(f"%a{attempt}root", "%root")
                for line in self._next()
            ]
            _, kernel = alone(self.kernel)
            (sequence,) = sequences_in(ir.parse(script(*lines))).values()
            try:
                ir.verify(sequence)
                Interpreter(sequence, kernel).run()
            except ix.Error as error:
                self.refusals.append(error)
            else:
                self.kernel, self.lines = kernel, self.lines + lines
        return self

    def _choose(self, *choices):
        return choices[self.random.integers(len(choices))]

    def _pick(self, kind, query, name):
        """The lines that make `%name` a handle to one random op of a kind, and that op."""
        ops = self.kernel.walk(kind)
        if not ops:
            return [], None
        ops.sort(key=lambda op: self.kernel.walk().index(op.walk()[-1]) - len(list(op.ancestors())) / 100)
        at = self.random.integers(len(ops))
        parts = ", ".join(f"%{name}" if each == at else f"%{name}{each}" for each in range(len(ops)))
        found = [f"%all{name} = structured.match {query} in %root", f"{parts} = split_handle %all{name}"]
        return found, ops[at]

    def _next(self):
        if self.attempt == 0 and self._choose(True, False):
            return self._workgroups()
        kind = self._choose(*["op"] * 7, "fuse", "fuse", "loop", "loop", "tidy")
        find_op, op = self._pick(linalg.Structured, "interface{LinalgOp}", "x")
        if kind == "op" and op:
            return [*find_op, self._on_op(op)]
        find_loop, loop = self._pick(scf.Loop, "interface{LoopLikeInterface}", "l")
        if kind == "fuse" and op and loop:
            return [*find_op, *find_loop, "%f:2 = structured.fuse_into_containing_op %x into %l"]
        if kind == "loop" and isinstance(loop, scf.Forall):
            return [*find_loop, f"%f:{len(loop.ranges)} = loop.forall_to_for %l"]
        if kind == "loop" and loop:
            unroll = f"loop.unroll %l factor = {self._choose(2, 3)}"
            return [*find_loop, self._choose(unroll, "%p:2 = loop.peel %l", "%p:2 = loop.peel %l")]
        return [
            self._choose(
                "apply_cse to %root",
                "apply_dce to %root",
                "apply_licm to %root",
                "loop.hoist_loop_invariant_subsets %root",
                "apply_patterns to %root { transform.apply_patterns.canonicalization }",
            )
        ]

    def _workgroups(self):
        ops = self.kernel.walk(linalg.Structured)
        sizes = [self._choose(1, 4, 6) * (kind == "parallel") for kind in ops[-1].iterators]
        return [
            "%all = structured.match interface{LinalgOp} in %root",
            f"{''.join(f'%x{at}, ' for at in range(len(ops) - 1))}%x = split_handle %all",
            f"%t:2 = structured.fuse %x tile_sizes {sizes} use_forall {{mapping = [#gpu.block<x>]}}",
        ]

    def _on_op(self, op):
        count = len(op.iterators)
        sizes = [self._choose(0, 0, 1, 2, 3, 4, 8) for _ in range(count)]
        parallel = [size * (at in op.parallel_loops) for at, size in enumerate(sizes)]
        reduction = [size - other for size, other in zip(sizes, parallel, strict=True)]
        order, results = self.random.permutation(count).tolist(), f"%t:{1 + sum(map(bool, sizes))}"
        one = [self._choose(2, 4) * (at == order[0]) for at in range(count)]
        peel = self._choose("", " {peel}")
        across = f"{{across_threads = {count - 1}}}"
        on_threads = [
            f"%t:2 = structured.fuse %x tile_sizes {parallel} use_forall {{mapping = [#gpu.thread<x>]}}",
            f"%t:2 = structured.tile_using_forall %x tile_sizes {parallel} (mapping = [#gpu.thread<x>])",
            f"%t:4 = structured.tile_reduction_using_for %x by tile_sizes = {reduction} {across}",
            "%t = structured.promote %x",
        ]
        return self._choose(
            f"{results} = structured.tile_using_for %x tile_sizes {sizes} interchange = {order}{peel}",
            f"{results} = structured.fuse %x tile_sizes {sizes}{peel}",
            f"%t:2 = structured.tile_using_forall %x tile_sizes {parallel}{peel}",
            f"%t:2 = structured.fuse %x tile_sizes {parallel} use_forall{peel}",
            *on_threads * (self.target == "vulkan"),
            f"%t:4 = structured.tile_reduction_using_for %x by tile_sizes = {reduction}",
            f"%t = structured.interchange %x iterator_interchange = {order}",
            f"%t:3 = structured.pad %x pad_to_multiple_of {[size or 1 for size in sizes]}",
            f"%t = structured.pack %x packed_sizes = {one}",
            "%t = structured.promote %x",
            "structured.vectorize %x",
        )


def _softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


_WINDOW = """
func.func @main(%x: tensor<2x21xf32>, %w: tensor<3xf32>, %c: tensor<2x10xf32>) -> tensor<2x10xf32> {
  %y = linalg.generic {
    indexing_maps = [affine_map<(b, i, k) -> (b, i * 2 + k)>, affine_map<(b, i, k) -> (k)>,
                     affine_map<(b, i, k) -> (b, i)>],
    iterator_types = ["parallel", "parallel", "reduction"]}
    ins(%x, %w : tensor<2x21xf32>, tensor<3xf32>) outs(%c : tensor<2x10xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %product = arith.mulf %a, %b : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<2x10xf32>
  return %y : tensor<2x10xf32>
}
"""
_DYNAMIC = """
func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x9xf32>, %c: tensor<?x9xf32>) -> tensor<?x9xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x9xf32>)
    outs(%c : tensor<?x9xf32>) -> tensor<?x9xf32>
  return %d : tensor<?x9xf32>
}
"""
PROGRAMS = [
    (lambda a, b, c: np.maximum(a @ b + c, 0), [(10, 7), (7, 12), (12,)]),
    (_softmax, [(5, 11)]),
    (lambda x: x.reshape(3, 4, 5).max((1, 2)) + np.arange(3, dtype="f4"), [(3, 4, 5)]),
    (lambda x: x.argmax(1), [(6, 9)]),
    (lambda a, b: a.T * b, [(7, 6), (6, 7)]),
    (_WINDOW, [(2, 21), (3,), (2, 10)]),
    (_DYNAMIC, [(7, 10), (10, 9), (7, 9)]),
]


def check_random_script(seed, target, attempts=12):
    """It gives the interpreter's answer, or is refused in words. Returns whether it ran."""
    source, shapes = PROGRAMS[seed % len(PROGRAMS)]
    arguments = [
        np.random.default_rng([seed, at]).normal(size=each).astype("f4") for at, each in enumerate(shapes)
    ]
    made = RandomScript(source, arguments, target, seed).grow(attempts)
    if seed % 4 == 0:
        made.lines += [
            "%memory = iree.bufferize %root",
            "iree.hoist_static_alloc %memory",
            "apply_licm to %memory",
        ]
    try:
        found = ix.compile(source, *arguments, target=target, schedule=made.text, cache=False)(*arguments)
    except ix.Error as error:
        made.refusals.append(error)
        found = None
    for error in made.refusals:
        assert str(error).startswith("<input>:"), f"{error}\n{made.text}"
        assert "internal error" not in str(error), f"{error}\n{made.text}"
        # The payload did not verify.
        assert "failed on func.func" not in str(error) or "bufferize" in str(error), f"{error}\n{made.text}"
    if found is not None:
        expected = ix.compile(source, *arguments, target="interpreter")(*arguments)
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5, err_msg=made.text)
    return found is not None

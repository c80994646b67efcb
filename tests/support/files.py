"""Tests that are `.mlir` files. Lines of `// -----` separate cases, and comments say what must hold:

// passes: canonicalize, cse       run these instead of the whole pipeline, for the comments below
// through: flow                   or run the pipeline up to the end of this phase
// target: vulkan                  for this target, and not the CPU
// CHECK: arith.mulf               FileCheck's directives, on the result
// fires: rule_name                this rule rewrote something
// declines: rule_name "words"     this rule gave a reason with these words
// error: words                    parsing, verifying or the passes raise an Error with these words
// run: @f(1.5, [1, 2]) == (3, 4)  Python, with `np`, `nan` and `inf`; holds at every step and on every target
// run: @f(random(2, 3), 7)        without `==`, the interpreter's result on the input is what must come out
"""

import math
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import irexplorer.dialects  # noqa: F401
from irexplorer.ir import Source, element_type, parse, symbols_in, verify
from irexplorer.ir.types import leaves

TOLERANCE = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 2e-5, "float64": 1e-12}


@dataclass
class Run:
    function: str
    arguments: list
    expected: tuple | None


@dataclass
class Case:
    source: Source
    name: str

    @staticmethod
    def discover(folder):
        for path in sorted(Path(folder).rglob("*.mlir")):
            line = 1
            for chunk in re.split(r"^// -----\n", path.read_text(), flags=re.MULTILINE):
                yield Case(Source(chunk, path.name, line), f"{path.relative_to(folder).as_posix()}:{line}")
                line += chunk.count("\n") + 1

    def __str__(self):
        return self.name

    def says(self, directive):
        return re.findall(rf"// {directive}: (.*\S)", self.source.text)

    def module(self):
        module = parse(self.source, allow_unregistered=True)
        verify(module)
        return module

    def runs(self):
        for line in self.says("run"):
            call, _, expected = line.partition(" == ")
            name, arguments = re.fullmatch(r"@([\w$.]+)\((.*)\)", call).groups()
            generator = np.random.default_rng(zlib.crc32(line.encode()))
            names = {"np": np, "nan": math.nan, "inf": math.inf}
            names["random"] = lambda *shape, generator=generator: generator.standard_normal(shape)
            types = leaves(symbols_in(self.module())[name].function_type.inputs)
            given = zip(eval(f"[{arguments}]", names), types, strict=True)
            values = [np.asarray(value).astype(element_type(type_).dtype) for value, type_ in given]
            yield Run(name, values, as_tuple(eval(expected, names)) if expected else None)


def as_tuple(results):
    return () if results is None else results if isinstance(results, tuple) else (results,)


def assert_matches(results, expected, where=""):
    """Integers, NaNs and the sign of an expected -0 must be exact; other floats, close."""
    assert len(as_tuple(results)) == len(expected), where
    for result, value in zip(as_tuple(results), expected, strict=True):
        actual = np.asarray(result)
        wanted = np.asarray(value).astype(actual.dtype)
        assert actual.shape == wanted.shape, where
        tolerance = TOLERANCE.get(actual.dtype.name)
        if tolerance is None:
            np.testing.assert_array_equal(actual, wanted, err_msg=where)
            continue
        actual, wanted = actual.astype(float), wanted.astype(float)
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        np.testing.assert_allclose(actual, wanted, rtol=tolerance, atol=tolerance * scale, err_msg=where)
        zeros = (wanted == 0) & (actual == 0)
        np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(wanted[zeros]), err_msg=where)

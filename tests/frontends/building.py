"""Running what a function writes with the builder."""

import numpy as np

import irexplorer as ix
from irexplorer import ir
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.sizes import symbol


def text_of(write, *arrays, dynamic=()):
    """`dynamic` has a string for each array, with a letter for each `?` axis and a dot for any other."""
    build, arguments = FunctionBuilder(), []
    for position, array in enumerate(arrays):
        letters = (dynamic[position] if position < len(dynamic) else "").ljust(array.ndim, ".")
        shape = [
            n if letter == "." else symbol(letter) for n, letter in zip(array.shape, letters, strict=True)
        ]
        arguments.append(build.argument("xyzuvw"[position], shape, array.dtype))
    results = write(build, *arguments)
    return ir.format_ir(build.finish(results if isinstance(results, list | tuple) else [results]))


def program_of(write, *arrays, dynamic=(), target="interpreter"):
    return ix.compile(text_of(write, *arrays, dynamic=dynamic), target=target, cache=False)


def check(write, expected, *arrays, tolerance=1e-5, **options):
    found = np.asarray(program_of(write, *arrays, **options)(*arrays))
    assert found.shape == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)

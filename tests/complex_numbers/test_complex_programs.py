"""Whole programs with complex values: transforms, traced functions, and the ways in and out."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.cli.values import format_value, parse_value
from irexplorer.interpreter import run
from irexplorer.ir import Source, parse
from irexplorer.passes.input import to_linalg


def numbers(*shape, dtype=np.complex64):
    real, imaginary = np.random.default_rng(shape).normal(size=(2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def assert_close(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    tolerance = 30 * np.finfo(found.dtype).eps if found.dtype.kind in "fc" else 0
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * abs(expected).max(initial=0))


def transform(kind, lengths, part="f64"):
    """A program with any number of rows, an argument for it, and NumPy's result."""
    half = (*lengths[:-1], lengths[-1] // 2 + 1)
    forms = {"RFFT": [(lengths, part), (half, f"complex<{part}>")]}
    forms["IRFFT"] = forms["RFFT"][::-1]
    (sizes, element), _ = pair = forms.get(kind, [(lengths, f"complex<{part}>")] * 2)
    before, after = (f"tensor<?x{'x'.join(map(str, shape))}x{each}>" for shape, each in pair)
    text = f"""func.func @main(%x: {before}) -> {after} {{
      %y = stablehlo.fft %x, type = {kind}, length = {list(lengths)} : ({before}) -> {after}
      return %y : {after}
    }}"""
    real = np.dtype(f"float{part[1:]}")
    x = numbers(2, *sizes, dtype=real if element == part else np.promote_types(real, np.complex64))
    return text, x, getattr(np.fft, f"{kind.lower()}n")(x, lengths, range(1, x.ndim))


@pytest.mark.parametrize("kind", ["FFT", "IFFT", "RFFT", "IRFFT"])
@pytest.mark.parametrize("lengths", [(1,), (2,), (37,), (131,), (1050,), (6, 5), (3, 1, 4)], ids=str)
def test_the_lowering_of_a_transform_agrees_with_numpy(kind, lengths):
    text, x, expected = transform(kind, lengths)
    module = parse(Source(text, "fft.mlir"))
    assert_close(run(module, x), expected)
    to_linalg(module)
    assert_close(run(module, x), expected)


def test_a_compiled_transform(target):
    text, x, expected = transform("RFFT", (48,), "f32")
    assert_close(ix.compile(text, target=target)(x), expected)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("stablehlo.fft %z, type = FFT, length = [3] : ({Z}) -> {Z}", "neither pads nor crops"),
        ("stablehlo.fft %z, type = FFT, length = [1, 4] : ({Z}) -> {Z}", "last one, two or three axes"),
        ("stablehlo.fft %z, type = RFFT, length = [4] : ({Z}) -> {Z}", "of f32 or f64, not of complex<f32>"),
        ("stablehlo.fft %h, type = FFT, length = [4] : ({H}) -> {Z}", "on complex numbers, not on f16"),
        ("stablehlo.complex %h, %h : ({H}, {H}) -> {Z}", "of f32 or f64, not of f16"),
        ("stablehlo.remainder %z, %z : {Z}", "not on complex<f32>"),
        ("stablehlo.bitcast_convert %z : ({Z}) -> tensor<4xi64>", "to i64 is not supported"),
        ("stablehlo.compare LT, %z, %z, TOTALORDER : ({Z}, {Z}) -> tensor<4xi1>", "cannot be compared"),
        ("complex.abs %h : {H}", "needs complex numbers"),
        ("complex.constant [1.0 : f32] : complex<f32>", "two values of type f32"),
    ],
)
def test_refusals(line, words):
    text = "func.func @f(%z: {Z}, %h: {H}) {{ %y = " + line + " return }}"
    with pytest.raises(ix.Error, match=words):
        ix.compile(text.format(Z="tensor<4xcomplex<f32>>", H="tensor<4xf16>"))


@pytest.mark.parametrize(
    "expression",
    [
        "z * 1j + z.conj() / 2 - z.real * z.imag",
        "np.abs(z) * np.angle(z) + np.var(z)",
        "z.T @ z.real + z.max() + np.rint(z).sum()",
        "np.isinf(z) | (z - z.real).astype(bool) & np.isfinite(z)",
        "np.fft.fft(z, 7, 0, 'ortho')",
        "np.fft.irfft(z, 5, norm='forward')",
        "np.fft.irfftn(np.fft.rfft2(z.imag), (3, 3), (0, 1))",
        "np.fft.fftshift(np.fft.ifftn(z))",
        "np.fft.rfft(z.real > 0)",
    ],
)
def test_tracing(expression):
    function, z = eval(f"lambda z: {expression}"), numbers(3, 4)
    found, expected = ix.compile(function, z, target="interpreter")(z), function(z)
    assert_close(*(each.astype(int) if each.dtype == bool else each for each in (found, expected)))


def test_a_part_cannot_be_written_to():
    def clear(z):
        z = z.copy()
        z.imag[0] = 0
        return z

    with pytest.raises(ix.Error, match="part of a complex array"):
        ix.compile(clear, numbers(2))


def test_a_saved_program_takes_its_own_results(target, tmp_path):
    z = numbers(4, 6)[::2]
    ix.compile(lambda z, w: z * w, z, 1j, target=target).save(tmp_path / "turn.irx")
    turn = ix.load(tmp_path / "turn.irx")
    assert_close(turn(turn(turn.to_device(z), 1j), 1j), -z)


def test_the_command_line_reads_what_it_writes():
    z = numbers(2, 2)
    (declared,) = ix.compile(np.negative, z, target="interpreter").main.signature.parameters
    np.testing.assert_array_equal(parse_value(format_value(z, declared), declared), z)
    np.testing.assert_array_equal(parse_value("1 2j 3-4j 0", declared), [[1, 2j], [3 - 4j, 0]])

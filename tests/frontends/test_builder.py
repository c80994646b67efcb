"""The builder with sizes that are known only at run time."""

import itertools

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.sizes import symbol
from tests.frontends.building import check, floats, program_of, text_of

X, Y = floats(3, 4, 6), floats(4, 6)
PLACES = np.array([[2, 0], [1, 1]])


def with_part(x, key, part):
    x = x.copy()
    x[key] = part
    return x


def put_every_other(b, x):
    spans = [b.span(size, slice(None, None, -2)) for size in b.shape(x)]
    return b.update_slice(x, spans, b.multiply(b.slice(x, spans), 2))


CASES = {
    "broadcast": (lambda b, x, y: b.add_up(x, y, 1), X + Y + 1),
    "reshape": (lambda b, x, y: b.reshape(x, [-1, 2, 3]), X.reshape(-1, 2, 3)),
    "unit axes": (lambda b, x, y: b.squeeze(b.expand_dims(x, [0, 2]), [0]), X[:, None]),
    "iota": (lambda b, x, y: b.iota(b.shape(y), 0), np.indices(Y.shape)[0]),
    "size": (lambda b, x, y: b.multiply(y, (2 - b.shape(x)[0] * 3) // b.shape(x)[1]), Y * -2),
    "concatenate": (lambda b, x, y: b.concatenate([x, b.expand_dims(y, [0])], 0), np.vstack([X, Y[None]])),
    "pad": (
        lambda b, x, y: b.pad(y, b.scalar(0, y), [b.shape(x)[0], 0], [0, 1]),
        np.pad(Y, [(3, 0), (0, 1)]),
    ),
    "last": (lambda b, x, y: b.squeeze(b.slice_axis(x, 1, -1), [1]), X[:, -1]),
    "gather": (lambda b, x, y: b.gather(x, {1: b.constant(PLACES)}, 1), X[:, PLACES]),
    "update": (lambda b, x, y: put_every_other(b, y), with_part(Y, np.s_[::-2, ::-2], 2 * Y[::-2, ::-2])),
    "dot": (lambda b, x, y: b.dot(x, y, [(2, 1)]), X @ Y.T),
    "reduce": (lambda b, x, y: b.add_up(b.reduce(stablehlo.Add, x, [0]), y), X.sum(0) + Y),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("dynamic", [(), ("bl", "l")], ids=["static", "dynamic"])
def test_an_op_means_what_it_does_in_numpy(name, dynamic):
    check(*CASES[name], X, Y, dynamic=dynamic)


def test_all_of_them_compile():
    def write(b, x, y):
        return [each(b, x, y) for each, _ in CASES.values()]

    results = program_of(write, X, Y, dynamic=("bl", "l"), target="cpu")(X, Y)
    for found, (_, expected) in zip(results, CASES.values(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_slices_follow_python_at_every_size(step):
    def write(b, x, start, stop):
        return b.slice_axis(x, 0, b.size_from(start), b.size_from(stop), step)

    program = program_of(write, np.arange(3), np.array(0), np.array(0), dynamic=["n"])
    ends = [-(2**63), -2, 0, 3, 2**63 - 1]
    for size, start, stop in itertools.product([0, 5], ends, ends):
        x = np.arange(size)
        assert list(np.asarray(program(x, np.array(start), np.array(stop)))) == list(x[start:stop:step])


def test_sizes_that_cannot_be_proved_equal_are_compared_once_at_run_time():
    def write(b, table, x):
        rows = b.slice_axis(table, 0, 0, b.shape(x)[0])
        return b.add_up(rows, x, rows)

    assert text_of(write, Y, Y, dynamic=["", "n"]).count("shape_assertion") == 1
    program = program_of(write, Y, Y, dynamic=["", "n"])
    np.testing.assert_allclose(program(Y, Y[:2]), 3 * Y[:2], rtol=1e-6)
    with pytest.raises(ix.Error, match=r"must be equal, but min\(n, 4\) is 4 and n is 5"):
        program(Y, floats(5, 6))


def test_an_axis_may_be_an_expression_and_a_symbol_may_have_bounds():
    b, n = FunctionBuilder(), symbol("n", 1, 4)
    b.argument("x", [2 * n + 1], np.float32)
    b.argument("y", [n + 1], np.float32)
    program = ix.compile(ir.format_ir(b.finish([b.size_value(n)])), target="interpreter", cache=False)
    assert np.asarray(program(floats(7), floats(4))) == 3
    for lengths, message in [
        ((7, 3), r"axis 0 of y must be n \+ 1, which is 4, not 3"),
        ((6, 3), r"axis 0 of x must be 2 \* n \+ 1, which is 5, not 6"),
        ((11, 6), r"n \(axis 0 of x\) must be at most 4, not 5"),
    ]:
        with pytest.raises(ix.Error, match=message):
            program(*map(floats, lengths))


def test_sizes_that_are_never_equal_are_refused_at_once():
    with pytest.raises(ix.Error, match=r"must be equal, but are 2 \* n \+ 1 and n"):
        text_of(
            lambda b, x: b.add_up(b.concatenate([x, x, b.full([1], 0, x.type.element)], 0), x),
            floats(3),
            dynamic=["n"],
        )

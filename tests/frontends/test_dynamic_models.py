"""What the builder writes for `?` sizes fuses as its static twin does."""

from functools import cache
from itertools import takewhile

import numpy as np
import pytest

from irexplorer import ir
from irexplorer.frontends.compound import activations, normalizing, windows
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import run_pipeline
from tests.frontends.building import floats, program_of, text_of


def transformer_block(b, x, mask):
    batch, length, width = b.shape(x)

    def linear(x, outputs):
        flat = b.reshape(x, (-1, b.shape(x)[-1]))
        product = b.dot(flat, b.constant(floats(b.shape(x)[-1], outputs) / 8), [(1, 0)])
        return b.reshape(b.add_up(product, b.constant(floats(outputs))), (batch, length, outputs))

    def normalized(x):
        return normalizing.layer_norm(b, x, [2], b.constant(floats(width)), None, 1e-5).result

    def heads(x):
        return b.transpose(b.reshape(x, (batch, length, 2, -1)), [0, 2, 1, 3])

    x = b.add_up(x, b.slice_axis(b.constant(floats(64, width)), 0, 0, length))
    joined = linear(normalized(x), 3 * width)
    parts = [heads(b.slice_axis(joined, 2, part * width, (part + 1) * width)) for part in range(3)]
    seen = normalizing.attention(b, *parts, b.expand_dims(mask, [1, 2]), causal=True)
    x = b.add_up(x, linear(b.reshape(b.transpose(seen, [0, 2, 1, 3]), (batch, length, width)), width))
    return b.add_up(x, linear(activations.gelu(b, linear(normalized(x), 4 * width)), width))


def convolutional_network(b, x):
    def layer(x, stride):
        kernel, numbers = b.constant(floats(16, b.shape(x)[1], 3, 3) / 8), b.constant(floats(16) ** 2 + 1)
        x = windows.convolution(b, x, kernel, strides=[stride] * 2, padding=[(1, 1)] * 2)
        return normalizing.batch_norm(b, x, numbers, numbers, numbers, numbers, 1e-5)

    x = windows.max_pool(b, activations.relu(b, layer(x, 2)), [3, 3], strides=[2, 2], padding=[(1, 1)] * 2)
    x = activations.relu(b, b.add_up(x, layer(activations.relu(b, layer(x, 1)), 1)))
    x = b.reshape(windows.adaptive_average_pool(b, x, [1, 1]), (b.shape(x)[0], -1))
    return b.dot(x, b.constant(floats(16, 10)), [(1, 0)])


MODELS = {
    "transformer": (transformer_block, [floats(2, 24, 32), floats(2, 24) > -1], ["bl", "bl"]),
    "convolutions": (convolutional_network, [floats(2, 3, 32, 32)], ["b"]),
}


@cache
def flow_of(name, is_dynamic):
    write, arrays, dynamic = MODELS[name]
    module = ir.parse(text_of(write, *arrays, dynamic=dynamic if is_dynamic else ()))
    run_pipeline(module, list(takewhile(lambda step: step.phase != "stream", default_pipeline().steps)))
    return ir.format_ir(module)


@pytest.mark.parametrize("name", MODELS)
def test_dynamic_sizes_cost_no_dispatch(name):
    static, varying = (flow_of(name, each).count("flow.dispatch @main") for each in (False, True))
    assert 0 < varying <= static


def test_a_batch_norm_stores_one_number_for_each_channel():
    text = flow_of("convolutions", False)
    assert "@__hoisted_tensor_16xf32" in text
    assert "@__hoisted_tensor_2x" not in text


def test_a_compiled_model_agrees_with_its_static_twin():
    write, arrays, dynamic = MODELS["convolutions"]
    expected = np.asarray(program_of(write, *arrays)(*arrays))
    found = program_of(write, *arrays, dynamic=dynamic, target="cpu")(*arrays)
    np.testing.assert_allclose(found, expected, atol=1e-5 * abs(expected).max())

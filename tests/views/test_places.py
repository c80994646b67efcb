import numpy as np
import pytest

import irexplorer as ix
from irexplorer.views.graph import graph_of


def split(x):
    return np.tanh(ix.transfer(np.exp(x), "b"))


@pytest.fixture(scope="module")
def trace():
    return ix.trace(split, np.ones(8, "f4"), devices={"a": "cpu", "b": "vulkan"})


def nodes_saying(words, step):
    nodes = graph_of(step.diff, trace=step.trace).walk()
    return [node for node in nodes if words in "".join(text for text, _ in node.title) + node.hint]


@pytest.mark.parametrize("step", [0, "iree-stream-conversion", "iree-hal-conversion"])
def test_an_op_has_its_devices_colour_at_every_step(trace, step):
    assert {node.family for node in nodes_saying("exp(", trace[step]) if not node.body} == {"on @a"}
    assert {node.family for node in nodes_saying("tanh(", trace[step]) if not node.body} == {"on @b"}


def test_the_edge_between_two_devices_is_a_transfer(trace):
    (main,) = graph_of(trace[0].diff, trace=trace).nodes
    assert [edge.kind for edge in main.body.edges] == [
        "data",
        "transfer",
        "data",
        "transfer",
    ]  # there and back


def test_so_is_the_edge_that_takes_an_argument_to_another_device():
    trace = ix.trace(lambda x, y: split(x) + y, *np.ones((2, 8), "f4"), devices={"a": "cpu", "b": "cpu"})
    graph = graph_of(trace["irexplorer-stream-place-on-devices"].diff, trace=trace)
    (main,) = [node for node in graph.nodes if "@main" in node.title[0]]
    assert [edge.kind for edge in main.body.edges].count("transfer") == 3  # exp(x), y and the result


def test_an_executable_says_who_asked_for_it(trace):
    (node,) = nodes_saying("@b asks for it", trace["iree-hal-materialize-interfaces"])
    assert "1 site: tanh" in node.hint


def test_a_variant_says_which_device_it_is_for(trace):
    step = trace["iree-hal-materialize-interfaces"]
    opened = {f"op{op.id}": True for op in step.module.children()}
    (node,) = [each for each in graph_of(step.diff, opened, trace=trace).walk() if "for @b" in each.caption]
    assert "Made for @b, which dispatches it at 1 site." in node.hint


def test_work_on_constants_says_that_it_is_done_at_load():
    source = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %c = stablehlo.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
      %e = stablehlo.exponential %c : tensor<4xf32>
      %y = stablehlo.add %x, %e : tensor<4xf32>
      return %y : tensor<4xf32>
    }"""
    trace = ix.trace(source)
    captions = [node.caption for node in graph_of(trace[0].diff, trace=trace).walk()]
    assert [caption.split()[0] for caption in captions if "at load" in caption] == ["stablehlo.exponential"]

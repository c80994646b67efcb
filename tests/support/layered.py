"""A tiny framework of nested layers, which locates its ops as the importers of real ones do."""

import traceback
from collections import Counter
from contextlib import contextmanager

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.origins import Frame, Layer, Origins

WIDTH = 16


class Net:
    def __init__(self):
        self.build, self._origins, self._path, self._calls = FunctionBuilder(), Origins(), [], Counter()
        self._random = np.random.default_rng(0)

    @contextmanager
    def layer(self, name, kind):
        name = ".".join([*(layer.name for layer in self._path[-1:]), name])
        self._path.append(Layer(name, kind, self._calls[name]))
        self._calls[name] += 1
        yield
        self._path.pop()

    def here(self):
        """The builder, with its caller's stack from the model's function in."""
        stack = [Frame(each.filename, each.lineno, each.name) for each in traceback.extract_stack()[:-1]]
        start = max(at for at, frame in enumerate(stack) if frame.function == "module_of")
        self.build.location = self._origins.locate(self._path, stack[start + 1 :])
        return self.build

    def linear(self, name, x):
        with self.layer(name, "Linear"):
            weight = self._random.normal(size=(WIDTH, WIDTH)).astype("f4")
            return self.here().dot(
                x, self.here().parameter(f"{self._path[-1].name}.weight", weight), [(1, 0)]
            )

    def apply(self, kind, *operands):
        return self.here().elementwise(kind, *operands)


def module_of(model, rows=8):
    """Of a function of a `Net` and one array."""
    net = Net()
    return net.build.finish([model(net, net.build.argument("x", (rows, WIDTH), "f4"))])


def block(net, name, x):
    with net.layer(name, "Block"):
        hidden = net.apply(stablehlo.Tanh, net.linear("up", x))
        return net.apply(stablehlo.Add, x, net.linear("down", hidden))


def tower(net, x):
    x = net.linear("stem", x)
    with net.layer("body", "Body"):
        for number in range(3):
            x = block(net, f"blocks.{number}", x)
    return net.linear("head", x)

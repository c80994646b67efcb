import copy
import importlib
import tomllib
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402

from irexplorer.api.torch_backend import backend  # noqa: E402
from support.pytorch import assert_same, random  # noqa: E402


def compiled(model, **options):
    return torch.compile(model, backend=backend, fullgraph=True, options={"cache": False, **options})


def test_the_entry_point_names_the_back_end():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    module, _, name = project["entry-points"]["torch_dynamo_backends"]["irexplorer"].partition(":")
    assert getattr(importlib.import_module(module), name) is backend


def test_new_sizes_strides_and_changed_arguments():
    def model(x, count):
        x.add_(count)
        return (x.t() * 2).relu(), x.shape[0] * count

    traces = []
    fast = compiled(model, traces=traces)
    for rows in (2, 3, 5):
        ours, theirs = random(rows, 4), random(rows, 4)
        found, wanted = fast(ours, rows + 1), model(theirs, rows + 1)
        torch.testing.assert_close((found, ours), (wanted, theirs), check_stride=True)
    assert ["?x4xf32" in trace[0].text for trace in traces] == [False, True]


def test_training_gives_eager_gradients_and_statistics():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential(
                nn.Conv2d(2, 4, 3, 2, 1, groups=2),
                nn.BatchNorm2d(4),
                nn.ConvTranspose2d(4, 2, 3, 2, output_padding=1),
                nn.MaxPool2d(2, 1),
                nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False),
                nn.AdaptiveAvgPool2d((3, 4)),
                nn.LayerNorm(4),
            )
            self.table = nn.Embedding(3, 4, padding_idx=0)

        def forward(self, x):
            x = self.layers(x) + self.table(torch.tensor([2, 0, 2]))
            return functional.scaled_dot_product_attention(x, x.sin(), x, is_causal=True).cos().sum()

    torch.manual_seed(0)
    ours = Model().double()  # The norms cancel the biases, whose gradients are thus all rounding error.
    theirs = copy.deepcopy(ours)
    inputs = [random(2, 2, 8, 7).double().requires_grad_() for _ in range(2)]
    compiled(ours, target="interpreter")(inputs[0]).backward()
    theirs(inputs[1]).backward()
    assert_same(inputs[0].grad, inputs[1].grad)
    assert_same(*([each.grad for each in model.parameters()] for model in (ours, theirs)))
    assert_same(dict(ours.named_buffers()), dict(theirs.named_buffers()))


def test_gradients_that_pytorch_does_not_decompose_by_itself():
    def model(x):
        padded = functional.pad(functional.silu(x), (2, -1, 0, 1), "replicate")
        normed = torch._weight_norm(x, x[:, :1, :1, :1].clone(), 0)
        sampled = functional.grid_sample(x, x[..., :2].tanh(), "nearest", align_corners=False)
        parts = padded, normed, sampled, torch.cdist(x[0], x[1], 1), x.masked_scatter(x > 0, x.exp())
        return sum(each.sin().sum() for each in parts)

    x = random(2, 1, 2, 3).requires_grad_()
    assert_same(*(torch.autograd.grad(each(x), x) for each in (compiled(model, target="interpreter"), model)))


def test_dropout_follows_the_seed():
    fast, x = compiled(lambda x: functional.dropout(x, 0.25), target="interpreter"), torch.ones(2000)
    torch.manual_seed(1)
    first, second = fast(x), fast(x)
    torch.manual_seed(1)
    assert torch.equal(fast(x), first)
    assert not torch.equal(first, second)
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert first.mean() == pytest.approx(1, abs=0.06)


def test_nothing_falls_back_to_eager_mode():
    with pytest.raises(Exception, match=r"aten\.igamma is not supported"):
        compiled(lambda x: x.igamma(x))(random(3))
    with pytest.raises(Exception, match="did you mean 'target'"):
        compiled(lambda x: x + 1, targte="cpu")(random(3))

import collections
import math

import pytest

import irexplorer as ix
from irexplorer.cli import main

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402

from support.pytorch import assert_same, check, random  # noqa: E402

Output = collections.namedtuple("Output", ["logits", "extras"])


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.embed = nn.Embedding(11, 8)
        self.blocks = nn.Sequential(nn.Linear(8, 8), nn.ReLU(inplace=True), nn.Dropout(0.5))
        self.head = nn.Linear(8, 11, bias=False)
        self.head.weight = self.embed.weight
        self.register_buffer("places", random(16, 8), persistent=False)
        self.scale = random(8)

    def forward(self, ids, *, mask=None, double=False):
        x = self.embed(ids) + self.places[: ids.shape[1]]
        x = self.blocks(x) * self.scale
        x = x if mask is None else x * mask[..., None]
        return Output(self.head(x) * (1 + double), {"last": x[:, -1], "nothing": None})


IDS = torch.tensor([[1, 5, 10], [0, 2, 2]])


def test_a_module_with_keywords_weights_and_dynamic_sizes():
    model, both = Tied().eval(), {0: "batch", 1: "length"}
    options = {"kwargs": {"mask": IDS > 1, "double": True}, "dynamic": {"ids": both, "mask": both}}
    program = ix.compile(model, IDS.numpy(), cache=False, **options)
    for ids in (IDS, IDS[:1, :1], IDS.repeat(2, 5)):
        found = program(ids, mask=ids > 1)
        assert type(found) is Output
        assert_same(found, model(ids, mask=ids > 1, double=True))
    with pytest.raises(ix.Error, match=r"length \(axis 1 of ids\) must be at most 16, not 18"):
        program(long := IDS.repeat(1, 6), mask=long > 1)
    for wrong in (IDS + 1, IDS - 1):
        with pytest.raises(ix.Error, match="index"):
            program(wrong, mask=IDS > 1)


def test_the_first_step_names_weights_layers_and_lines():
    from irexplorer.frontends.importing import Request
    from irexplorer.frontends.torch import import_model
    from irexplorer.ir.diagnostic import innermost
    from irexplorer.ir.origin import layers_of

    ops = list(import_model(Tied().eval(), Request((IDS,))).walk())
    names = {op.sym_name for op in ops if op.name == "util.global"}
    assert names - {"embed.weight", "head.weight"} == {"places", "scale", "blocks.0.weight", "blocks.0.bias"}
    assert len(names) == 5
    product = next(op for op in ops if op.name == "stablehlo.dot_general")
    assert [(each.name, each.kind) for each in layers_of(product.location)] == [
        ("blocks", "Sequential"),
        ("blocks.0", "Linear"),
    ]
    span = innermost(product.location)
    assert "self.blocks(x)" in span.source.text[span.start : span.end]


def test_an_exported_program_and_its_file(tmp_path, capsys):
    model = nn.Sequential(nn.Conv2d(2, 3, 3, 2), nn.BatchNorm2d(3), nn.Flatten(2)).eval()
    sizes = ({0: torch.export.Dim("batch"), 2: 2 * torch.export.Dim("half", min=3, max=9)},)
    exported = torch.export.export(model, (random(2, 2, 8, 5),), dynamic_shapes=sizes)
    torch.export.save(exported, tmp_path / "model.pt2")
    for source in (exported, tmp_path / "model.pt2"):
        program = ix.compile(source, target="interpreter")
        assert_same(program(x := random(3, 2, 10, 5)), model(x))
        with pytest.raises(ix.Error, match="axis 2"):
            program(random(3, 2, 9, 5))
    assert main(["run", str(tmp_path / "model.pt2"), "--target=interpreter", "--input=3x2x10x5xf32=1"]) == 0
    assert "3x3x8xf32" in capsys.readouterr().out
    with pytest.raises(ix.Error, match="the program was exported for float32"):
        ix.compile(exported, random(2, 3, 8, 5))
    (tmp_path / "model.pt2").write_bytes(b"PK no archive")
    with pytest.raises(ix.Error, match="is not a program that this PyTorch can load"):
        ix.compile(tmp_path / "model.pt2")


def test_control_flow():
    def model(x):
        x = torch.cond(x.sum() > 0, lambda x: x.cos(), lambda x: x - 1, (x,))
        return torch.while_loop(lambda x: x.abs().sum() < 50, lambda x: (x * 2,), (x,))[0]

    check(model, torch.ones(3), others=[(-torch.ones(3),)])


def test_a_buffer_keeps_its_changes_between_calls():
    class Total(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.ones(3))
            self.register_buffer("last", torch.ones(2))

        def forward(self, x):
            self.total[1:] += x
            before, self.last = self.last, self.last * x
            return self.total * 2, before

    check(Total(), torch.ones(2), others=[(random(2),), (random(2),)], target="cpu")


class Keeping(nn.Module):
    def __init__(self, first, step):
        super().__init__()
        self.kept, self.step = first, step

    def forward(self, x):
        self.kept = self.shown = self.step(self.kept, x)
        return self.kept * x


@pytest.mark.parametrize(
    ("first", "step"),
    [(None, lambda kept, x: x if kept is None else kept + x), (torch.ones(2), lambda kept, x: kept + 1)],
)
def test_state_in_a_plain_attribute_is_refused(capfd, first, step):
    model = Keeping(first, step)
    assert "from one call to the next" in refusal(capfd, model, random(2))
    assert model.kept is first
    assert not hasattr(model, "shown")


@pytest.mark.parametrize(
    "step", [lambda _, x: x + 1, lambda kept, x: x.new_ones(2) if kept is None else kept]
)
def test_an_attribute_may_hold_what_no_later_call_depends_on(step):
    check(Keeping(None, step), random(2), others=[(torch.ones(2),)])


@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_recurrent_layers_take_any_length():
    lstm = nn.LSTM(2, 3, 2, batch_first=True, bidirectional=True, proj_size=2).eval()
    gru, plain = nn.GRU(4, 2, bias=False).eval(), nn.RNN(2, 2, nonlinearity="relu").eval()

    def model(x):
        y, states = lstm(x)
        return states, gru(y), plain(torch.ones(3, 2)), nn.functional.max_pool1d(x.mT, 2, ceil_mode=True)

    check(model, random(2, 3, 2), others=[(random(1, 1, 2),)], dynamic={"x": {0: "batch", 1: "length"}})
    check(gru, random(2, 1, 4))


def test_vmap_and_distributions():
    def model(x):
        return torch.vmap(torch.dot)(x, x), torch.distributions.Normal(x, 2).log_prob(x * x)

    check(model, random(3, 2))


def test_a_write_shows_in_an_earlier_view():
    def model(x):
        x = x + 1
        row = x[0]
        x.mul_(2)
        return row + 1

    check(model, random(2, 2))


def test_a_question_about_a_dynamic_size_must_keep_its_answer():
    def model(x):
        return x * 2 if x.shape[0] % 2 else x / math.sqrt(2) / x.shape[0]

    program = check(model, random(4), others=[(random(6),)], dynamic={"x": {0: "n"}})
    with pytest.raises(ix.Error, match="the model was traced for sizes where"):
        program(random(5))


def test_the_size_1_is_refused_only_where_the_model_would_do_something_else():
    def model(x, y, z):
        is_causal = x.shape[0] > 1 and x.ndim > 2
        x = nn.functional.scaled_dot_product_attention(x, x, x, is_causal=is_causal)
        return x, y + torch.tensor(2.0 if y.shape[0] == 1 else 3.0), z.squeeze()

    dynamic = {name: {0: f"{name}_rows"} for name in "xyz"}
    one, many = random(1, 2), random(3, 2)
    program = check(model, many, many, many, others=[(one, many, many)], dynamic=dynamic)
    with pytest.raises(ix.Error, match=r"where y_rows != 1, .* at test_torch_models.py:\d+"):
        program(one, one, many)
    with pytest.raises(ix.Error, match="squeeze would drop axis 0"):
        program(many, many, one)


def test_an_empty_cache_and_a_size_that_follows_from_others_keep_their_answers():
    def model(past_key_values, x, mask):
        scale = 2 if mask.shape[0] > 2 else 3
        return torch.cat([past_key_values, x]) * mask * (scale if past_key_values.shape[0] > 0 else 4)

    dynamic = {0: {0: "past"}, 1: {0: "new"}, 2: {0: "total"}}
    program = check(
        model, random(2), random(3), random(5), others=[(random(1), random(2), random(3))], dynamic=dynamic
    )
    for past, new, words in [(0, 3, "past > 0"), (1, 1, "> 2")]:
        with pytest.raises(ix.Error, match=words):
            program(random(past), random(new), random(past + new))


def refusal(capfd, model, *examples, **options):
    with pytest.raises(ix.Error) as caught:
        ix.compile(model, *examples, **options)
    assert capfd.readouterr() == ("", "")
    return str(caught.value)


def test_control_flow_on_a_value_is_refused_at_its_line(capfd):
    def model(x):
        return x if x.sum() > 0 else -x

    message = refusal(capfd, model, random(2), dynamic={"x": {0: "n"}})
    assert "return x if x.sum() > 0 else -x" in message
    assert "torch.cond" in message


def test_all_unsupported_ops_are_listed(capfd):
    def model(x):
        return torch.linalg.eigvalsh(x) + torch.linalg.eigvalsh(x + 1) + x.igamma(x) + x.unique().sum()

    message = refusal(capfd, model, random(2, 2))
    assert "3 kinds of op are not supported" in message
    assert "(2 uses, first at" in message
    assert "aten.igamma" in message


def test_other_refusals(capfd):
    assert "model.eval()" in refusal(capfd, Tied(), IDS)
    assert "model.eval()" in refusal(capfd, nn.BatchNorm1d(3), random(2, 3))
    assert "input is float32[2, 3]" in refusal(capfd, nn.Linear(4, 4), random(2, 3))
    assert "axis 1 of input cannot be dynamic" in refusal(
        capfd, nn.Linear(4, 4), random(2, 4), dynamic={0: {1: "n"}}
    )
    assert "len(x) * 2" in refusal(capfd, lambda x: torch.ones(len(x) * 2), random(2), dynamic={0: {0: "n"}})
    assert "is a class" in refusal(capfd, nn.ReLU, random(2))
    assert "torch.autograd.grad" in refusal(capfd, torch.func.grad(torch.sum), random(2))
    assert "changes its argument x in place" in refusal(capfd, lambda x: torch.relu_(x), random(2))
    assert "returns no tensor" in refusal(capfd, lambda x: torch.numel(x), random(2))

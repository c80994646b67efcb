"""Each test exports many ops at once, since exporting is slow. A failure names the key of the op."""

import math

import pytest

torch = pytest.importorskip("torch")

from torch.nn import functional  # noqa: E402

from irexplorer.frontends.torch import decomposing, table, writes  # noqa: E402
from support.pytorch import check, random  # noqa: E402

aten = torch.ops.aten
EDGES = torch.tensor([0.0, -0.0, 0.5, -1.5, 2.5, 7.0, math.inf, -math.inf, math.nan])


def test_every_core_op_has_a_translation_or_a_decomposition():
    names = [
        name[6:].partition(".") for name in torch._C._dispatch_get_all_op_names() if name[:6] == "aten::"
    ]
    ops = [getattr(getattr(aten, name), overload or "default") for name, _, overload in names]
    core = [writes.without_writing(op) for op in ops if torch.Tag.core in op.tags]
    assert len(core) > 180
    assert [op for op in core if not (table.find(op) or decomposing.find(op))] == []


def test_functions_at_their_edges():
    unary = "abs sign neg floor ceil round trunc sqrt rsqrt reciprocal exp expm1 log log1p log2 log10 sigmoid"
    unary += " sin cos tan tanh asin acos atan sinh cosh asinh acosh atanh erf"
    unary += " isnan isinf signbit relu logical_not"

    def model(x, y):
        return {name: getattr(torch, name)(x) for name in unary.split()} | {
            "remainder": x % y,
            "fmod": x.fmod(y),
            "floor_divide": x // y,
            "truncated": x.div(y, rounding_mode="trunc"),
            "powers": [x**exponent for exponent in (2, 3, 0.5, -1, 1.5)],
            "maximum": torch.maximum(x, y),
            "clamp": x.clamp(-1, 2),
            "decomposed": torch.nan_to_num(torch.lerp(x, y, 0.25)),
        }

    check(model, EDGES, torch.tensor([[0.1], [-2.0], [0.0]]))


def test_promotion():
    def model(small, whole, half, flags, scalar):
        return {
            "wraps": small + 200,
            "widens": small * whole,
            "divides": whole / 2,
            "floors": [whole // -2, whole % -3, whole.div(2, rounding_mode="trunc")],
            "weak": [half * 2.5, half + scalar, whole * 0.5, whole + scalar],
            "compares": [whole > 0.5, small == whole, half < scalar, flags >= whole],
            "logic": [flags + flags, flags * whole, ~flags, whole & 6, whole >> 1, whole.logical_and(half)],
            "sums": [flags.sum(), small.cumsum(0), half.mean(), small.any()],
            "where": torch.where(flags, whole, 0.5),
            "bits": half.view(torch.int16),
        }

    whole = torch.tensor([-7, 0, 5, 100], dtype=torch.int32)
    check(model, whole.byte(), whole, random(4, dtype=torch.bfloat16), whole > 0, torch.tensor(0.25).double())


def test_shapes_and_indices():
    def model(x, rows, places):
        written = x.clone()
        written[1, ::2] = 3
        written[written > 1] = -1
        return {
            "views": [x.permute(2, 0, 1).flatten(1), x[:, -2:, None, 1::2], x[-1].t(), x[:, 9:]],
            "parts": [x.split(3, -1), x.chunk(2, 1), x.unbind(0)],
            "joined": [torch.cat([x, x.flip(1), x.new_zeros(0)], 1), torch.stack([x, x.roll(1, 2)], -1)],
            "padded": [
                functional.pad(x, (2, 1), mode) for mode in ("constant", "reflect", "replicate", "circular")
            ],
            "strided": [
                x.transpose(0, 2).as_strided((2, 3), (5, 2), 1),
                x.unfold(2, 3, 1),
                x.diagonal(1, 1, 2),
            ],
            "indexed": [x[rows - 2], x[rows, :, rows], x.index_select(1, rows), x.gather(2, places)],
            "scattered": [
                x.scatter(2, places, 9.0),
                x.scatter_add(2, places, x),
                x.index_put([rows], x[0], True),
            ],
            "reduced": [
                x.scatter_reduce(2, places, x, name, include_self=False) for name in ("mean", "amax")
            ],
            "masked": [x[x > 0], x.nonzero(), x.masked_scatter(x > 0, x), x.triu(1)],
            "bags": [
                functional.embedding_bag(rows, x[0], rows.sort()[0], mode=mode) for mode in ("mean", "max")
            ],
            "made": [torch.arange(1, 2, 0.25), torch.full_like(rows, 2.7), functional.one_hot(rows, 3)],
            "counted": x.histc(4, -1, 1),
            "written": written,
        }

    check(model, random(2, 3, 4), torch.tensor([1, 0, 1]), torch.tensor([[[3, 0, 3], [1, 2, 1]]]))


def test_reductions_and_products():
    def model(x, w):
        whole = w.repeat(2, 2).round().bfloat16()
        return {
            "sums": [x.sum((0, -1), keepdim=True), x.prod(1), x.amax(()), x.var(1), x.std(), x.norm(dim=1)],
            "places": [x.argmin(), tuple(x.max(1)), tuple(x.cummax(2)), tuple(x.median(2))],
            "orders": [tuple(x.sort(1, descending=True)), tuple(x.topk(2, largest=False))],
            "products": [x @ w, functional.linear(x, w, w[0]), torch.einsum("bij,bkj->ik", x, x)],
            "grouped": torch._grouped_mm(whole, torch.stack([whole, -whole]), torch.tensor([3, 8]).int()),
            "ignores": torch.addmm(w * math.nan, w, w, beta=0, alpha=2),
            "distances": [torch.cdist(x, x, 1), functional.pdist(w)],
            "spectra": [torch.fft.rfft2(x), torch.fft.irfft(torch.fft.fft(x, dim=1), norm="ortho")],
            "attention": functional.scaled_dot_product_attention(x, x, x, is_causal=True),
            "softmax": [x.softmax(1), x.log_softmax(-1), x.logsumexp(0)],
            "norms": [functional.layer_norm(x, (4,), w[0], w[1]), functional.group_norm(x, 3)],
        }

    check(model, random(2, 3, 4), random(4, 4))


def test_windows():
    def model(x, kernel):
        modes = ("nearest", "nearest-exact", "bilinear", "bicubic", "area")
        return {
            "plain": functional.conv2d(x, kernel, kernel[:, 0, 0, 0], 2, (1, 0), groups=2),
            "same": functional.conv2d(x[0], kernel, padding="same", dilation=2, groups=2),
            "transposed": functional.conv_transpose2d(x, kernel, None, 2, 1, 1),
            "maximum": functional.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True),
            "average": functional.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
            "adaptive": [functional.adaptive_avg_pool2d(x, (3, 4)), functional.adaptive_max_pool1d(x[0], 4)],
            "resized": [functional.interpolate(x, scale_factor=1.7, mode=mode) for mode in modes],
            "sampled": functional.grid_sample(x, x[..., :2], align_corners=False),
            "folded": functional.fold(functional.unfold(x, 2), (6, 7), 2),
        }

    check(model, random(1, 4, 6, 7), random(4, 2, 3, 3))


def test_random_numbers_are_new_at_each_call_and_for_each_op():
    import numpy as np

    import irexplorer as ix

    def model(x):
        return torch.rand_like(x), torch.rand_like(x), torch.randn_like(x), torch.randperm(50)

    program = ix.compile(model, x := torch.zeros(4000), target="interpreter")
    first, second, normal, order = map(np.asarray, program(x))
    assert 0 <= first.min() < 0.01 and 0.99 < first.max() < 1  # noqa: PT018
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.1
    assert (normal.mean(), normal.std()) == pytest.approx((0, 1), abs=0.1)
    assert sorted(order) == list(range(50))
    assert not np.array_equal(first, program(x)[0])

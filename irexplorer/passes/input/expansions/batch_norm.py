"""Batch normalisation and its gradient."""

from irexplorer.dialects import stablehlo
from irexplorer.ir import Builder
from irexplorer.passes.input.expansions.tensors import Tensor, expansion, tensors


class _Features:
    """Goes between the data and tensors that have one number for each feature."""

    def __init__(self, op: stablehlo.BatchNorm, data: Tensor) -> None:
        self.op, self.data = op, data
        self.others = stablehlo.other_axes(data.rank, [op.feature_index])

    def spread(self, numbers: Tensor) -> Tensor:
        return numbers.broadcast(self.data.sizes, [self.op.feature_index])

    def sum(self, x: Tensor) -> Tensor:
        return x.sum(self.others)

    def average(self, total: Tensor) -> Tensor:
        count = total.constant(1)
        for axis in self.others:
            count = count * total.index(self.data.size(axis)).convert(total.type.element)
        return total / count

    def deviation(self, variance: Tensor) -> Tensor:
        return (variance + self.op.epsilon.value).apply(stablehlo.Sqrt)

    def normalised(self, centred: Tensor, variance: Tensor, scale: Tensor, offset: Tensor) -> Tensor:
        return centred * self.spread(scale / self.deviation(variance)) + self.spread(offset)


@expansion
def expand_batch_norm_inference(op: stablehlo.BatchNormInference, build: Builder) -> Tensor:
    """Element-wise ops. The root and the division are done once for each feature, not for each element."""
    x, scale, offset, mean, variance = map(Tensor.widened, tensors(op, build))
    features = _Features(op, x)
    return features.normalised(x - features.spread(mean), variance, scale, offset)


@expansion
def expand_batch_norm_training(op: stablehlo.BatchNormTraining, build: Builder) -> list[Tensor]:
    """Sum for the mean, and then sum the squared distances from it, which cancels no digits."""
    x, scale, offset = map(Tensor.widened, tensors(op, build))
    features = _Features(op, x)
    mean = features.average(features.sum(x))
    centred = x - features.spread(mean)
    variance = features.average(features.sum(centred * centred))
    return [features.normalised(centred, variance, scale, offset), mean, variance]


@expansion
def expand_batch_norm_grad(op: stablehlo.BatchNormGrad, build: Builder) -> list[Tensor]:
    """Each element also moves the mean and the variance, which takes two averages off its gradient."""
    x, scale, mean, variance, gradient = map(Tensor.widened, tensors(op, build))
    features = _Features(op, x)
    deviation = features.deviation(variance)
    normal = (x - features.spread(mean)) / features.spread(deviation)
    of_scale, of_offset = features.sum(gradient * normal), features.sum(gradient)
    by_mean, by_variance = (features.spread(features.average(each)) for each in (of_offset, of_scale))
    return [
        (gradient - by_mean - normal * by_variance) * features.spread(scale / deviation),
        of_scale,
        of_offset,
    ]

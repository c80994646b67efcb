"""The Fourier transform."""

import numpy as np

from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import FftKind
from irexplorer.interpreter import Frame, meaning
from irexplorer.interpreter.stablehlo.operands import Array, as_results, operands_of

_NUMPY_NAMES = {FftKind.FFT: "fftn", FftKind.IFFT: "ifftn", FftKind.RFFT: "rfftn", FftKind.IRFFT: "irfftn"}


@meaning
def fft(op: stablehlo.Fft, frame: Frame) -> list[Array]:
    (x,), count = operands_of(op, frame), len(op.lengths)
    if not x.size:
        return as_results(op, [np.zeros(x.shape[:-count] + op.result_sizes)])
    transform = getattr(np.fft, _NUMPY_NAMES[op.kind])
    wide = x.astype(np.promote_types(x.dtype, np.float64))
    return as_results(op, [transform(wide, op.lengths, range(-count, 0))])

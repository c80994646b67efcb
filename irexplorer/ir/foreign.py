"""What to tell someone whose text is in a dialect, or a language, next to the ones that we read."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from irexplorer.errors import did_you_mean


class Advice(NamedTuple):
    cause: str | None
    remedy: str | None = None


FROM_JAX = "from JAX, take jax.jit(f).lower(*args).as_text()"
DESERIALIZE = "turn it into StableHLO text with stablehlo-translate --deserialize"

_BY_PREFIX = {
    "mhlo": Advice(
        "this is MHLO, the dialect that StableHLO has replaced",
        f"convert it with mlir-hlo-opt --hlo-legalize-to-stablehlo, or export it again: {FROM_JAX}",
    ),
    "vhlo": Advice("this is VHLO, the form in which a StableHLO portable artifact is stored", DESERIALIZE),
    "torch": Advice(
        "this is torch-mlir's own dialect, which has not been lowered",
        'export it with output_type="stablehlo" or "linalg-on-tensors"',
    ),
    "tf": Advice("this is TensorFlow's dialect, which has not been lowered", "export it as StableHLO"),
    "tosa": Advice("irexplorer does not read TOSA", "lower it to linalg first"),
}
_BY_NAME = {
    "HloModule": Advice("this is XLA's HLO text, not MLIR", f"{FROM_JAX}, without compile()"),
    "func": Advice("MLIR has called this op func.func since 2022", "write func.func"),
}


_BY_TYPE = {
    r"f[468]E\w+|tf32|f80|f128": Advice(
        "the only floats are f16, bf16, f32 and f64",
        "use one of those; stablehlo.reduce_precision rounds them to fewer bits",
    ),
    r"!quant\.\w+": Advice(
        "quantised types are not supported",
        "write them out as integers with stablehlo-opt --stablehlo-legalize-quant-to-math",
    ),
}


def advice_on_type(name: str) -> Advice | None:
    """For a type that MLIR has and we lack."""
    return next((advice for pattern, advice in _BY_TYPE.items() if re.fullmatch(pattern, name)), None)


def advice_on(op_name: str, known: Sequence[str]) -> Advice:
    """For an op that we lack. `known` are the ops of the dialects that it might have been in."""
    if known:
        return _BY_NAME.get(op_name) or Advice(None, did_you_mean(op_name, known))
    prefix = op_name.partition(".")[0]
    return _BY_PREFIX.get(prefix) or Advice(f"irexplorer has no dialect '{prefix}'")

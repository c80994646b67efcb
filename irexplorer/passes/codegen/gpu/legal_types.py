"""Refuse a kernel that computes with a type which its GPU lacks, and which no later step can emulate."""

from irexplorer.dialects import func
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.ir import Op, element_type, f64
from irexplorer.passes.codegen.gpu.shared_memory import target_of
from irexplorer.rewrite import op_pass


@op_pass("irexplorer-gpu-verify-float64", func.Func)
def verify_float64(function: func.Func) -> None:
    """Refuse f64 on a GPU that lacks it. Computing in f32 instead would lose digits unseen."""
    if target_of(function).float64 or not (users := list(filter(_has_f64, function.walk()))):
        return
    # Arithmetic is what the user wrote; a load or a constant only serves it.
    raise next((op for op in users if isinstance(op, ScalarOp)), users[-1]).error(
        "this GPU cannot compute with f64",
        cause="its driver lacks the Vulkan feature shaderFloat64",
        remedy='use f32 (in NumPy, `x.astype(np.float32)`), or compile with target="cpu"',
    )


def _has_f64(op: Op) -> bool:
    return any(element_type(value.type) is f64 for value in (*op.operands, *op.results))

"""The steps that leave a kernel with only the types that its GPU has."""

from irexplorer.dialects import func
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.ir import Op, element_type, f64
from irexplorer.passes.codegen.gpu.half_floats import convert_half_floats
from irexplorer.passes.codegen.gpu.narrow_indices import narrow_indices
from irexplorer.passes.codegen.gpu.narrow_integers import emulate_narrow_integers
from irexplorer.passes.codegen.gpu.shared_memory import target_of
from irexplorer.passes.codegen.gpu.wide_integers import emulate_wide_integers
from irexplorer.rewrite import Step, op_pass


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


STEPS = [
    Step(verify_float64, why="first, as no later step can make up for it"),
    Step(convert_half_floats, why="all arithmetic is in f32 by now, so only the conversions are left"),
    Step(narrow_indices, why="ahead of the steps for integers, since it may move arithmetic into i64"),
    Step(emulate_narrow_integers, why="after every step that builds integer arithmetic"),
    Step(emulate_wide_integers, why="last, since i32 is all that it leaves"),
]

"""Turn a product that is only added to something into a fused multiply-add.

    %p = %a * %b        ==>    %s = math.fma %a, %b, %c
    %s = %c + %p

It is one instruction instead of two, and a processor's peak speed counts on it. The product is no longer
rounded, so the last bit of the sum may change, for the better. LLVM is not allowed to do this unseen.
"""

from irexplorer.dialects import arith, func, math
from irexplorer.ir import Builder
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rule


@op_pass("math-uplift-to-fma", func.Func)
def fuse_multiply_adds(function: func.Func) -> None:
    apply_rules(function, [fuse_multiply_add])


@rule
def fuse_multiply_add(op: arith.AddF, build: Builder) -> Outcome:
    """Multiply and add in one instruction, which rounds once instead of twice."""
    for product, addend in ((op.rhs, op.lhs), (op.lhs, op.rhs)):
        if isinstance(product.owner, arith.MulF) and len(product.users) == 1 and product is not addend:
            return build(math.Fma(product.owner.lhs, product.owner.rhs, addend))
    return Declined("neither operand is a product that only this sum uses")

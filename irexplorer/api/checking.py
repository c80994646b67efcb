"""Run the tests of a module: its public functions without arguments, and the `check` ops that they reach.

    func @test() {                         func @test() -> tensor<4xf32> {
      check.expect_eq_const(%x, ...)  ==>    return %x

The program hands its values to the host, where NumPy compares them. So the compiler under test is not its
own judge, and one expectation that fails hides no other. An expectation in a loop or a branch has no one
value to return: it compares on the device, and keeps the first values that fail in globals for the host.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeGuard

from irexplorer.api.building import build as build_program
from irexplorer.api.options import Options
from irexplorer.api.program import Program
from irexplorer.dialects import arith, check, func, scf, util
from irexplorer.dialects.interfaces import CallLike, FunctionLike
from irexplorer.errors import Error
from irexplorer.interpreter.check import disappointment
from irexplorer.ir import (
    Block,
    Builder,
    Diagnostic,
    FunctionType,
    Module,
    Value,
    i1,
    symbols_in,
    unique_name,
)
from irexplorer.passes.common import inline
from irexplorer.passes.input.lower_tests import holds


@dataclass
class _Test:
    """A function to call, and the expectations whose operands it returns after its own results."""

    name: str
    own_results: int
    expectations: list[check.Expectation] = field(default_factory=list)


@dataclass
class _Witness:
    """A function that tells whether an expectation has failed since it was last asked, and on what."""

    name: str
    expectation: check.Expectation


def run_tests(module: Module, options: Options) -> Iterator[tuple[str, list[Error]]]:
    """Compile a module once, in place, and give the name and the failures of each test in turn."""
    inline(module)
    called = {call.callee.leaf for call in module.walk(CallLike)}
    tests = [_return_operands(op, op.sym_name in called) for op in module.children() if _is_test(op)]
    if not tests:
        raise Error("there is nothing to check", cause="a test is a public function without arguments")
    witnesses = [_keep_first_failure(op, module) for op in module.walk(check.Expectation)]
    program = build_program(module, options)
    for test in tests:
        yield test.name, [*_run(test, program), *_question(witnesses, test, program)]


def _is_test(op: object) -> TypeGuard[FunctionLike]:
    return isinstance(op, FunctionLike) and op.is_public and bool(op.body.blocks) and not op.arguments


def _return_operands(function: FunctionLike, is_called: bool) -> _Test:
    """Make a test return what it compares in the blocks that run exactly once: the first and the last."""
    test = _Test(function.sym_name, len(function.function_type.results))
    if is_called or len(function.returns) != 1:
        return test
    (leave,) = function.returns
    once = function.body.entry, leave.block
    test.expectations = [
        op for op in function.children() if isinstance(op, check.Expectation) and op.block in once
    ]
    compared = [value for op in test.expectations for value in op.operands]
    leave.values = [*leave.values, *compared]
    function.function_type = FunctionType((), tuple(value.type for value in leave.values))
    function.res_attrs = None
    for op in test.expectations:
        op.erase()
    return test


def _keep_first_failure(op: check.Expectation, module: Module) -> _Witness:
    top, build = Builder.at_start(module.body.entry, op), Builder.before(op)
    failed, *kept = (
        top.add(util.Global(unique_name("failure", symbols_in(module)), "private", type_, None, True))
        for type_ in (i1, *(value.type for value in op.operands))
    )
    is_settled = build(arith.OrI(holds(build, op), build(util.GlobalLoad.of(failed))))
    nothing, keep = build.inside(Block()), build.inside(Block())
    for value, variable in zip([arith.constant(keep, True, i1), *op.operands], [failed, *kept], strict=True):
        keep.add(util.GlobalStore(value, variable.reference))
    for branch in (nothing, keep):
        branch.add(scf.Yield([]))
    build.add(scf.If(is_settled, nothing.block, keep.block, []))
    op.erase()

    tell = build.inside(Block())
    values: list[Value] = [tell(util.GlobalLoad.of(variable)) for variable in (failed, *kept)]
    tell.add(util.GlobalStore(arith.constant(tell, False, i1), failed.reference))
    tell.add(func.Return(values))
    name, signature = (
        unique_name("witness", symbols_in(module)),
        FunctionType((), tuple(v.type for v in values)),
    )
    Builder(module.body.entry, origin=op).add(func.Func(name, "public", signature, tell.block))
    return _Witness(name, op)


def _run(test: _Test, program: Program) -> Iterator[Error]:
    try:
        values = iter(_call(program, test.name)[test.own_results :])
    except Error as error:
        error.message = f"in @{test.name}, {error.message}"
        yield error
        return
    for op in test.expectations:
        if fault := disappointment(op, *(next(values) for _ in op.schema.operands)):
            yield _failure(op, test, fault)


def _question(witnesses: Sequence[_Witness], test: _Test, program: Program) -> Iterator[Error]:
    for witness in witnesses:
        failed, *values = _call(program, witness.name)
        if failed:
            op = witness.expectation
            yield _failure(
                op, test, disappointment(op, *values) or "the device finds that this does not hold"
            )


def _call(program: Program, name: str) -> tuple[object, ...]:
    returned = program[name]()
    return () if returned is None else returned if isinstance(returned, tuple) else (returned,)


def _failure(op: check.Expectation, test: _Test, fault: str) -> Error:
    return Diagnostic(op.location, f"in @{test.name}, {fault}")

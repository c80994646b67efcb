"""Turns an `ExportedProgram` into a module: its inputs, its weights, its assumptions and its results."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind

from irexplorer import ir
from irexplorer.errors import Error
from irexplorer.frontends import sizes
from irexplorer.frontends.importing import Input, Spec, set_convention
from irexplorer.frontends.origins import Frame
from irexplorer.frontends.sizes import LONGEST_AXIS, Size
from irexplorer.frontends.torch import caches, failures, randomness, small_sizes, writes
from irexplorer.frontends.torch.buffers import Buffer
from irexplorer.frontends.torch.building import AtenBuilder, as_numpy
from irexplorer.frontends.torch.exporting import SMALLEST_EXAMPLE, Axis, Exported
from irexplorer.frontends.torch.symbols import SYMBOLIC, expression_of
from irexplorer.frontends.torch.table import Unsupported
from irexplorer.frontends.torch.walking import Walker, shown_path
from irexplorer.ir import Value


def import_program(exported: Exported) -> ir.Module:
    build = AtenBuilder()
    walker, program = Walker(build), exported.program
    if exported.is_training:
        _refuse_training(walker, program)
    if _has_vmap(walker, program) or writes.are_seen_elsewhere(program.graph_module):
        with failures.explained(None, exported.call):
            program = program.run_decompositions({})
    signature = program.graph_signature
    nodes = dict(zip(program.graph.find_nodes(op="placeholder"), signature.input_specs, strict=True))
    given = [node for node, spec in nodes.items() if spec.kind is InputKind.USER_INPUT]
    traced = [node for node in given if isinstance(node.meta["val"], (torch.Tensor, *SYMBOLIC))]
    inputs = dict(zip(traced, exported.call.inputs, strict=True))
    _check_still_dynamic(walker, inputs, exported.fixed_at)
    arguments = _arguments(build, program, inputs)
    build.seed = randomness.draw_seed(build) if randomness.is_used_by(program.graph_module) else None
    buffers = {
        spec.target: Buffer(build, shown_path(spec.target), _weight(program, spec.target))
        for spec in signature.output_specs
        if spec.kind in (OutputKind.BUFFER_MUTATION, OutputKind.PARAMETER_MUTATION)
    }

    def input_for(node: Any, spec: Any) -> object:
        if spec.kind is InputKind.USER_INPUT:
            return arguments.get(node, node.meta["val"])
        if spec.kind is InputKind.TOKEN:
            return None
        if spec.target in buffers:
            return partial(buffers[spec.target].read)
        return partial(lambda: build.parameter(shown_path(spec.target), _weight(program, spec.target)))

    if exported.questions:
        small_sizes.check_answers(build, exported.questions)
    _check_assumptions(build, traced, checked := set[Any]())
    outputs = walker.walk(program.graph_module, [input_for(node, spec) for node, spec in nodes.items()])
    # Decomposing an op may have asked more about the sizes.
    _check_still_dynamic(walker, inputs, exported.fixed_at)
    _check_assumptions(build, traced, checked)
    results = []
    for spec, node, output in zip(
        signature.output_specs, program.graph.output_node().args[0], outputs, strict=True
    ):
        if spec.kind is OutputKind.USER_INPUT_MUTATION:
            path = next(each.path for source, each in inputs.items() if source.name == spec.target)
            raise _changes_argument(walker.locate(node), path)
        if spec.target in buffers:
            buffers[spec.target].write(output)
        elif spec.kind is OutputKind.USER_OUTPUT and isinstance(node, torch.fx.Node):
            results.append(output if isinstance(output, Value) else build.size_value(output))
    module = build.finish(results)
    set_convention(module, exported.call.convention(exported.results))
    return module


def _has_vmap(walker: Walker, program: Any) -> bool:
    """PyTorch can take that one out of a graph. It exports the other transforms of `torch.func` wrongly."""
    graphs = (each.graph for each in program.graph_module.modules() if isinstance(each, torch.fx.GraphModule))
    nodes = [node for graph in graphs for node in graph.nodes]
    marks = [
        node for node in nodes if getattr(node.target, "__module__", "") == "torch._functorch.predispatch"
    ]
    for node in marks:
        if "grad" in node.name or "jvp" in node.name:
            raise ir.Diagnostic(
                walker.locate(node),
                "the derivatives of torch.func cannot be exported",
                remedy="call torch.autograd.grad under torch.enable_grad(), "
                'or use torch.compile(model, backend="irexplorer")',
            )
    return bool(marks)


def _weight(program: Any, name: str) -> Any:
    """Buffers that are not persistent lie among the constants."""
    return as_numpy(program.state_dict[name] if name in program.state_dict else program.constants[name])


def _arguments(build: AtenBuilder, program: Any, inputs: dict[Any, Input]) -> dict[Any, Value | Size]:
    """Give each symbol the user's name for it, and the bounds that PyTorch has found."""
    for node, input_ in inputs.items():
        for axis, size in enumerate(getattr(node.meta["val"], "shape", ())):
            symbol = expression_of(size)
            if build.symbols.is_new(size):
                name = input_.dynamic.get(axis, str(symbol))
                may_be_empty = caches.may_be_empty(input_.path)
                build.symbols.bound[symbol] = _symbol(build, name, program, symbol, may_be_empty)
    for symbol in {each for expression in program.range_constraints for each in expression.free_symbols}:
        if symbol not in build.symbols.bound and _is_part_of_a_size(symbol, inputs):
            build.symbols.bound[symbol] = _symbol(build, str(symbol), program, symbol, False)
    return {node: build.input(each.name, node.meta["val"]) for node, each in inputs.items()}


def _is_part_of_a_size(symbol: Any, inputs: dict[Any, Input]) -> bool:
    found = (expression_of(size) for node in inputs for size in getattr(node.meta["val"], "shape", ()))
    return any(symbol in each.free_symbols for each in found if each is not None)


def _symbol(build: AtenBuilder, name: str, program: Any, symbol: Any, may_be_empty: bool) -> Size:
    """PyTorch assumes that a size is 2 or more, but lets its programs take less, and so do we."""
    bounds = program.range_constraints.get(symbol)
    lower, upper = (bounds.lower, bounds.upper) if bounds else (0, LONGEST_AXIS)
    least = int(lower) if lower > SMALLEST_EXAMPLE else int(not may_be_empty)
    return sizes.symbol(name, least, int(upper) if upper < LONGEST_AXIS else None)


def _check_assumptions(build: AtenBuilder, inputs: Sequence[Any], checked: set[Any]) -> None:
    """If the model has asked about a dynamic size, the program is right only for the same answer."""
    mode = torch._guards.detect_fake_mode([node.meta["val"] for node in inputs])
    for guard in mode.shape_env.guards if mode and mode.shape_env else ():
        if guard.expr in checked:
            continue
        checked.add(guard.expr)
        condition = guard.expr if build.symbols.knows(guard.expr) else mode.shape_env.simplify(guard.expr)
        if condition.free_symbols and build.symbols.knows(condition) and not _is_about_one(condition):
            wanted = build.symbols.spelled(condition)
            message = f"the model was traced for sizes where {wanted}, which these are not"
            with contextlib.suppress(Unsupported):
                build.require(build.symbols.scalar(condition), message)


def _is_about_one(condition: Any) -> bool:
    """PyTorch's own ops ask whether sizes differ, mostly from 1, only to choose strides.

    If the model itself has asked, `small_sizes.py` sees to that.
    """
    return getattr(condition, "rel_op", None) == "!=" and any(side in (0, 1) for side in condition.args)


def _refuse_training(walker: Walker, program: Any) -> None:
    for node in program.graph.nodes:
        if writes.updates_statistics(node) or randomness.is_active_dropout(node):
            raise ir.Diagnostic(
                walker.locate(node),
                "the model is in training mode",
                cause="this layer would drop values at random, or learn from each batch",
                remedy='call model.eval() first; to train, use torch.compile(model, backend="irexplorer")',
            )


def _changes_argument(at: ir.Location, path: str) -> Error:
    return ir.Diagnostic(
        at,
        f"the model changes its argument {path} in place",
        cause="a compiled program never writes to its arguments",
        remedy='work on a .clone() and return that, or use torch.compile(model, backend="irexplorer")',
    )


def _check_still_dynamic(
    walker: Walker, inputs: dict[Any, Input], fixed_at: Mapping[Axis, Sequence[Frame]]
) -> None:
    for node, input_ in inputs.items():
        for axis in input_.dynamic:
            if (size := expression_of(node.meta["val"].shape[axis])) is None or size.is_Integer:
                raise _fixed_by_model(walker, node, input_, axis, fixed_at.get((input_.path, axis), ()))


def _fixed_by_model(walker: Walker, node: Any, input_: Input, axis: int, frames: Sequence[Frame]) -> Error:
    size, message = node.meta["val"].shape[axis], f"axis {axis} of {input_.path} cannot be dynamic"
    if isinstance(input_.example, Spec):
        return Error(
            message,
            cause=f"the program was exported for the size {int(size)}",
            remedy="name it in the dynamic_shapes of torch.export.export, or pass the model itself",
        )
    return ir.Diagnostic(
        walker.origins.locate((), frames) if frames else walker.locate(next(iter(node.users), node)),
        message,
        cause=f"as it was traced, the model works only for the size {int(size)}: "
        "it meets a fixed size, or Python uses it as a plain number, as in len(x) or a loop over it",
        remedy="leave it out of dynamic=, or declare the sizes that it must equal dynamic too",
    )

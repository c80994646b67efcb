"""Write a kernel's default schedule down as a script.

There is no second copy of the policy here: the default passes run on a copy of the kernel, and each primitive
that they call becomes a transform. The script is then run too. Should it not give the very same code, we fall
back on one that only attaches each op's `lowering_config`, and leaves the work to those passes.
"""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Final

from irexplorer.dialects import func, gpu, hal, linalg, transform
from irexplorer.errors import Error
from irexplorer.ir import Module, SymbolRef, format_ir, parse, unique_name, verify
from irexplorer.ir.attributes import format_attribute
from irexplorer.ir.observer import observed_by
from irexplorer.passes import codegen
from irexplorer.passes.codegen.tiles.primitives import listening
from irexplorer.passes.transform.recording import Action, Recorder
from irexplorer.passes.transform.running import alone, generate_code, kernels_in

PREAMBLE: Final = "!op = !transform.any_op\n"


def default_scripts(module: Module, wanted: Sequence[func.Func]) -> str:
    """One sequence for each of these kernels of a module that is ready for its schedules."""
    names = {}
    for kernel, candidates in kernels_in(module):
        executable = kernel.enclosing(hal.Executable)
        names[kernel] = candidates[0 if executable and len(executable.variants) > 1 else 1]
    with observed_by(None):
        return "\n".join([PREAMBLE, *(_script_of(kernel, names[kernel]) for kernel in wanted)])


def _script_of(kernel: func.Func, name: str) -> str:
    module, copy = alone(kernel)
    recorder = Recorder(copy)
    for step in codegen.CONFIGURATION_STEPS:
        step.run(module)
    configs = [op.attributes.get("lowering_config") for op in copy.walk(linalg.Structured)]
    threads = next((op.attributes.get("workgroup_size") for op in module.walk(hal.ExecutableExport)), None)
    with listening(recorder):
        for recorder.step in codegen.TARGET_STEPS:
            recorder.step.run(module)
    with suppress(Error):
        text = _Writer(recorder, threads).transforms(name)
        if _code_from(text, kernel) == format_ir(module):
            return text
    return _Writer(recorder, threads).configurations(name, configs)


def _code_from(script: str, kernel: func.Func) -> str:
    library, (module, copy) = parse(PREAMBLE + script), alone(kernel)
    verify(library)
    generate_code(library.walk(transform.NamedSequence)[0], module, copy)
    return format_ir(module)


class _Writer:
    def __init__(self, recorder: Recorder, threads: Sequence[int] | None) -> None:
        self._recorder = recorder
        self._lines: list[str] = []
        self._taken = {"kernel"}
        self._handles: dict[str | None, str] = {}
        """For some labels, a handle to all the ops that have it now."""
        self._annotations: dict[str, str] = {}
        """The line that attaches each label. It is kept only if a later line asks for the label."""
        self._asked: set[str | None] = set()
        if threads:
            dims = f"workgroup_dims = {list(threads)}"
            self._lines.append(
                f"transform.iree.map_nested_forall_to_gpu_threads %kernel {dims} : (!op) -> ()"
            )
        if labels := recorder.first_labels:
            (ops,) = self._add(["ops"], "structured.match interface{LinalgOp} in %kernel")
            for label, handle in zip(labels, self._add(labels, f"split_handle {ops}"), strict=True):
                self._handles[label] = handle
            for label in labels:
                self._annotate(label)

    def transforms(self, name: str) -> str:
        step = None
        for action in self._recorder.actions:
            if any(action.made):
                if action.step is not step:
                    self._comment((step := action.step).pass_.description)
                self._write(action)
        if self._recorder.first_labels:
            self._comment("Turn each tile into operations on vectors.")
            (tiles,) = self._add(["tiles"], "structured.match interface{LinalgOp} in %kernel")
            self._lines.append(f"transform.structured.vectorize {tiles} : !op")
        return self._sequence(name)

    def configurations(self, name: str, configs: Sequence[Any]) -> str:
        self._comment("The passes of the phase executable-targets carry these out, one level each.")
        for label, config in zip(self._recorder.first_labels, configs, strict=False):
            if config is not None:
                param = self._name(f"{label}_config")
                kind, handle = "!transform.any_param", self._handles[label]
                self._lines.append(f"{param} = transform.param.constant {config} -> {kind}")
                self._lines.append(f'transform.annotate {handle} "lowering_config" = {param} : !op, {kind}')
        return self._sequence(name)

    def _sequence(self, name: str) -> str:
        unused = {line for label, line in self._annotations.items() if label not in self._asked}
        body = "\n".join([*(line for line in self._lines if line not in unused), "transform.yield"])
        head = f"transform.named_sequence {SymbolRef.to(name)}(%kernel: !op {{transform.readonly}})"
        return f"{head} {{\n{textwrap.indent(body, '  ')}\n}}\n"

    def _name(self, wanted: str) -> str:
        self._taken.add(name := unique_name(wanted, self._taken))
        return f"%{name}"

    def _add(self, results: Iterable[str], text: str) -> list[str]:
        """Write a transform of one handle, and give the names of its results."""
        names = [*map(self._name, results)]
        types = "!op" if len(names) == 1 else f"({', '.join(['!op'] * len(names))})"
        self._lines.append(f"{', '.join(names)} = transform.{text} : (!op) -> {types}")
        return names

    def _comment(self, docstring: str) -> None:
        self._lines += ["", *(f"// {line}" for line in textwrap.wrap(docstring.partition("\n\n")[0], 100))]

    def _annotate(self, label: str) -> None:
        self._annotations[label] = f'transform.annotate {self._handles[label]} "{label}" : !op'
        self._lines.append(self._annotations[label])

    def _target(self, action: Action) -> str:
        label = action.label
        if label is None:
            raise Error("no handle can name this op")
        if (handle := self._handles.pop(label, None)) is None:
            self._asked.add(label)
            (handle,) = self._add([label], f"structured.match attributes {{{label}}} in %kernel")
        if len(action.ops) == len(action.labelled):
            return handle
        parts = self._add([f"{label}_part"] * len(action.labelled), f"split_handle {handle}")
        chosen = [part for part, op in zip(parts, action.labelled, strict=True) if op in action.ops]
        if len(chosen) > 1:
            self._lines.append(
                f"{(some := self._name('some'))} = transform.merge_handles {', '.join(chosen)} : !op"
            )
            return some
        return chosen[0]

    def _write(self, action: Action) -> None:
        writers: dict[str, Callable[..., str]] = {
            "tile_parallel": self._tile_parallel,
            "tile_reduction": self._tile_reduction,
            "pack_input": self._pack,
            "promote_input": self._promote,
        }
        if action.primitive not in writers:
            raise Error("no transform stands for this primitive")
        heir = writers[action.primitive](action, self._target(action), **action.arguments)
        for label in (label for label, is_fused in action.fused.items() if is_fused):
            self._handles.pop(label, None)
        if len(action.ops) == len(action.labelled):
            self._handles[action.label] = heir

    def _producers(self, action: Action, *, all_by_default: bool) -> dict[str, Any]:
        fused = tuple(label for label, is_fused in action.fused.items() if is_fused)
        if not fused or (all_by_default and all(action.fused.values())):
            return {}
        self._asked.update(fused)
        return {"producers": fused}

    def _tile_parallel(self, action: Action, target: str, sizes: Sequence[int], **options: Any) -> str:
        options |= self._producers(action, all_by_default=True)
        mapping, results = None, [str(action.label), "loop"]
        if found := next((loop.mapping for made in action.made for loop in made if loop.mapping), None):
            kind = gpu.ThreadMapping if isinstance(found[0], gpu.ThreadMapping) else gpu.BlockMapping
            mapping = tuple(map(kind, reversed(range(sum(map(bool, sizes))))))
            results[1] = "threads" if kind is gpu.ThreadMapping else "workgroups"
        if any(action.fused.values()):
            options = {"mapping": mapping, **options}
            text = f"fuse {target} tile_sizes {list(sizes)} use_forall{_dictionary(options)}"
        else:
            mapped = f" (mapping = {format_attribute(mapping)})" if mapping else ""
            text = f"tile_using_forall {target} tile_sizes {list(sizes)}{mapped}{_dictionary(options)}"
        return self._add(results, f"structured.{text}")[0]

    def _tile_reduction(self, action: Action, target: str, sizes: Sequence[int], peel: bool, **_: Any) -> str:
        shared = [at for made in action.made for at, loop in made.items() if gpu.is_over_threads(loop)]
        if shared or (peel and max(sizes) > 1):
            options = self._producers(action, all_by_default=False) | {
                "across_threads": next(iter(shared), None)
            }
            text = f"tile_reduction_using_for {target} by tile_sizes = {list(sizes)}{_dictionary(options)}"
            return self._add(["start", str(action.label), "total", "steps"], f"structured.{text}")[1]
        kind = "fuse" if any(action.fused.values()) else "tile_using_for"
        options = self._producers(action, all_by_default=True)
        text = f"{kind} {target} tile_sizes {list(sizes)}{_dictionary(options)}"
        return self._add([str(action.label), *["steps"] * sum(map(bool, sizes))], f"structured.{text}")[0]

    def _pack(self, action: Action, target: str, position: int, loop: int, width: int, **_: Any) -> str:
        op = action.ops[0]
        assert isinstance(op, linalg.Structured)
        sizes = [width * (each == loop) for each in range(len(op.iterators))]
        text = f"structured.pack {target} packed_sizes = {sizes} {{inputs = [{position}]}}"
        (packed,) = self._add([str(action.label)], text)
        self._name_copies(action, f"{packed}[{position}]")
        return packed

    def _promote(self, action: Action, target: str, position: int) -> str:
        (promoted,) = self._add(
            [str(action.label)], f"structured.promote {target} <operands_to_promote = [{position}]>"
        )
        (part,) = self._add(["own_part"], f"get_producer_of_operand {promoted}[{position}]")
        self._name_copies(action, f"{part}[0]")
        return promoted

    def _name_copies(self, action: Action, operand: str) -> None:
        label = str(action.new_label)
        (self._handles[label],) = self._add([label], f"get_producer_of_operand {operand}")
        self._annotate(label)


def _dictionary(options: dict[str, Any]) -> str:
    entries = [
        name
        if value is True
        else f"{name} = {value if isinstance(value, int) else format_attribute(tuple(value))}"
        for name, value in options.items()
        if value or type(value) is int
    ]
    return f" {{{', '.join(entries)}}}" if entries else ""

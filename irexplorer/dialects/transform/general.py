"""Transforms of loops and of whole functions."""

from __future__ import annotations

from irexplorer.dialects.transform.base import Consuming, HandleType, Reading, transform, with_properties
from irexplorer.dialects.transform.structured import Numbers, Replacing
from irexplorer.ir import Attr, Body, Dictionary, Flag, NoTerminator, Op, Result, Results, attribute


@transform.op("loop.unroll")
class Unroll(Consuming):
    """Repeat a loop's body, so that the loop counts and branches less often."""

    factor: Attr[int]
    syntax = "$target{? factor = $factor?} : type($target)"

    def verify(self) -> None:
        super().verify()
        if self.factor < 1:
            raise self.error("the factor must be at least 1")


@transform.op("loop.peel")
class Peel(Consuming):
    """Give a loop's last, short step a loop of its own, so that the other tiles have a static size."""

    main: Result[HandleType]
    remainder: Result[HandleType]
    syntax = "$target : functional-type"


@transform.op("loop.forall_to_for")
class ForallToFor(Consuming):
    """Turn a parallel loop into a nest of loops that run in order."""

    loops: Results[HandleType]
    syntax = "$target : functional-type"


@transform.op("loop.hoist_loop_invariant_subsets")
class HoistSubsets(Reading):
    """If each trip of a loop reads and writes the same elements, keep them in registers throughout."""

    syntax = "$target : type($target)"


@transform.op("structured.hoist_redundant_vector_transfers")
class HoistTransfers(Replacing):
    """Keep vectors in registers, in place of writing them and reading them back."""

    syntax = "$target : functional-type"


class Patterns(Op):
    """Names a set of rules for `transform.apply_patterns`."""

    syntax = ""


@transform.op("apply_patterns.canonicalization")
class CanonicalPatterns(Patterns):
    """The rules of `canonicalize`."""


@transform.op("apply_patterns.linalg.tiling_canonicalization")
class TilingPatterns(Patterns):
    """The rules that simplify the indices which tiling leaves."""


@transform.op("apply_patterns", traits=[NoTerminator])
class ApplyPatterns(Reading):
    """Rewrite the ops inside these with some sets of rules, until none fires."""

    patterns: Body
    apply_cse: Attr[Flag]
    syntax = "to $target $patterns flag($apply_cse) : type($target)"

    def verify(self) -> None:
        for op in self.children():
            if not isinstance(op, Patterns):
                raise op.error(f"{op.name} is not a set of patterns")


@transform.op("apply_cse")
class ApplyCse(Reading):
    """Compute only once what the ops inside these compute twice."""

    syntax = "to $target : type($target)"


@transform.op("apply_dce")
class ApplyDce(Reading):
    """Erase the ops inside these that nothing needs."""

    syntax = "to $target : type($target)"


@transform.op("apply_licm")
class ApplyLicm(Reading):
    """Move out of these loops, and the loops inside, whatever is the same on every trip."""

    syntax = "to $target : type($target)"


@transform.op("apply_registered_pass")
class ApplyPass(Replacing):
    """Run a pass, by its name, on these ops."""

    pass_name: Attr[str]
    options: Attr[Dictionary | None]
    syntax = "$pass_name{? with options = custom<dictionary>($options)?} to $target : functional-type"


@with_properties("bufferize_function_boundaries")
@transform.op("bufferization.one_shot_bufferize")
class OneShotBufferize(Replacing):
    """Give each tensor of these functions a place in memory. Any linalg op that is left becomes loops."""

    bufferize_function_boundaries: Attr[Flag]
    syntax = "{? layout{IdentityLayoutMap}?} $target <properties> : functional-type"


@with_properties("target_gpu")
@transform.op("iree.bufferize")
class IreeBufferize(Replacing):
    """Give each tensor of these functions a place in memory. Any linalg op that is left becomes loops."""

    target_gpu: Attr[Flag]
    syntax = " <properties> $target : functional-type"


@transform.op("iree.hoist_static_alloc")
class HoistStaticAlloc(Reading):
    """Allocate once, at the function's entry, each `memref.alloc` whose size has a constant limit."""

    syntax = "$target : functional-type"


@transform.op("iree.forall_to_workgroup")
class ForallToWorkgroup(Reading):
    """Make each iteration of a kernel's outermost parallel loop a workgroup."""

    syntax = "$target : functional-type"


@transform.op("iree.map_nested_forall_to_gpu_threads")
class MapToThreads(Reading):
    """Say how many threads a workgroup has. They take turns at the loops that are mapped to threads."""

    workgroup_dims: Attr[Numbers]
    subgroup_size: Attr[int] = attribute(32)
    syntax = "$target workgroup_dims = $workgroup_dims{? subgroup_size = $subgroup_size?} : functional-type"

"""Dispatch the variant that the device has loaded, since each has its own ordinals and workgroup counts.

Loading takes the first variant whose format the device supports and whose condition holds. It has failed if
there is none, so the last choice here needs no test.
"""

from collections.abc import Iterator, Sequence

from irexplorer.dialects import hal, scf, stream
from irexplorer.ir import Block, Builder, Op, SymbolRef, Symbols, Value
from irexplorer.passes.hal.load_executable import Variant, supports

Candidate = tuple[Variant, hal.ExecutableExport]


def choose_variant(
    site: stream.CmdDispatch, build: Builder, device: Value, symbols: Symbols
) -> Iterator[tuple[hal.ExecutableExport, Builder]]:
    """Branch on the variant. Gives each export that the site may run, with the place for its dispatch."""
    by_format = _candidates(site, symbols)
    places = _switch_on_format(build, device, list(by_format))
    for (*preferred, (_, last)), inside in zip(by_format.values(), places, strict=True):
        for variant, export in preferred:
            then, inside = _if(inside, supports(inside, device, variant))
            yield export, then
        yield last, inside


def _candidates(site: stream.CmdDispatch, symbols: Symbols) -> dict[str, list[Candidate]]:
    """For each of the site's formats, the variants that loading tries. They may be for another device."""
    found: dict[str, list[Candidate]] = {}
    for entry_point in site.entry_points:
        export = symbols.require(site, entry_point, hal.ExecutableExport, "compiled kernel")
        own, executable = export.enclosing(hal.ExecutableVariant), export.enclosing(hal.Executable)
        if own is None or executable is None:
            raise site.error(
                f"{entry_point} has no target yet", remedy="run iree-hal-materialize-interfaces first"
            )
        tried = found[own.binary_format] = []
        for variant in (each for each in executable.variants if each.binary_format == own.binary_format):
            loaded = SymbolRef.to(executable.sym_name, variant.sym_name, export.sym_name)
            tried.append((variant, symbols.require(site, loaded, hal.ExecutableExport, "compiled kernel")))
            if hal.ExecutableCondition.of(variant) is None:
                break
    return found


def _switch_on_format(build: Builder, device: Value, formats: Sequence[str]) -> list[Builder]:
    if len(formats) == 1:
        return [build]
    blocks = [Block() for _ in formats]
    conditions = (*map(hal.MatchFormat, formats[:-1]), hal.ALWAYS)
    build.add(hal.DeviceSwitch(device, conditions, [[block] for block in blocks], []))
    return [_ending_in(hal.Return([]), block, build) for block in blocks]


def _if(build: Builder, holds: Value) -> list[Builder]:
    branches = [Block(), Block()]
    build.add(scf.If(holds, *branches, []))
    return [_ending_in(scf.Yield([]), block, build) for block in branches]


def _ending_in(terminator: Op, block: Block, outer: Builder) -> Builder:
    return Builder(block, outer.inside(block).add(terminator), outer.origin)

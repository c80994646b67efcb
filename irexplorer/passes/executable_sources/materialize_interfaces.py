"""Make one variant of each executable for each target that dispatches it, and fix how it gets its arguments.

    stream.executable @k {                       hal.executable @k {
      func @f(%n: i32, %b: !stream.binding)  ==>   hal.executable.variant @embedded_elf_x86_64 {
    }                                                func @f() { %n = constant 0; %b = binding 0 } } }

The targets come from the dispatches, so a kernel that only runs on one device is compiled for no other.
From here on, host and kernel share only a layout: so many 32-bit constants, and so many buffers.
Each variant notes which devices asked for it, and at how many sites, in `irexplorer.requested_by`.
Leaves alone: a private executable that nothing dispatches or looks up.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from irexplorer.analysis.binding_layouts import derive_layout, dispatch_sites
from irexplorer.analysis.devices import Devices
from irexplorer.dialects import hal, stream, util
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import (
    Block,
    Builder,
    Dictionary,
    FunctionType,
    IntegerAttr,
    Module,
    Op,
    SymbolRef,
    clone_blocks,
    i32,
    i64,
    unique_name,
)
from irexplorer.rewrite import Declined, module_pass, rewriting

Source = stream.Executable | hal.ExecutableSource
Sites = Mapping[SymbolRef, Sequence[stream.CmdDispatch]]

REQUESTED_BY = "irexplorer.requested_by"


@module_pass("iree-hal-materialize-interfaces")
def materialize_interfaces(module: Module) -> None:
    devices, sites = Devices(module), dispatch_sites(module)
    looked_up_on = _looked_up_on(module, devices)
    for source in module.children():
        if isinstance(source, Source):
            with rewriting(make_variants, source):
                make_variants(source, sites, looked_up_on[source.sym_name], devices)


def _looked_up_on(module: Module, devices: Devices) -> dict[str, list[util.Global]]:
    """Host code that is written by hand has lookups for sites. One on an unknown device counts for all."""
    found: dict[str, list[util.Global]] = defaultdict(list)
    for lookup in module.walk(hal.ExecutableLookup):
        held = devices.held_by(lookup.device)
        is_known = held and all(device.initial_value for device in held)
        found[lookup.executable.root] += held if held and is_known else devices.globals.values()
    return found


def make_variants(
    source: Source, sites: Sites, looked_up_on: Sequence[util.Global], devices: Devices
) -> None:
    """Copy an executable for each target that needs it, and point each dispatch at its device's copies."""
    callers = {
        export: sites.get(SymbolRef.to(source.sym_name, export.sym_name), []) for export in source.exports
    }
    needs = {site: _targets_of(site, devices) for group in callers.values() for site in group}
    requests = Counter([*map(devices.running, needs), *looked_up_on])
    requests.update(dict.fromkeys(devices.globals.values() if source.is_public else (), 0))
    targets = [target for device in requests for target in devices.executable_targets(device)]
    if not targets:
        Declined("no device with a target dispatches it").report(make_variants, source)
        return
    layouts = {export.sym_name: _layout(export, group) for export, group in callers.items()}
    executable = Builder.before(source).add(hal.Executable(source.sym_name, source.sym_visibility, Block()))
    names: dict[hal.ExecutableTarget, str] = {}
    for target in sorted(dict.fromkeys(targets), key=lambda target: target.variant_name):
        names[target] = unique_name(target.variant_name, names.values())
        variant = hal.ExecutableVariant(names[target], body=Block(), target=target)
        variant.set_attribute(REQUESTED_BY, _requests_for(target, requests, devices))
        _fill(Builder(executable.body.entry, origin=source).add(variant), source, layouts)
    for export, group in callers.items():
        for site in group:
            own = [name for target, name in names.items() if target in needs[site]]
            site.entry_points = tuple(SymbolRef.to(source.sym_name, name, export.sym_name) for name in own)
    source.erase()


def _requests_for(
    target: hal.ExecutableTarget, requests: Counter[util.Global], devices: Devices
) -> tuple[Dictionary, ...]:
    return tuple(
        Dictionary({"device": name, "sites": IntegerAttr(requests[device], i64)})
        for name, device in devices.globals.items()
        if device in requests and target in devices.executable_targets(device)
    )


def _targets_of(site: stream.CmdDispatch, devices: Devices) -> list[hal.ExecutableTarget]:
    device = devices.running(site)
    targets = devices.executable_targets(device)
    if not targets:
        raise device.error(
            f"{device.reference} does not say what its kernels are compiled for",
            remedy='give it a target, such as #hal.device.alias<"local">',
        )
    return targets


def _layout(export: Op, sites: Sequence[stream.CmdDispatch]) -> hal.PipelineLayout:
    stated = export.attributes.get("hal.interface.layout", export.attributes.get("layout"))
    if isinstance(stated, hal.PipelineLayout):
        return stated
    if not isinstance(export, stream.ExecutableExport) or export.function is None:
        raise export.error("an export needs either a function or a layout")
    return derive_layout(export.function, sites)


def _fill(variant: hal.ExecutableVariant, source: Source, layouts: Mapping[str, hal.PipelineLayout]) -> None:
    ordinals = {name: ordinal for ordinal, name in enumerate(layouts)}
    for op in source.children():
        build = Builder(variant.body.entry, origin=op)
        if isinstance(op, stream.ExecutableExport):
            name = op.sym_name
            build.add(hal.ExecutableExport(name, "public", layouts[name], ordinals[name], _count_region(op)))
        elif isinstance(copy := build.clone(op), hal.ExecutableExport):
            copy.ordinal = ordinals[copy.sym_name]
    for export in variant.exports:
        if isinstance(kernel := export.function, FunctionLike) and kernel.body.blocks:
            _read_arguments_from_interface(kernel, export.layout)


def _count_region(export: stream.ExecutableExport) -> list[Block]:
    blocks = clone_blocks(export.workgroups, {})
    for block in blocks:
        block.add_argument(hal.DEVICE, 0)
        counts = block.terminator
        Builder.before(counts).add(hal.Return(counts.operands))
        counts.erase()
    return blocks


def _read_arguments_from_interface(kernel: FunctionLike, layout: hal.PipelineLayout) -> None:
    entry = kernel.body.entry
    build = Builder.at_start(entry, kernel)
    constants = [argument for argument in entry.arguments if argument.type is i32]
    bindings = [argument for argument in entry.arguments if argument.type is stream.BINDING]
    if len(constants) + len(bindings) != len(entry.arguments):
        raise kernel.error(f"a kernel can take only i32 and {stream.BINDING}")
    for ordinal, argument in enumerate(constants):
        alignment = _alignment(kernel, argument.index)
        argument.replace_uses(build(hal.InterfaceConstantLoad(layout, ordinal, alignment=alignment)))
    for ordinal, argument in enumerate(bindings):
        for user in list(argument.users):
            if not isinstance(user, stream.BindingSubspan):
                raise user.error("a binding can only be read through stream.binding.subspan")
            fields = user.offset, user.dims, user.result.type, _alignment(kernel, argument.index)
            user.replace_with([Builder.before(user)(hal.InterfaceBindingSubspan(layout, ordinal, *fields))])
    for argument in entry.arguments:
        entry.erase_argument(argument)
    kernel.function_type = FunctionType((), kernel.function_type.results)
    kernel.arg_attrs = None


def _alignment(kernel: FunctionLike, position: int) -> int | None:
    stated = kernel.argument_attributes(position).get("stream.alignment")
    return stated.value if isinstance(stated, IntegerAttr) else stated

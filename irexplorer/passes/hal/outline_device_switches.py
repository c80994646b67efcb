"""Make each region of a switch a function, and the switch a chain of branches that calls one of them.

    func @f: hal.device.switch<%d>            func @f: cf.cond_br %is, ^first, ^second
      #hal.device.match.id<"vulkan"> {A},  ==>      ^first: call @f_switch_0_0(what A uses)
      #hal.match.always {B}                         ^second: call @f_switch_0_1(what B uses)

It can stand in for `iree-hal-inline-device-switches`. The function that held the switch stays small, but
there are more functions to compile, and no pass sees across a call.
"""

from irexplorer.dialects import func, hal, util
from irexplorer.ir import (
    Block,
    Builder,
    FunctionType,
    Module,
    Op,
    Region,
    Value,
    symbols_in,
    unique_name,
)
from irexplorer.passes.hal.host_code import host_functions
from irexplorer.passes.hal.inline_device_switches import inline_device_switches
from irexplorer.rewrite import module_pass, rewriting


@module_pass("iree-hal-outline-device-switches")
def outline_device_switches(module: Module) -> None:
    taken = set(symbols_in(module))
    for parent in host_functions(module):
        prefix = parent.attributes.get("sym_name", "initializer")
        for number, op in enumerate(parent.walk(hal.DeviceSwitch)):
            for position, region in enumerate(op.regions):
                name = unique_name(f"{prefix}_switch_{number}_{position}", taken)
                taken.add(name)
                with rewriting(outline_case, op):
                    outline_case(region, name, parent)
    inline_device_switches(module)


def outline_case(region: Region, name: str, parent: Op) -> None:
    """Move a region into a private function, whose arguments are the outer values that it uses."""
    dialect = util if isinstance(parent, util.Func) else func
    switch, blocks, captured = region.parent, list(region.blocks), _captured_by(region)
    signature = FunctionType(tuple(value.type for value in captured), tuple(switch.result_types))
    function = Builder(parent.block, parent, switch).add(
        dialect.Func(sym_name=name, sym_visibility="private", function_type=signature, body=blocks)
    )
    for value in captured:
        value.replace_uses(blocks[0].add_argument(value.type), where=function.contains)
    for end in (block.terminator for block in blocks):
        if isinstance(end, hal.Return):
            Builder.before(end).add(dialect.Return(end.values))
            end.erase()
    build = Builder(Block(), origin=switch)
    build.block.place(region)
    build.add(hal.Return(build.add(dialect.Call(function.reference, captured, switch.result_types)).results))


def _captured_by(region: Region) -> list[Value]:
    inner = [op for block in region.blocks for outer in block.ops for op in outer.walk()]
    blocks = {op.block for op in inner}
    return list({value: None for op in inner for value in op.operands if value.block not in blocks})

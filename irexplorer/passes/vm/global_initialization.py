"""Gather all that must happen at load time into one function, `@__init`.

    vm.global @a = 1                   vm.func @__init() {
    vm.initializer { first }    ==>      @a = 1;  first;  second
    vm.initializer { second }          }

Initial values are stored first, and then the initializers run, each group in the module's order.
A global starts with all bits zero, so such a value needs no store; -0.0 does.
Afterwards a global is mutable exactly if something stores to it, since `@__init` is an ordinary function.
`@__deinit` runs when the program is dropped. It is made empty, since the runtime releases the globals itself.
"""

from irexplorer.dialects import arith, cf, vm
from irexplorer.ir import Block, Builder, FunctionType, Module, symbols_in
from irexplorer.rewrite import module_pass, rewriting


@module_pass("iree-vm-global-initialization")
def initialize_globals(module: Module) -> None:
    ops = module.children()
    variables = [op for op in ops if isinstance(op, vm.Global)]
    valued = [variable for variable in variables if variable.initial_value is not None]
    initializers = [op for op in ops if isinstance(op, vm.Initializer)]
    function = _exported_function(module, vm.INITIALIZER_NAME, "loads")
    _exported_function(module, vm.DEINITIALIZER_NAME, "is dropped")
    if valued or initializers:
        end = _continue_in_new_block(function, function.body.blocks)
        for variable in valued:
            with rewriting(store_initial_value, variable):
                store_initial_value(variable, end)
        for initializer in initializers:
            with rewriting(append_initializer, initializer):
                end = append_initializer(initializer, function, end)
        Builder(end, origin=function).add(vm.Return([]))
    _update_mutability(module, variables)


def store_initial_value(variable: vm.Global, end: Block) -> None:
    """Replace an initial value by a store at load time."""
    value, variable.initial_value = variable.initial_value, None
    if value is not None and any(value.array.tobytes()):
        build = Builder(end, origin=variable)
        build.add(vm.GlobalStore(variable.reference, build(arith.ConstantOp(value))))


def append_initializer(initializer: vm.Initializer, function: vm.Func, end: Block) -> Block:
    """Move an initializer's code to the end of `@__init`."""
    blocks = list(initializer.body.blocks)
    Builder(end, origin=initializer).add(cf.Branch(blocks[0], []))
    for block in blocks:
        block.place(function.body)
    initializer.erase()
    return _continue_in_new_block(function, blocks)


def _exported_function(module: Module, name: str, occasion: str) -> vm.Func:
    """The function that the runtime calls on this occasion. One that exists keeps its code."""
    signature, build = FunctionType((), ()), Builder(module.body.entry, origin=module)
    function = symbols_in(module).get(name) or build.add(vm.Func(name, "private", signature))
    is_entry_point = "irexplorer.signature" in function.attributes
    if not isinstance(function, vm.Func) or function.function_type is not signature or is_entry_point:
        raise function.error(
            f"the name @{name} is kept for the code that runs when the program {occasion}", remedy="rename it"
        )
    if function.is_public:
        function.sym_visibility = "private"
    if not function.body.blocks:
        Builder(_new_block(function), origin=function).add(vm.Return([]))
    if not any(isinstance(op, vm.Export) and op.function == function.reference for op in module.children()):
        build.add(vm.Export(function.reference))
    return function


def _new_block(function: vm.Func) -> Block:
    block = Block()
    block.place(function.body)
    return block


def _continue_in_new_block(function: vm.Func, blocks: list[Block]) -> Block:
    """Make the returns in `blocks` jump to a new, empty block at the function's end."""
    returns = [block.last for block in blocks if isinstance(block.last, vm.Return)]
    end = _new_block(function)
    for op in returns:
        Builder.before(op).add(cf.Branch(end, []))
        op.erase()
    return end


def _update_mutability(module: Module, variables: list[vm.Global]) -> None:
    accesses = module.walk(vm.GlobalAccess)
    stored = {op.target for op in accesses if isinstance(op, vm.GlobalStore)}
    for variable in variables:
        if variable.mutable != (variable.reference in stored):
            variable.mutable = not variable.mutable
    for op in accesses:
        if isinstance(op, vm.GlobalLoad) and op.immutable == (op.target in stored):
            op.immutable = not op.immutable

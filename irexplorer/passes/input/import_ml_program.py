"""Turn a front end's variables into the compiler's own globals.

    ml_program.global public mutable @w     ==>    util.global private mutable @w
                                                   func.func @global$w$get, func.func @global$w$set

Every global becomes private, so that later passes see each use of it; a caller reaches one that was
public through its accessors. The module attribute `ml_program.public_global_accessors` renames those,
as in `{get = "get_{0}", set = "set_{0}"}`.
"""

from irexplorer.dialects import func, ml_program, util
from irexplorer.ir import Block, Builder, Dictionary, FunctionType, Module, Op, Value, symbols_in
from irexplorer.rewrite import Outcome, apply_rules, module_pass, rule

_ACCESSOR_NAMES = "ml_program.public_global_accessors"


@module_pass("iree-import-ml-program")
def import_ml_program(module: Module) -> None:
    if any(op.dialect == "ml_program" for op in module.children()):
        apply_rules(module, [import_global, import_load, import_store], erase_dead=False)
    if _ACCESSOR_NAMES in module.attributes:
        module.set_attribute(_ACCESSOR_NAMES, None)


@rule
def import_global(op: ml_program.Global, build: Builder) -> Outcome:
    """Make the global private. If it was public, add a getter, and a setter too if it is mutable."""
    attributes = {key: value for key, value in op.attributes.items() if "." in key}
    variable = util.Global(op.sym_name, "private", op.type, op.value, op.is_mutable, attributes=attributes)
    build.add(variable)
    if op.is_public:
        getter = build.inside(Block())
        _add_accessor(build, op, "get", getter, [getter(util.GlobalLoad.of(variable))])
    if op.is_public and op.is_mutable:
        setter = build.inside(Block([op.type]))
        setter.add(util.GlobalStore(setter.block.arguments[0], op.reference))
        _add_accessor(build, op, "set", setter, [])
    return ()


def _add_accessor(
    build: Builder, op: ml_program.Global, verb: str, body: Builder, results: list[Value]
) -> None:
    module = op.parent
    assert module is not None
    patterns = module.attributes.get(_ACCESSOR_NAMES)
    pattern = patterns.get(verb) if isinstance(patterns, Dictionary) else None
    name = str(pattern or f"global${{0}}${verb}").replace("{0}", op.sym_name)
    if name in symbols_in(module):
        raise op.error(
            f"the accessor of {op.reference} would be called @{name}, which is taken",
            remedy="rename one of the two, or make the global private",
        )
    body.add(func.Return(results))
    signature = FunctionType(
        *(tuple(each.type for each in values) for values in (body.block.arguments, results))
    )
    build.add(func.Func(name, "public", signature, body.block))


@rule
def import_load(op: ml_program.GlobalLoad | ml_program.GlobalLoadConst, build: Builder) -> Op:
    """Read the new global. A constant load is marked immutable, which lets later passes move it."""
    is_constant = isinstance(op, ml_program.GlobalLoadConst)
    return build.add(util.GlobalLoad(op.variable, op.result.type, immutable=is_constant))


@rule
def import_store(op: ml_program.GlobalStore, build: Builder) -> Op:
    """Write the new global."""
    return build.add(util.GlobalStore(op.value, op.variable))

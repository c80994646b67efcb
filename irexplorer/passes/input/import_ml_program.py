"""Turn a front end's variables into the compiler's own globals.

    ml_program.global public mutable @w     ==>    util.global private mutable @w
                                                   func.func @global$w$get, func.func @global$w$set

Every global becomes private, so that later passes see each use of it; a caller reaches one that was
public through its accessors. The module attribute `ml_program.public_global_accessors` renames those,
as in `{get = "get_{0}", set = "set_{0}"}`. Globals whose value is `#ml_program.extern` become mutable, and
`@ireeMlProgramGlobalsInit` sets them from a list, in the order of their names.
"""

from irexplorer.dialects import arith, func, ml_program, util
from irexplorer.ir import Block, Builder, Dictionary, FunctionType, Module, Op, Value, symbols_in
from irexplorer.rewrite import Outcome, apply_rules, module_pass, rewriting, rule

_ACCESSOR_NAMES = "ml_program.public_global_accessors"
_EXTERN_SETTER = "ireeMlProgramGlobalsInit"


@module_pass("iree-import-ml-program")
def import_ml_program(module: Module) -> None:
    variables = [op for op in module.children() if isinstance(op, ml_program.Global)]
    if externs := [op for op in variables if isinstance(op.value, ml_program.Extern)]:
        with rewriting(import_externs, externs[0]):
            import_externs(module, externs)
    if variables:
        apply_rules(module, [import_global, import_load, import_store], erase_dead=False)
    if _ACCESSOR_NAMES in module.attributes:
        module.set_attribute(_ACCESSOR_NAMES, None)


def import_externs(module: Module, externs: list[ml_program.Global]) -> None:
    """These globals get their values after loading, from one function that sets them all."""
    if _EXTERN_SETTER in symbols_in(module):
        raise externs[0].error(f"extern globals are set by @{_EXTERN_SETTER}, but that name is taken")
    ordered = sorted(externs, key=lambda op: op.sym_name)
    build = Builder(module.body.entry, origin=externs[0])
    body = build.inside(Block([util.LIST]))
    for position, op in enumerate(ordered):
        element = body(util.ListGet(body.block.arguments[0], arith.constant(body, position), op.type))
        body.add(util.GlobalStore(element, op.reference))
    body.add(func.Return([]))
    signature = FunctionType((util.LIST,), ())
    build.add(func.Func(_EXTERN_SETTER, "public", signature, body.block))
    references = {op.reference for op in externs}
    for load in module.walk(ml_program.GlobalLoadConst):
        if load.variable in references:
            load.replace_with([Builder.before(load)(util.GlobalLoad(load.variable, load.result.type))])


@rule
def import_global(op: ml_program.Global, build: Builder) -> Outcome:
    """Make the global private. If it was public, add a getter, and a setter too if it is mutable."""
    attributes = {key: value for key, value in op.attributes.items() if "." in key}
    is_extern = isinstance(op.value, ml_program.Extern)
    value, mutable = None if is_extern else op.value, op.is_mutable or is_extern
    variable = util.Global(op.sym_name, "private", op.type, value, mutable, attributes=attributes)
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

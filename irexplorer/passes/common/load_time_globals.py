"""Keep no global that is read only while the program loads.

    initializer { @t = exp(@w) }         ==>    initializer { @p = pack(exp(@w)) }
    initializer { @p = pack(@t) }

A global lasts as long as the program, and a model's weights may go through several forms before the one that
calls read. As a value inside the initializer that wants it, an earlier form is freed like any temporary.
Why it is correct: the code that moves is pure and reads only immutable globals, so it gives the same later.
Leaves alone: work that would then run on another device.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from irexplorer.dialects import stream, util
from irexplorer.ir import Builder, Module, Op, Substitution, TensorType, is_pure, symbols_in
from irexplorer.rewrite import module_pass, rewriting


@module_pass("irexplorer-inline-load-time-globals")
def inline_load_time_globals(module: Module) -> None:
    initializers = [op for op in module.children() if isinstance(op, util.Initializer)]
    symbols, grown = symbols_in(module), set[Op]()
    accesses: dict[str, list[Op]] = defaultdict(list)
    for access in module.walk() if initializers else ():
        if isinstance(access, util.GlobalLoad | util.GlobalStore):
            accesses[access.variable.leaf].append(access)
    for source in initializers:
        if not (store := _only_effect(source, symbols)):
            continue
        variable = symbols[store.variable.leaf]
        # What this initializer loads has been settled, so the copies that it leaves need no listing.
        loads = [each for each in accesses[store.variable.leaf] if each is not store]
        readers = [module.body.entry.ancestor_of(load) for load in loads]
        # Copying what is itself made of copies could double the code at each link of a chain.
        if not loads or (len(loads) > 1 and source in grown) or not _is_private_data(variable):
            continue
        if all(isinstance(each, util.GlobalLoad) for each in loads) and all(
            isinstance(reader, util.Initializer) and _runs_alike(source, reader, variable)
            for reader in readers
        ):
            with rewriting(compute_where_read, variable):
                compute_where_read(variable, store, loads)
            grown.update(filter(None, readers))


def compute_where_read(variable: Op, store: util.GlobalStore, loads: Sequence[Op]) -> None:
    """No call reads this global, so each initializer that does makes the value itself, and then drops it."""
    source = store.parent
    assert source is not None
    work = [op for op in store.block.ops[:-1] if op is not store]
    for load in loads:
        outermost = next(each for each in load.ancestors() if isinstance(each.parent, util.Initializer))
        build = Builder.before(outermost)
        copies: Substitution = {}
        for op in work:
            build.clone(op, copies)
        load.replace_with([copies[store.value]])
    source.erase()
    variable.erase()


def _only_effect(initializer: util.Initializer, symbols: Mapping[str, Op]) -> util.GlobalStore | None:
    def reads_constant(op: Op) -> bool:
        variable = symbols[op.variable.leaf] if isinstance(op, util.GlobalLoad) else None
        return isinstance(variable, util.Global) and not variable.mutable

    match [op for op in initializer.body.entry.ops[:-1] if not (is_pure(op) or reads_constant(op))]:
        case [util.GlobalStore() as store] if len(initializer.body.blocks) == 1:
            return store
    return None


def _is_private_data(variable: Op) -> bool:
    assert isinstance(variable, util.Global)
    is_data = isinstance(variable.type, TensorType | stream.ResourceType)
    return is_data and not variable.mutable and not variable.is_public


def _runs_alike(source: util.Initializer, reader: util.Initializer, variable: Op) -> bool:
    """Stream ops each name their device. Earlier ops take it from the initializer, or from their global."""
    if any(op.dialect == "stream" for op in source.body.entry.ops):
        return True
    return source.attributes == reader.attributes and stream.AFFINITY not in variable.attributes

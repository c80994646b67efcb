"""Check that going down the module once sets every global before anything reads it.

    util.initializer { @a = @b + 1 }        error: @a needs @b, which needs @a
    util.initializer { @b = @a + 1 }

It changes nothing. An initializer, with all that it calls, may touch only globals declared above it, and may
read an immutable one only after it is set. An immutable global is set once, and only at load time.
The module's order is then an order of dependency, so the vm can run the initializers as they stand, and a
load of an immutable global gives the same value wherever a pass moves it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from irexplorer.analysis.junctions import in_order
from irexplorer.analysis.load_order import Access, LoadOrder
from irexplorer.dialects import util
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Module, Op
from irexplorer.rewrite import module_pass

Globals = Mapping[str, util.Global]
Setters = Mapping[str, Sequence[Access]]


@module_pass("iree-util-verify-initialization-order")
def verify_initialization_order(module: Module) -> None:
    order = LoadOrder(module)
    variables = {op.sym_name: op for op in order.position if isinstance(op, util.Global)}
    setters: dict[str, list[Access]] = defaultdict(list)
    for access in order.accesses:
        variable = variables[access.op.variable.leaf]
        if isinstance(access.op, util.GlobalStore) and not variable.mutable:
            _check_set_once(variable, access, setters[variable.sym_name])
            setters[variable.sym_name].append(access)
    # Cycles come first, since no moving of declarations would mend them.
    _check_set_before_read(order.accesses, setters)
    for op, site, initializer in order.accesses:
        if order.position[variables[op.variable.leaf]] > order.position[initializer]:
            raise site.error(
                f"an initializer uses {op.variable}, which is declared after it",
                cause="a program loads from the top of the module down",
                remedy=f"move {op.variable} above the initializer",
            )
    _check_calls_set_nothing(order, variables)


def _check_set_once(variable: util.Global, store: Access, earlier: Sequence[Access]) -> None:
    if variable.initial_value is not None:
        cause = "it has an initial value already"
    elif any(_both_run(each, store) for each in earlier):
        cause = "an earlier store sets it already"
    else:
        return
    raise store.site.error(
        f"{variable.reference} is initialised twice",
        cause=cause,
        remedy="keep one of the two, or declare it mutable",
    )


def _both_run(first: Access, second: Access) -> bool:
    """Stores in different branches of one initializer count as one."""
    one, other = (first.op, second.op) if first.site is second.site else (first.site, second.site)
    in_line = one.block.ancestor_of(other) or other.block.ancestor_of(one)
    return first.initializer is not second.initializer or in_line is not None


def _check_set_before_read(accesses: Sequence[Access], setters: Setters) -> None:
    unset = set(setters)
    for op, site, initializer in accesses:
        if isinstance(op, util.GlobalStore):
            unset.discard(op.variable.leaf)
        elif op.variable.leaf in unset:
            if chain := _chain_back(op.variable.leaf, initializer, accesses, setters):
                raise site.error(
                    "initializers depend on each other in a cycle",
                    cause=f"@{chain[-1]} needs " + ", which needs ".join(f"@{name}" for name in chain),
                    remedy="give one of these globals an initial value instead",
                )
            raise site.error(
                f"{op.variable} is read before it is initialised",
                cause="initializers run from the top of the module down",
                remedy=f"move the code that sets {op.variable} above this",
            )


def _chain_back(name: str, reader: Op, accesses: Sequence[Access], setters: Setters) -> list[str] | None:
    """A chain of globals, each needed by the one before, from `name` to one that `reader` sets."""
    chains, seen = [[name]], {name}
    for chain in chains:
        setter = setters[chain[-1]][0].initializer
        if setter is reader:
            return chain
        for op, _, initializer in accesses:
            read = op.variable.leaf
            if initializer is setter and isinstance(op, util.GlobalLoad) and read in setters.keys() - seen:
                seen.add(read)
                chains.append([*chain, read])
    return None


def _check_calls_set_nothing(order: LoadOrder, variables: Globals) -> None:
    entered: set[Op] = set()
    for function in order.position:
        if isinstance(function, FunctionLike) and function.is_public:
            for op in (inner for site in in_order(function) for inner in order.run_by(site, entered)):
                if isinstance(op, util.GlobalStore) and not variables[op.variable.leaf].mutable:
                    raise op.error(
                        f"{op.variable} is not mutable",
                        cause=f"a call of {function.reference} may reach this store",
                        remedy="declare it mutable, or set it only from an initializer",
                    )

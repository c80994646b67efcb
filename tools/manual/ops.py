"""The reference of ops, types and targets.

Nothing here lists an op: the page comes from the op classes, the interpreter's meanings and the passes'
rules. The table of types comes from compiling an addition of each type for each target.
"""

import dataclasses
import importlib
import pkgutil
import sys

import irexplorer as ix
from irexplorer import dialects
from irexplorer.api.inputs.sources import load
from irexplorer.api.options import Options
from irexplorer.dialects import stablehlo
from irexplorer.dialects.interfaces import SyntaxOnly
from irexplorer.interpreter.meanings import meaning_of
from irexplorer.ir import IsolatedFromAbove, Op, Symbol, SymbolTable, Terminator
from irexplorer.ir.dialect import dialect_of
from irexplorer.ir.types import FLOAT_WIDTHS
from irexplorer.passes import input as input_phase
from irexplorer.passes.input.verify_legality import INPUT_DIALECTS
from irexplorer.rewrite import Rule, run_pipeline
from irexplorer.runtime.vulkan import Gpu
from tools.manual.writing import summary, table

ELEMENTS = [
    "i1",
    *(f"{sign}i{width}" for sign in ("", "u") for width in (4, 8, 16, 32, 64)),
    "f8E4M3FN",
    *FLOAT_WIDTHS,
    *("complex<f32>", "complex<f64>"),
]


def modules_in(package):
    found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    return [importlib.import_module(each.name) for each in found]


def all_dialects():
    names = {module.__name__.split(".")[2] for module in modules_in(dialects)} | {"builtin"}
    return [dialect for name in sorted(names) if (dialect := dialect_of(name))]


def syntax(kind):
    if kind.syntax is None:
        return f"fields: {', '.join(f'`{name}`' for name in kind.schema.fields) or 'none'}"
    return f"`{kind.syntax.strip()}`" if kind.syntax.strip() else ""


def runs(kind):
    if meaning_of(kind.__new__(kind)):
        return "yes"
    if issubclass(kind, Symbol) or kind.traits & {IsolatedFromAbove, SymbolTable}:
        return "as a declaration"
    if kind.name.startswith("transform."):
        return "in a schedule"
    return "with its parent" if Terminator in kind.traits else "no"


def compiles(kind, input_rules):
    # Terminators and the makers of tuples need no rule: they go when the ops that they serve do.
    needs_rule = Terminator not in kind.traits and not issubclass(kind, stablehlo.Grouping)
    if needs_rule and kind.name.partition(".")[0] in INPUT_DIALECTS:
        return "yes" if any(rule.applies_to(kind) for rule in input_rules) else "no"
    return "no" if SyntaxOnly in kind.traits else "yes"


def rules_of_input_phase():
    """Without those that match any op, which deal only with special cases."""
    members = [each for module in modules_in(input_phase) for each in vars(module).values()]
    return [each for each in members if isinstance(each, Rule) and (each.matches is not Op or each.selects)]


def dialect_section(dialect, input_rules):
    rows = [
        [f"`{name}`", summary(kind), syntax(kind), runs(kind), compiles(kind, input_rules)]
        for name, kind in sorted(dialect.ops.items())
    ]
    others = [[f"`{name}`", summary(kind)] for name, kind in (dialect.types | dialect.attributes).items()]
    module = sys.modules.get(f"{dialects.__name__}.{dialect.name}")
    parts = [
        f"## {dialect.name}\n",
        module and f"{summary(module)}\n",
        rows and table(["Op", "Summary", "Syntax", "Runs", "Compiles"], rows),
        others and table(["Type or attribute", "Summary"], sorted(others)),
    ]
    return "\n".join(filter(None, parts))


def ops_section():
    every, input_rules = all_dialects(), rules_of_input_phase()
    return "\n".join(dialect_section(each, input_rules) for each in every)


def on_vulkan(function, has_features):
    """A module that names its target's features, so that compiling it needs no device."""
    features = [field.name for field in dataclasses.fields(Gpu) if field.type in (bool, "bool")]
    settings = ", ".join(f"{name} = {str(has_features).lower()}" for name in features)
    target = f'#hal.executable.target<"vulkan-spirv", "vulkan-spirv-fb", {{{settings}}}>'
    device = f'#hal.device.target<"vulkan", [{target}]> : !hal.device'
    return f"module attributes {{hal.device.targets = [{device}]}} {{ {function} }}"


def accepts(text, target):
    try:
        module = load(text)
        run_pipeline(module, Options(target).steps(module))
    except ix.Error as error:
        if error.message.startswith("internal error"):
            raise
        return "no"
    return "yes"


def type_row(element):
    type_ = f"tensor<4x{element}>"
    text = (
        f"func.func @f(%x: {type_}) -> {type_} {{ %y = stablehlo.add %x, %x : {type_} return %y : {type_} }}"
    )
    vulkan = [accepts(on_vulkan(text, has_features), "vulkan") for has_features in (True, False)]
    return [f"`{element}`", accepts(text, "interpreter"), accepts(text, "cpu"), *vulkan]


def page():
    types = table(["Type", "Interpreter", "CPU", "Vulkan", "Bare Vulkan"], map(type_row, ELEMENTS))
    return "\n".join(["## Element types by target\n", types, ops_section()])

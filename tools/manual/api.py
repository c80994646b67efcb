"""The reference of the Python interface: the public names, and the members of what they return."""

import ast
import functools
import inspect
import itertools
import pkgutil
import textwrap

from traitlets import TraitType

import irexplorer as ix
from irexplorer import course, extend
from irexplorer.ir.traits import Trait
from tools.manual.writing import docstring, fenced, prose, table

# To name a member here is to promise it. The classes' other members, and their modules, may change.
RESULTS = [
    ("Program", "`ix.compile` and `ix.load`", "api.program:Program", "to_device save"),
    ("Array", "a call of a program", "runtime.array:DeviceArray", "shape dtype to_numpy"),
    (
        "Trace",
        "`ix.trace` and `ix.load`",
        "api.exploring.tracing:ProgramTrace",
        "program error diff search plan profile schedule why first_nan bisect save",
    ),
    (
        "Step",
        "`trace[i]`",
        "trace.steps:Step",
        "index name phase description why changed seconds text text_of diff rewrites run values edit",
    ),
    (
        "Explorer",
        "`ix.explore`",
        "notebook.explorer:Explorer",
        "step depth rewrite since within tab selection partner show_values bisect to_graphviz close",
    ),
    ("Comparison", "`ix.compare`", "api.exploring.comparing:Comparison", "parting diff time"),
    ("Dump", "`ix.open_dump`", "api.exploring.dumps:OpenedDump", "diff search bisect save"),
    (
        "Plan",
        "`trace.plan`",
        "trace.performance.plan:Plan",
        "commands at_load dispatches executables flops bytes temporaries temporaries_without_reuse",
    ),
    (
        "Profile",
        "`trace.profile`",
        "trace.performance.profile:Profile",
        "seconds busy_seconds kernels layers events save",
    ),
    (
        "Benchmark",
        "`%ibench`",
        "views.reports.benchmark:Benchmark",
        """seconds median middle_half gigaflops_per_second gigabytes_per_second share_of_peak
        roof profile warning""",
    ),
    ("Sighting", "`trace.search`", "trace.sightings:Sighting", "appears vanishes"),
    ("Answer", "`trace.why(op)[question]`", "trace.why.answers:Answer", "happened summary step reasons"),
    (
        "Reason",
        "`answer.reasons`",
        "trace.why.answers:Grounds",
        "text is_granted step pass_name rule op obstacle",
    ),
    ("Values", "`step.values`", "trace.values.table:Values", "array error"),
    (
        "Summary",
        "`values[name]`",
        "trace.values.summary:Summary",
        "shape dtype low high mean nans infinities unwritten trips",
    ),
    (
        "First NaN",
        "`trace.first_nan`",
        "trace.values.first_nan:FirstNaN",
        "op name source layer index operands notes",
    ),
    (
        "Finding",
        "`trace.bisect`",
        "trace.bisection.finding:Finding",
        "kind rewrite rule op source layer value difference dispatch error skipped reduce",
    ),
]


def page():
    modules = [(ix, "ix."), (extend, ""), (course, "")]
    results = [_result_section(*each) for each in RESULTS]
    first, *others = [_module_section(module, prefix) for module, prefix in modules]
    return "\n".join([first, "## What they return\n", *results, *others])


def _module_section(module, prefix):
    parts = [f"## `{module.__name__}`\n"]
    for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
        member = getattr(module, name)
        parts.append(f"### `{prefix}{name}`\n")
        if inspect.isfunction(member):
            parts.append(
                fenced(textwrap.fill(prefix + _call(name, member), 90, subsequent_indent="    "), "py")
            )
        parts.append(docstring(member.meaning if isinstance(member, Trait) else inspect.getdoc(member)))
    return "\n".join(parts)


def _result_section(title, origin, path, names):
    kind = pkgutil.resolve_name(f"irexplorer.{path}")
    rows = [_member_row(kind, name) for name in names.split()]
    about = prose(inspect.getdoc(kind).partition("\n\n")[0])
    return "\n".join(
        [f"### {title}\n", f"From {origin}. {about}\n", table(["Member", "Type", "Meaning"], rows)]
    )


def _member_row(kind, name):
    member = inspect.getattr_static(kind, name, None)
    getter = member.fget if isinstance(member, property) else getattr(member, "func", None)
    if function := (member if inspect.isfunction(member) else getter):
        label = name if getter else _call(name, function)
        type_, text = function.__annotations__.get("return", ""), inspect.getdoc(function) or ""
    else:
        label, (type_, text) = name, _attributes(kind)[name]
        if isinstance(member, TraitType):
            type_, text = "", member.help
    type_ = type_ if isinstance(type_, str) else inspect.formatannotation(type_)
    return [f"`{label}`", type_ and f"`{type_}`", prose(text)]


def _call(name, function):
    """Without annotations, which mostly name private types."""
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(plain)}"


@functools.cache
def _attributes(kind):
    """Each attribute's annotation, and the string below it. Only the source has both."""
    found = {}
    for body in _bodies(kind):
        for statement, following in itertools.pairwise([*body, None]):
            type_ = ast.unparse(statement.annotation) if isinstance(statement, ast.AnnAssign) else ""
            text = _string_in(following)
            found |= {name: (type_, text) for name in _assigned(statement) if text or name not in found}
    return found


def _bodies(kind):
    """The statements of the class and of each method, and so for its bases in this package."""
    for base in kind.__mro__:
        if base.__module__.startswith("irexplorer"):
            (declaration,) = ast.parse(inspect.getsource(base)).body
            yield declaration.body
            yield from (each.body for each in declaration.body if isinstance(each, ast.FunctionDef))


def _string_in(statement):
    is_constant = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return statement.value.value if is_constant else ""


def _assigned(statement):
    targets = (
        [statement.target] if isinstance(statement, ast.AnnAssign) else getattr(statement, "targets", [])
    )
    return [
        ast.unparse(each).removeprefix("self.") for one in targets for each in getattr(one, "elts", [one])
    ]

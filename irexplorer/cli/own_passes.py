"""The flags that load a user's passes, and change the pipeline."""

import runpy
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from irexplorer.api.extending import changes
from irexplorer.api.storage.files import read_bytes
from irexplorer.errors import Error

_INSERTING = {"before": changes.before, "after": changes.after, "instead-of": changes.instead_of}


def add_plugin_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE.py",
        help="run this Python file first, to declare passes and dialects; may be repeated",
    )


def add_pipeline_arguments(parser: ArgumentParser) -> None:
    add_plugin_argument(parser)
    parser.set_defaults(changes=[])
    for flag, metavar, summary in [
        ("before", "PLACE=PASSES", "run these passes ahead of a phase or a pass"),
        ("after", "PLACE=PASSES", "run these passes after a phase or a pass"),
        ("instead-of", "PASS=PASSES", "run these passes in the place of one"),
        ("without", "PASS", "turn an optimisation off"),
    ]:
        tagged = partial(lambda flag, text: (flag, text), flag)
        parser.add_argument(
            f"--{flag}", action="append", dest="changes", type=tagged, metavar=metavar, help=summary
        )


def load_plugins(arguments: Namespace) -> None:
    """Run each file that has not run yet."""
    files, arguments.plugin = arguments.plugin, []
    for file in files:
        read_bytes(Path(file))
        try:
            _name_rules(runpy.run_path(file).values())
        except Error:
            raise
        except Exception as error:
            from irexplorer.frontends.locations import Locator
            from irexplorer.ir import Diagnostic
            from irexplorer.ir.location import UNKNOWN

            at = Locator(["runpy", "importlib"]).raising(error) or UNKNOWN
            raise Diagnostic(at, f"{file} raised {type(error).__name__}", cause=str(error)) from error


def _name_rules(declared: Iterable[object]) -> None:
    """A flag can give only names, so each of a plugin's rules becomes a pass of its name."""
    from irexplorer.api.extending.own_steps import steps_of
    from irexplorer.rewrite import Rule, registered_passes

    for rule in declared:
        if isinstance(rule, Rule):
            registered_passes[rule.name] = steps_of([rule])[0].pass_


def pipeline_changes(arguments: Namespace) -> tuple[changes.Change, ...]:
    """The changes that the flags ask for. The passes that they name are declared by then."""
    load_plugins(arguments)
    return tuple(_change(flag, text) for flag, text in arguments.changes)


def _change(flag: str, text: str) -> changes.Change:
    if flag == "without":
        return changes.without(text)
    place, _, passes = text.partition("=")
    if not passes:
        raise Error(f"cannot read --{flag}={text}", remedy=f"write --{flag}={place or 'cse'}=my-pass")
    return _INSERTING[flag](place, passes)

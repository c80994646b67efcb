"""The reference of `irx`, from each subcommand's parser."""

import argparse
import importlib

from irexplorer.cli import COMMANDS
from irexplorer.cli.arguments import Parser
from tools.manual.writing import docstring, prose, table


def page():
    contents = [[f"[`irx {name}`](#irx-{name})", prose(summary)] for name, summary in COMMANDS.items()]
    return "\n".join([table(["Command", "What it does"], contents), *map(_section, COMMANDS)])


def _section(name):
    command = importlib.import_module(f"irexplorer.cli.{name}")
    parser = Parser(f"irx {name}", command.__doc__)
    command.add_arguments(parser)
    rows = [
        [f"`{_spelling(action)}`", prose((action.help or "") % vars(action))]
        for action in parser._actions
        if action.dest != "help" and action.help != argparse.SUPPRESS
    ]
    flags = table(["Argument", "Meaning"], rows) if rows else ""
    return "\n".join([f"## `irx {name}`\n", docstring(command.__doc__.strip()), flags])


def _spelling(action):
    value = action.metavar or action.dest.upper()
    if not action.option_strings:
        return f"{value} ..." if action.nargs in ("*", "+") else value
    return ", ".join(action.option_strings) + ("" if action.nargs == 0 else f" {value}")

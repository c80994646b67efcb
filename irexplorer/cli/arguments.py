"""Reading a subcommand's flags, with mistakes reported like any other error."""

import argparse
from typing import NoReturn

from irexplorer.errors import Error, did_you_mean


class Parser(argparse.ArgumentParser):
    """A command that sets the default `others=[]` gets, there, the words that are not its own."""

    def __init__(self, name: str, description: str | None) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(name, description=description, formatter_class=formatter, allow_abbrev=False)

    def read(self, words: list[str]) -> argparse.Namespace:
        arguments, others = self.parse_known_args(words)
        if hasattr(arguments, "others"):
            arguments.others, arguments.flags = others, list(self._option_string_actions)
        elif others:
            remedy = did_you_mean(others[0].partition("=")[0], self._option_string_actions)
            raise Error(
                f"{self.prog} does not take '{others[0]}'", remedy=remedy or f"see {self.prog} --help"
            )
        return arguments

    def error(self, message: str) -> NoReturn:
        raise Error(message, remedy=f"see {self.prog} --help")

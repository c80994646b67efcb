"""The front end, which `extension/build.mjs` builds into the package."""

from functools import cache
from importlib.resources import files

from irexplorer.errors import Error


@cache
def built(name: str) -> str:
    """The text of one built file."""
    path = files("irexplorer") / "notebook" / "static" / name
    if not path.is_file():
        raise Error(
            "the explorer's front end has not been built",
            cause="irexplorer is running from a checkout that was not installed",
            remedy="run `make lab` or `pip install .` in the checkout",
        )
    return path.read_text("utf-8")

"""A trace as plain data: one JSON document, and the bytes of its constants. `docs/files.md` has the format.

Users keep these files, so the data holds no reference to our code. Ops go by name, types and attributes as
MLIR text, and rules and passes as their words. Reading runs the parser and nothing else.
"""

from irexplorer.trace.stored.reading import read_journal
from irexplorer.trace.stored.writing import write_journal

__all__ = ["read_journal", "write_journal"]

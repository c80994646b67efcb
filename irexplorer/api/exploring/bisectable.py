"""The `bisect` of our own traces and of dumps. `bisecting` does the work, and is imported only then."""

from __future__ import annotations

from typing import TYPE_CHECKING

from irexplorer.trace import Trace

if TYPE_CHECKING:
    from irexplorer.trace.bisection.finding import Finding


class Bisectable(Trace):
    """A trace whose steps can be run against each other."""

    def bisect(
        self,
        /,
        *arguments: object,
        function: str | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        **keywords: object,
    ) -> Finding | None:
        """The first step that changes the results, makes the program fail or fails itself; or None.

        It names the rewrite, the first wrong value and its source line, and its `reduce()` makes a small
        reproducer. Without arguments, it uses the examples or makes some up. What rounding can account for
        is measured, unless `rtol` or `atol` sets a tolerance. Steps that cannot run are listed as skipped.
        """
        from irexplorer.api.exploring.bisecting import bisect

        return bisect(self, arguments, function, rtol, atol, keywords)

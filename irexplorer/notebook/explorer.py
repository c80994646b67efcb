"""The explorer as an ipywidget. The front end is in `extension/`, and asks for each step as it needs it."""

from __future__ import annotations

import hashlib
import threading
from functools import cache
from typing import Any, Final

import anywidget
import graphviz
import traitlets
from IPython.display import publish_display_data

from irexplorer import views
from irexplorer.errors import Error
from irexplorer.trace import Step, Trace
from irexplorer.views.answers import Answers
from irexplorer.views.bundle import built

TABS: Final = ("graph", "text", "source", "llvm", "assembly")


class Explorer(anywidget.AnyWidget):
    """Step through a trace, with each pass as a graph and as a text diff.

    `step`, `tab` and `selection` are traits: Python can read them, set them and link them to other widgets.
    """

    step = traitlets.Any(0, help="The index of the step on show. A pass's name can be assigned too.").tag(
        sync=True
    )
    tab = traitlets.Enum(TABS, "graph", help="The view on show.").tag(sync=True)
    selection = traitlets.Int(None, allow_none=True, help="The id of the op that is followed.").tag(sync=True)
    _esm = traitlets.Unicode().tag(sync=True)
    _bundle_version = traitlets.Unicode().tag(sync=True)

    def __init__(self, trace: Trace, step: int | str | None = None, tab: str = "graph") -> None:
        """Open on `step`, a number or a name: by default the input, or the last step before a failure."""
        if tab not in TABS:
            raise Error(f"the explorer has no tab named {tab!r}", remedy=f"choose from {', '.join(TABS)}")
        self.trace = trace
        self._answers = Answers(trace)
        # The kernel may deliver messages on more than one thread.
        self._lock = threading.Lock()
        first = trace[(-1 if trace.error else 0) if step is None else step]
        super().__init__(
            step=first.index, tab=tab, _esm=built("loader.js"), _bundle_version=_bundle_version()
        )
        self.on_msg(self._reply)

    def to_graphviz(self) -> graphviz.Digraph:
        """The graph of the step on show."""
        return views.to_graphviz(views.graph_of(self.trace[self.step].diff))

    @traitlets.validate("step")
    def _existing_step(self, proposal: Any) -> int:
        step: Step = self.trace[proposal.value]
        return step.index

    def _reply(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        if "query" not in message:
            return
        try:
            self.send({"id": message["id"], "answer": self._answer(message["name"], message["query"])})
        except Error as error:
            self.send({"id": message["id"], "error": str(error)})
        except Exception as error:
            # A fault of ours. The page must not wait for ever, and Jupyter's log gets the traceback.
            self.send({"id": message["id"], "error": f"internal error: {error!r}"})
            raise

    def _answer(self, name: str, query: dict[str, Any]) -> Any:
        with self._lock:
            return built("explorer.js") if name == "bundle" else self._answers.answer(name, query)

    def _ipython_display_(self) -> None:
        """Show the widget, and a picture that outlives the kernel.

        They are two outputs, because JupyterLab never falls back from a dead widget to HTML beside it.
        """
        with self._lock:
            picture: Any = {"text/html": views.saved_picture_html(self.trace[self.step])}, {}
        for data, metadata in filter(None, [self._repr_mimebundle_(), picture]):
            publish_display_data(data, metadata)  # type: ignore[no-untyped-call]

    def __repr__(self) -> str:
        return f"Explorer({self.trace!r})"


@cache
def _bundle_version() -> str:
    return hashlib.sha256(built("explorer.js").encode()).hexdigest()[:16]

"""The explorer as an ipywidget. The front end is in `extension/`, and asks for each step as it needs it."""

from __future__ import annotations

import hashlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, Final

import anywidget
import graphviz
import traitlets
from IPython.display import publish_display_data

from irexplorer import views
from irexplorer.api.exploring.comparing import Comparison
from irexplorer.errors import Error
from irexplorer.notebook import bisecting, lifetime
from irexplorer.notebook.session import Session
from irexplorer.rewrite import collector_paused
from irexplorer.trace import Step, Trace
from irexplorer.trace.bisection.finding import Finding
from irexplorer.trace.inputs import Inputs, inputs_for
from irexplorer.trace.moment import moment_of
from irexplorer.trace.performance.runs import runs_of
from irexplorer.views.answers import Answers, plain
from irexplorer.views.bundle import built
from irexplorer.views.milestones import Milestone, milestones
from irexplorer.views.reports.html import saved_words_html

TABS: Final = ("graph", "text", "source", "schedule", "llvm", "assembly", "spirv", "memory", "timeline")
DEPTHS: Final = ("milestones", "passes", "rewrites")
_SCRIPTS: Final = ("explorer", "graphviz")


def _optional_int(help: str) -> Any:
    return traitlets.Int(None, allow_none=True, help=help).tag(sync=True)


class Explorer(anywidget.AnyWidget):
    """Step through a trace, with each pass as a graph and as a text diff.

    `step`, `depth`, `rewrite`, `since`, `within`, `tab`, `selection` and `partner` are traits: Python can
    read them, set them and link them to other widgets.
    """

    step = traitlets.Any(0, help="The index of the step on show. A pass's name can be assigned too.").tag(
        sync=True
    )
    depth = traitlets.Enum(DEPTHS, "passes", help="What the arrows step through.").tag(sync=True)
    rewrite = _optional_int("The index, within the pass, of the one rewrite on show.")
    since = traitlets.Any(None, help="An earlier step to compare each pass with.").tag(sync=True)
    within = _optional_int("The id of the one function or executable on show.")
    tab = traitlets.Enum(TABS, "graph", help="The view on show.").tag(sync=True)
    selection = _optional_int("The id of the op that is followed.")
    partner = _optional_int("The id of a second op, to ask why it and the selection were not fused.")
    _runs = traitlets.Int(0).tag(sync=True)
    _standing = traitlets.Dict().tag(sync=True)
    _inputs = traitlets.Int(0).tag(sync=True)
    _bisection = traitlets.Any(None).tag(sync=True)
    # Only the page reads and writes these. An echo could undo the keys pressed since.
    _drafts = traitlets.Dict().tag(sync=True, echo_update=False)
    _esm = traitlets.Unicode().tag(sync=True)
    _bundle_version = traitlets.Unicode().tag(sync=True)

    def __init__(self, trace: Trace | Comparison, step: int | str | None = None, tab: str = "graph") -> None:
        """Open on `step`, a number or a name: by default the input, or the op at which a pass failed."""
        if tab not in TABS:
            raise Error(f"the explorer has no tab named {tab!r}", remedy=f"choose from {', '.join(TABS)}")
        self._session = Session(trace, self._show)
        self.trace = trace = self._session.trace
        """The trace on show. After an edit, that is the branch."""
        self._answers = Answers(trace)
        self.finding: Finding | None = None
        """What the last bisection found."""
        # The kernel may deliver messages on more than one thread.
        self._lock = threading.Lock()
        self._is_moving = True
        place = self._session.opening() if step is None else {"step": trace[step].index}
        place |= {"_standing": self._session.standing()}
        super().__init__(**place, tab=tab, _esm=built("loader.js"), _bundle_version=_bundle_version())
        self._is_moving = False
        self.on_msg(self._reply)
        self._count_runs()
        runs_of(trace).watch(self._count_runs)
        lifetime.hold_weakly(self)

    @classmethod
    def _of_finding(cls, finding: Finding, tab: str) -> Explorer:
        explorer = cls(finding.trace, None, tab)
        explorer._show_bisection(finding, bisecting.banner_of(finding))
        return explorer

    def to_graphviz(self) -> graphviz.Digraph:
        """The graph of the step on show."""
        since = self.since if self.since is not None and self.since < self.step else None
        if self.depth == "milestones":
            since = self._milestone().since
        return views.to_graphviz(
            views.graph_of(moment_of(self.trace, self.step, self.rewrite, since).diff, trace=self.trace)
        )

    def show_values(self, /, *arguments: object, function: str | None = None, **keywords: object) -> None:
        """Show on the graph what each step computes from these arguments, or else from the examples."""
        inputs = inputs_for(self.trace, arguments, function, keywords)
        with self._lock:
            self._answers.values.give(inputs._replace(arguments=[each.copy() for each in inputs.arguments]))
        self._inputs += 1

    def bisect(
        self, /, *arguments: object, function: str | None = None, **keywords: object
    ) -> Finding | None:
        """Go to the first step that is wrong, and say how. The arguments are those of `trace.bisect`."""
        with self._lock:
            self._bisect(inputs_for(self.trace, arguments, function, keywords))
        return self.finding

    def close(self) -> None:
        """Remove the explorer from the page, and let go of it."""
        if self.comm is not None and not sys.is_finalizing():
            # The layout is a widget too, which ipywidgets would keep.
            self.layout.close()
            lifetime.release(self)
        super().close()

    def set_state(self, sync_data: dict[str, Any]) -> None:
        # The page sends a whole place at once, which needs no putting right.
        with self._moving():
            super().set_state(sync_data)

    @traitlets.validate("step", "since")
    def _existing_step(self, proposal: Any) -> int | None:
        if proposal.value is None and proposal.trait.name == "since":
            return None
        step: Step = self.trace[proposal.value]
        return step.index

    @traitlets.validate("rewrite", "depth")
    def _existing_rewrite(self, proposal: Any) -> Any:
        index = 0 if proposal.value == "rewrites" else proposal.value
        record = self.trace[self.step].record
        count = len(record.rewrites) if record else 0
        if isinstance(index, int) and not 0 <= index < count:
            raise Error(f"step {self.step} has no rewrite {index}", cause=f"its pass made {count}")
        return proposal.value

    @traitlets.observe("step", "depth", "rewrite", "since")
    def _keep_place_whole(self, change: Any) -> None:
        """When Python sets one part of the place, the others follow."""
        if self._is_moving:
            return
        with self._moving(), self.hold_sync():
            if change.name == "rewrite" and change.new is not None:
                self.depth = "rewrites"
            elif change.name != "depth":
                self.depth, self.rewrite = "passes", None
            else:
                self.rewrite = 0 if change.new == "rewrites" else None
                if change.new == "milestones":
                    self.step = self._milestone().step

    @contextmanager
    def _moving(self) -> Iterator[None]:
        was_moving, self._is_moving = self._is_moving, True
        try:
            yield
        finally:
            self._is_moving = was_moving

    def _show(self, trace: Trace, traits: dict[str, Any]) -> None:
        """Move to another trace, such as a branch of this one."""
        if trace is not self.trace:
            inputs = self._answers.values.given
            self.trace, self._answers = trace, Answers(trace)
            self.finding, traits = None, {**traits, "_bisection": None}
            self._answers.values.give(inputs)
            runs_of(trace).watch(self._count_runs)
        with self._moving(), self.hold_sync():
            self._count_runs()
            for name, value in traits.items():
                setattr(self, name, value)

    def _bisect(self, inputs: Inputs | None = None) -> None:
        """Without inputs, it takes those whose values are on show."""
        inputs = inputs or self._answers.values.given
        self._show_bisection(*bisecting.outcome(self.trace, inputs, partial(setattr, self, "_bisection")))

    def _show_bisection(self, finding: Finding | None, banner: dict[str, Any] | None) -> None:
        self.finding = finding
        self._show(self.trace, {"_bisection": banner, **((banner and banner["place"]) or {})})

    def _count_runs(self) -> None:
        self._runs = runs_of(self.trace).count

    def _milestone(self) -> Milestone:
        stops = milestones(self.trace)
        return next((stop for stop in stops if stop.step >= self.step), stops[-1])

    def _reply(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        if message.get("name") == "unshown":
            lifetime.release(self)
        elif message.get("script") in _SCRIPTS:
            self.send({"id": message["id"]}, [built(f"{message['script']}.js").encode()])
        elif "questions" in message:
            with self._lock, collector_paused():
                outcomes = [self._outcome(name, query) for name, query in message["questions"]]
                self.send({"id": message["id"], "outcomes": outcomes})

    def _outcome(self, name: str, query: dict[str, Any]) -> dict[str, Any]:
        try:
            if name in ("bisect", "close_bisection"):
                self._show_bisection(None, None)
                if name == "bisect":
                    self._bisect()
                return {"answer": None}
            if name in self._session.questions:
                return {"answer": plain(self._session.questions[name](**query))}
            return {"answer": self._answers.answer(name, query)}
        except Error as error:
            return {"error": str(error)}
        except Exception as error:
            # A fault of ours. The page must not wait for ever, and Jupyter's log gets the traceback.
            self.log.exception("the explorer could not answer %r", name)
            return {"error": f"internal error: {error!r}"}

    def _ipython_display_(self) -> None:
        """Show the widget, and a picture that outlives the kernel.

        They are two outputs, because JupyterLab never falls back from a dead widget to HTML beside it.
        """
        if self.comm is not None:
            lifetime.keep_while_shown(self)
            publish_display_data(*self._repr_mimebundle_() or ({},))  # type: ignore[no-untyped-call]
        # The widget went first, so the page sets it up while the picture is being drawn.
        with self._lock:
            if self._session.is_comparing:
                picture = saved_words_html("A comparison", repr(self._session.comparison))
            else:
                picture = views.saved_picture_html(self.trace[self.step])
        publish_display_data({"text/html": picture})  # type: ignore[no-untyped-call]

    def __repr__(self) -> str:
        return f"Explorer({self.trace!r})"


@cache
def _bundle_version() -> str:
    return hashlib.sha256(built("explorer.js").encode()).hexdigest()[:16]

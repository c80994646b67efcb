"""Learners, who log in, run lessons with the exercises solved, and step through every explorer.

All that they do goes through the hub's proxy. Like people, they leave each lesson's kernel running.
"""

import json
import uuid
from pathlib import Path
from typing import Any

import nbformat
import requests
import websocket
from playwright.sync_api import sync_playwright
from trial_hub.hub import PATIENCE_SECONDS, Hub, wait_until

from support.course import answers_to
from support.jupyter import Notebook, launch_chromium, settled

STEPS = 10
"""How many of an explorer's steps a learner looks at."""
FOLDER = "irexplorer-lessons"
WIDGET = "application/vnd.jupyter.widget-view+json"
Message = dict[str, Any]


def solution_cells(lesson: str) -> list[str]:
    """The first right answer to each exercise, and its check."""
    first = {each.exercise: each for each in reversed(answers_to(Path(lesson))) if each.is_right}
    return [
        cell
        for name, answer in reversed(first.items())
        for cell in [*answer.cells, f'check("{name}", {name})']
    ]


class Learner:
    """Speaks to the server as JupyterLab's page does, so that ten of them need no ten browsers."""

    def __init__(self, hub: Hub, name: str) -> None:
        self.name, self.answers, self.skipped = name, 0, []
        self._url, self._session = f"{hub.url}/user/{name}", requests.Session()
        self._session.trust_env = False
        self._session.get(login := f"{hub.url}/hub/login").raise_for_status()
        form = {"username": name, "password": hub.password, "_xsrf": self._session.cookies["_xsrf"]}
        self._session.post(login, data=form).raise_for_status()
        wait_until(
            lambda: self._session.get(f"{hub.url}/hub/").url.endswith("01_tour.ipynb"), f"{name}'s server"
        )

    def study(self, lesson: str) -> None:
        path = f"{FOLDER}/{lesson}"
        notebook = nbformat.from_dict(self._api("GET", f"contents/{path}")["content"])
        cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
        session = self._api(
            "POST", "sessions", {"path": path, "type": "notebook", "kernel": {"name": "python3"}}
        )
        address = f"{self._url.replace('http', 'ws', 1)}/api/kernels/{session['kernel']['id']}/channels"
        headers = self._session.prepare_request(requests.Request("GET", self._url + "/")).headers
        kernel = Kernel(websocket.create_connection(address, PATIENCE_SECONDS, cookie=headers["Cookie"]))
        for cell in cells + solution_cells(lesson):
            for explorer in kernel.run(cell):
                self.answers += kernel.step_through(explorer)
        self.skipped += [line for line in kernel.printed.splitlines() if line.startswith("Skipped: ")]
        kernel.close()

    def shut_down_kernels(self) -> None:
        for session in self._api("GET", "sessions"):
            self._api("DELETE", f"sessions/{session['id']}")

    def _api(self, method: str, path: str, body: Message | None = None) -> Any:
        token = self._session.cookies.get("_xsrf", path=f"/user/{self.name}/")
        reply = self._session.request(
            method, f"{self._url}/api/{path}", json=body, headers={"X-XSRFToken": token}
        )
        reply.raise_for_status()
        return reply.json() if reply.content else None


class Kernel:
    def __init__(self, socket: websocket.WebSocket) -> None:
        self._socket, self._explorers, self.printed = socket, set(), ""

    def run(self, cell: str) -> list[str]:
        """Gives the explorers that the cell shows."""
        shown = []
        for kind, content in self._exchange("execute_request", {"code": cell, "silent": False}):
            if kind == "error":
                raise RuntimeError(f"{content['ename']}: {content['evalue']}\nin the cell\n{cell}")
            if kind == "stream":
                self.printed += content["text"]
            elif kind == "comm_open" and "_bundle_version" in content["data"].get("state", ()):
                self._explorers.add(content["comm_id"])
            elif kind in ("display_data", "execute_result") and WIDGET in content["data"]:
                shown.append(content["data"][WIDGET]["model_id"])
        return [widget for widget in shown if widget in self._explorers]

    def step_through(self, explorer: str) -> int:
        """Ask for what the page draws, at steps from the first to the last. Gives the number of answers."""
        [outline] = self._ask(explorer, [["outline", {}]])
        changed = [index for index, step in enumerate(outline["steps"]) if step["changed"]]
        count = 1
        for step in changed[:: max(1, len(changed) // STEPS)]:
            at = {"step": step}
            count += len(
                self._ask(explorer, [["step_details", at], ["graph", {**at, "folds": {}}], ["diff", at]])
            )
        return count

    def close(self) -> None:
        self._socket.close()

    def _ask(self, explorer: str, questions: list[Any]) -> list[Any]:
        data = {"method": "custom", "content": {"id": uuid.uuid4().hex, "questions": questions}}
        replies = self._exchange("comm_msg", {"comm_id": explorer, "data": data})
        [reply] = [
            each["data"]["content"] for _, each in replies if each.get("data", {}).get("method") == "custom"
        ]
        if errors := [outcome["error"] for outcome in reply["outcomes"] if "error" in outcome]:
            raise RuntimeError(f"an explorer answered: {errors[0]}")
        return [outcome["answer"] for outcome in reply["outcomes"]]

    def _exchange(self, kind: str, content: Message) -> list[tuple[str, Message]]:
        """Send a message, and gather what comes of it until the kernel is idle again."""
        header = {"msg_id": uuid.uuid4().hex, "msg_type": kind, "session": "learner", "version": "5.3"}
        envelope = {"channel": "shell", "header": header, "parent_header": {}, "metadata": {}}
        self._socket.send(json.dumps({**envelope, "content": content}))
        replies = []
        while True:
            message = json.loads(self._socket.recv())
            state = message["content"].get("execution_state")
            if state in ("restarting", "dead"):
                raise RuntimeError("a kernel died")
            if message["parent_header"].get("msg_id") == header["msg_id"]:
                if state == "idle":
                    return replies
                replies.append((message["msg_type"], message["content"]))


def study_in_chromium(hub: Hub, name: str, lessons: list[str]) -> None:
    """The same from the login page on, in a real browser."""
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(hub.url)
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(hub.password)
        page.keyboard.press("Enter")
        notebook = Notebook(page, hub.folder / name / FOLDER / "01_tour.ipynb")
        page.wait_for_url("**/01_tour.ipynb*")
        notebook.wait_for_kernel()
        for lesson in lessons:
            notebook.command("docmanager:open", path=f"{FOLDER}/{lesson}")
            page.wait_for_function(
                "path => jupyterapp.shell.currentWidget.context?.path.endsWith(path)", arg=lesson
            )
            notebook.wait_for_kernel()
            notebook.run_all()
            _step_through_explorers(notebook)
            for cell in solution_cells(lesson):
                notebook.python(cell)


def _step_through_explorers(notebook: Notebook) -> None:
    panel = notebook.page.locator(".jp-NotebookPanel:visible")
    # JupyterLab draws only the cells near the window.
    for index in notebook.page.evaluate(_CELLS_WITH_WIDGETS, WIDGET):
        notebook.page.evaluate("index => jupyterapp.shell.currentWidget.content.scrollToItem(index)", index)
        explorer = panel.locator(f'.jp-Cell[data-windowed-list-index="{index}"] .irexplorer').first
        for _ in range(STEPS):
            settled(explorer).press("ArrowRight")
        settled(explorer)


_CELLS_WITH_WIDGETS = """(widget) => jupyterapp.shell.currentWidget.model.toJSON().cells
    .flatMap(({ outputs }, index) => (outputs?.some(({ data }) => data?.[widget]) ? [index] : []))"""

"""A real JupyterHub on loopback, whose learners have temporary folders and no accounts."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

PATIENCE_SECONDS = 600


@dataclass
class Hub:
    url: str
    password: str
    folder: Path
    process: psutil.Process

    def log(self) -> str:
        return (self.folder / "log").read_text("utf-8", errors="replace")

    def processes(self) -> dict[str, list[psutil.Process]]:
        """Those of each learner, by name. The rest are under "hub": itself, its proxy and its culler."""
        owned = {"hub": [self.process]}
        for child in self.process.children():
            with suppress(psutil.Error):
                owner = child.environ().get("JUPYTERHUB_USER", "hub")
                owned.setdefault(owner, []).extend([child, *child.children(recursive=True)])
        return owned


@contextmanager
def running_hub(names: list[str]) -> Iterator[Hub]:
    trial = {"names": names, "password": secrets.token_hex(16), "addresses": _free_addresses(3)}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "TRIAL_HUB": json.dumps(trial)}
    command = [sys.executable, "-m", "jupyterhub", "-f", str(Path(__file__).with_name("config.py"))]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("wb") as log:
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
        hub = Hub(trial["addresses"][0], trial["password"], Path(folder), process)
        try:
            wait_until(lambda: "is now running" in hub.log() or process.poll() is not None, "the hub")
            if process.poll() is not None:
                raise RuntimeError("the hub did not start")
            yield hub
        except Exception as error:
            error.add_note(f"The hub's log ends:\n{hub.log()[-4000:]}")
            raise
        finally:
            _stop(process)


def wait_until(is_done: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(1)


def _free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"http://127.0.0.1:{probe.getsockname()[1]}" for probe in probes]


def _stop(hub: psutil.Popen) -> None:
    """The hub stops its proxy and its servers, and they their kernels. Whatever stays behind is killed."""
    if hub.poll() is not None:
        return
    family = [hub, *hub.children(recursive=True)]
    hub.terminate()
    for survivor in psutil.wait_procs(family, timeout=60)[1]:
        with suppress(psutil.NoSuchProcess):
            survivor.kill()

"""The settings for Binder and for JupyterHub, read as Jupyter reads them but with no server."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from traitlets.config.loader import PyFileConfigLoader

from support.course import LESSONS, ROOT


def settings_in(path):
    return PyFileConfigLoader(str(ROOT / path)).load_config()


def test_the_hub_admits_only_a_class_and_limits_each_learner():
    settings = settings_in("hub/jupyterhub_config.py")
    assert settings.JupyterHub.bind_url.startswith("http://127.0.0.1:")
    assert settings.PAMAuthenticator.allowed_groups
    assert "allow_all" not in settings.Authenticator
    assert (settings.Spawner.mem_limit, settings.Spawner.cpu_limit) == ("1G", 1)


@pytest.mark.skipif(os.name != "posix", reason="a hub runs on Linux")
@pytest.mark.parametrize("copy_status", [0, 1])
def test_a_server_starts_where_the_lessons_were_copied_even_if_that_failed(tmp_path, copy_status):
    for name, status in ("irx", copy_status), ("jupyterhub-singleuser", 0):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@"\nexit {status}\n', "utf-8")
        (tmp_path / name).chmod(0o755)
    spawner = settings_in("hub/jupyterhub_config.py").Spawner
    environment = {"PATH": str(tmp_path), "HOME": "/home/ada"}
    copy, start = subprocess.check_output([*spawner.cmd, "--debug"], env=environment, text=True).splitlines()
    folder = copy.removeprefix("irx lab --copy-only --lessons=/home/ada/")
    assert spawner.default_url == f"/lab/tree/{folder}/{LESSONS[0].name}"
    assert start == "jupyterhub-singleuser --debug"


def test_binder_opens_the_first_lesson_in_a_folder_without_solutions(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))  # The settings add to it.
    settings = settings_in("binder/jupyter_config.py")
    folder = Path(settings.ServerApp.root_dir).relative_to(Path.home())
    assert f'--lessons="$HOME/{folder}"' in (ROOT / "binder/postBuild").read_text("utf-8")
    assert settings.LabApp.default_url == f"/lab/tree/{LESSONS[0].name}"
    workspace = json.loads((ROOT / "binder/workspace.json").read_bytes())["data"]
    opened = workspace["layout-restorer:data"]["main"]["current"]
    assert workspace[opened]["data"]["path"] == LESSONS[0].name

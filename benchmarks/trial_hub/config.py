"""The teacher's configuration, less what needs root: system accounts, and systemd with its limits."""

import json
import os
from pathlib import Path

c = get_config()  # noqa: F821 (JupyterHub provides it)
load_subconfig(str(Path(__file__).parents[2] / "hub/jupyterhub_config.py"))  # noqa: F821

trial = json.loads(os.environ["TRIAL_HUB"])
c.JupyterHub.bind_url, c.JupyterHub.hub_bind_url, c.ConfigurableHTTPProxy.api_url = trial["addresses"]

c.JupyterHub.authenticator_class = "shared-password"
c.SharedPasswordAuthenticator.user_password = trial["password"]
c.Authenticator.allowed_users = set(trial["names"])

c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = str(Path.cwd() / "{username}")
c.Spawner.env_keep = []  # As under systemd, servers inherit nothing.
c.Spawner.args = [*c.Spawner.args, "--allow-root", "--LabApp.expose_app_in_browser=True"]

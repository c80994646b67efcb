"""A JupyterHub for one class, on one Linux machine with systemd. docs/classroom.md says how to set it up.

The hub runs as root, from the environment that has irexplorer. Its database and its cookie secret go in the
folder that it is started from.
"""

import os
import sys
from pathlib import Path

c = get_config()  # noqa: F821 (JupyterHub provides it)

HOUR = 3600
ENVIRONMENT = Path(sys.prefix)

# Passwords must not cross a network in the clear, so only a web server on this machine can reach the hub.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"

# People log in with their accounts on this machine, and only if they are in one of these groups.
c.JupyterHub.authenticator_class = "pam"
c.PAMAuthenticator.allowed_groups = {"learners", "teachers"}
c.PAMAuthenticator.admin_groups = {"teachers"}
# Otherwise whoever has logged in once could still do so after leaving the group.
c.Authenticator.allow_existing_users = False

# JupyterHub's own spawner accepts these limits, but enforces neither.
c.JupyterHub.spawner_class = "systemd"
c.Spawner.mem_limit = "1G"
c.Spawner.cpu_limit = 1.0
c.SystemdSpawner.isolate_tmp = True
c.SystemdSpawner.unit_extra_properties = {"TasksMax": "512", "UMask": "0077"}

c.Spawner.cmd = ["/bin/sh", str(Path(__file__).resolve().with_name("start_server.sh"))]
c.Spawner.default_url = "/lab/tree/irexplorer-lessons/01_tour.ipynb"
# A whole class logs in within a minute, and then each server starts slowly.
c.Spawner.http_timeout = 300
c.Spawner.environment = {
    "PATH": os.pathsep.join([str(ENVIRONMENT / "bin"), "/usr/local/bin", "/usr/bin", "/bin"]),
    "LANG": "C.UTF-8",
    # A thread for each of the machine's cores would only queue for the learner's one.
    "IRX_NUM_THREADS": "1",
    "LP_NUM_THREADS": "1",  # lavapipe
    "OMP_NUM_THREADS": "1",  # NumPy's BLAS, and PyTorch
    "IRX_CACHE_MEGABYTES": "200",
    # The last lesson's models: the teacher downloads them once, and learners only read them.
    "HF_HUB_CACHE": str(ENVIRONMENT / "share/huggingface"),
    "HF_HUB_OFFLINE": "1",
}

# Each lesson has a kernel, which outlives its tab and counts against the learner's memory.
c.Spawner.args = [
    f"--MappingKernelManager.cull_idle_timeout={HOUR}",
    "--MappingKernelManager.cull_connected=True",
]

# Stop the servers of learners who have left. Their files stay.
c.JupyterHub.services = [
    {
        "name": "idle-culler",
        "command": [sys.executable, "-m", "jupyterhub_idle_culler", f"--timeout={2 * HOUR}"],
    }
]
c.JupyterHub.load_roles = [
    {
        "name": "idle-culler",
        "services": ["idle-culler"],
        "scopes": ["list:users", "read:users:activity", "read:servers", "delete:servers"],
    }
]

"""Find the control groups in which Linux limits this process. Elsewhere there are none."""

from collections.abc import Iterator
from pathlib import Path


def groups_of(controller: str, membership: Path, mount: Path) -> Iterator[Path]:
    """The folder of each group that holds this process, of either version, from its own up to the root."""
    for line in read(membership).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (mount / controllers / group for group in [own, *own.parents])


def read(path: Path) -> str:
    """A file's text, or none if it cannot be read."""
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""

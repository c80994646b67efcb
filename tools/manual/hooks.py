"""MkDocs calls these. They fill in the references, and deal with links that lead out of `docs/`."""

import html
import importlib
import logging
import os
import re
import sys
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))

_GENERATED = re.compile(
    r"^\*`make docs` writes the rest of this page, with `tools/manual/(\w+)\.py`\.\*$", re.MULTILINE
)
_LINK_UPWARDS = re.compile(r"\[([^\]]*)\]\((\.\./[^)#]*)(?:#[^)]*)?\)")
_CLASSES = {"irx-comment": "c1", "irx-op": "k", "irx-symbol": "nf", "irx-literal": "m", "irx-type": "no"}
_log = logging.getLogger("mkdocs.hooks.manual")


def on_config(config):
    fence = {"name": "mlir", "class": "highlight", "format": _mlir_block}
    config.mdx_configs["pymdownx.superfences"] = {"custom_fences": [fence]}


def _mlir_block(source, *_, **__):
    """Pygments does not know MLIR, so the explorer's own tokens get the classes that Pygments would give."""
    from irexplorer.views.text.highlight import highlight

    lines = [
        "".join(
            f'<span class="{_CLASSES.get(style, "")}">{html.escape(text)}</span>' for text, style in tokens
        )
        for tokens in map(highlight, source.splitlines())
    ]
    return '<div class="highlight"><pre><code>{}</code></pre></div>'.format("\n".join(lines))


def on_files(files, config):
    """The lessons can be downloaded from the site."""
    for lesson in sorted(ROOT.glob("notebooks/*.ipynb")):
        files.append(File.generated(config, f"notebooks/{lesson.name}", abs_src_path=str(lesson)))


def on_page_markdown(markdown, page, config, files):
    markdown = _LINK_UPWARDS.sub(lambda link: _link_on_site(link, page.file, files), markdown)
    return _GENERATED.sub(lambda line: importlib.import_module(f"tools.manual.{line[1]}").page(), markdown)


def _link_on_site(link, source, files):
    """A link to a file of the repository that the site lacks is checked, and then becomes plain text."""
    target = (Path(source.abs_src_path).parent / link[2]).resolve()
    if target.is_relative_to(ROOT / "docs"):
        return link[0]
    if not target.exists():
        _log.warning("%s links to %s, which does not exist", source.src_uri, link[2])
    elif files.get_file_from_path(uri := target.relative_to(ROOT).as_posix()):
        return f"[{link[1]}]({Path(os.path.relpath(uri, Path(source.src_uri).parent)).as_posix()})"
    return link[1]

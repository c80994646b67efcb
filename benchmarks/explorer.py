"""Measure the explorer in real JupyterLab, in Chromium.

    python benchmarks/explorer.py model.mlir ...   # first picture, steps, frozen page, trace, HTML file
    python benchmarks/explorer.py --growth         # the same on a transformer of 12 and of 120 layers
    python benchmarks/explorer.py --notebook       # thirty explorers, and one cell run 100 times

Times are taken in the page, from the command or the key until the frame that shows the result is painted.
Steps are timed twice: one straight after another, which leaves little time to work ahead, and at a reader's
pace, at which each is animated. A page's first explorer also waits for the kernel's imports and for
JupyterLab's widget code, so a second is timed too. Where IREE is installed, its way of showing every pass,
`--mlir-print-ir-after-all`, is timed beside the trace.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

import irexplorer as ix

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.jupyter import launch_chromium, running_lab

MEGABYTE = 1e6
READING_MS = 700
EXPLORE = "ix.explore(lambda x: np.tanh(x @ x + 1), np.ones((64, 64), 'f4'))"
IMPORTS = "import numpy as np, pathlib, irexplorer as ix"

INSTRUMENTS = """() => {
  window.frozen = [0];
  new PerformanceObserver((list) => frozen.push(...list.getEntries().map(({ duration }) => duration)))
    .observe({ type: "longtask" });
  window.root = () => document.querySelector(".irexplorer:not(.old)")?.shadowRoot;
  window.drawn = async () => {
    do await new Promise(requestAnimationFrame);
    while (!root()?.querySelector(".node") || root().querySelector("[aria-busy=true]"));
    // That was the start of the frame. A task that is posted now runs after its layout and paint.
    await scheduler.postTask(() => {}, { priority: "user-blocking" });
  };
}"""
FIRST_PICTURE = """async () => {
  root()?.host.classList.add("old");
  jupyterapp.shell.currentWidget.content.activeCellIndex = 0;
  const start = performance.now();
  jupyterapp.commands.execute("notebook:run-cell");
  await drawn();
  return performance.now() - start;
}"""
STEPS = """async ([key, count, pause]) => {
  const times = [];
  while (times.length < count) {
    if (pause) await new Promise((resolve) => setTimeout(resolve, pause));
    const start = performance.now();
    root().querySelector(".explorer").dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await drawn();
    times.push(performance.now() - start);
  }
  return times;
}"""


def timed(action: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def trace_costs(path: Path) -> None:
    """Runs in a process of its own, so that the memory is the trace's."""
    ix.trace(lambda x: x @ x, np.ones((8, 8), "f4")).program  # noqa: B018  (imports the whole compiler)
    process = psutil.Process()
    before = process.memory_info().rss
    tracing, trace = timed(lambda: ix.trace(path))
    held = process.memory_info().rss - before
    compiling, _ = timed(lambda: ix.compile(path, cache=False))
    print(f"  {len(trace[0].module.walk()):,} ops at the input")
    print(
        f"  trace {tracing:.2f} s, {tracing / compiling:.2f} times the compile time; {held / MEGABYTE:.0f} MB"
    )
    with tempfile.TemporaryDirectory() as folder:
        for file in Path(folder, "t.html"), Path(folder, "t.irxtrace"):
            seconds, _ = timed(lambda file=file: trace.save(file))
            print(f"  {file.suffix} file: {file.stat().st_size / MEGABYTE:.1f} MB, in {seconds:.1f} s")


def iree_dump(path: Path) -> None:
    if not (tool := shutil.which("iree-compile")):
        return
    command = [
        tool,
        path,
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
    ]
    command += ["--iree-llvmcpu-target-cpu=host", "--mlir-print-ir-after-all", "--mlir-print-ir-after-change"]
    with tempfile.TemporaryFile() as dump:
        seconds, _ = timed(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, stderr=dump))
        print(f"  IREE's dump: {dump.tell() / MEGABYTE:.1f} MB, in {seconds:.1f} s")


def in_browser(path: Path, open_notebook: Callable[[list[str]], Any]) -> None:
    notebook = open_notebook(["explorer = ix.explore(trace, step=0); explorer.depth = 'passes'; explorer"])
    notebook.python(f"{IMPORTS}; trace = ix.trace(pathlib.Path({str(path.resolve())!r}))")
    changes = int(notebook.python("print(sum(step.changed for step in trace))"))
    page = notebook.page
    page.evaluate(INSTRUMENTS)
    print(f"  first picture: {page.evaluate(FIRST_PICTURE):.0f} ms")
    for direction, key, pause in (
        ("forwards", "ArrowRight", 0),
        ("backwards", "ArrowLeft", 0),
        ("at a reader's pace", "ArrowRight", READING_MS),
    ):
        times = sorted(page.evaluate(STEPS, [key, changes, pause]))
        print(
            f"  {changes} steps {direction}, to step {notebook.python('print(explorer.step)')}:"
            f" median {statistics.median(times):.0f} ms, 90% within {times[len(times) * 9 // 10]:.0f},"
            f" slowest {times[-1]:.0f}"
        )
    print(f"  first picture of a second explorer: {page.evaluate(FIRST_PICTURE):.0f} ms")
    print(f"  the page was frozen for at most {max(50, page.evaluate('Math.max(...frozen)')):.0f} ms")
    notebook.close()


def many_explorers(open_notebook: Callable[[list[str]], Any]) -> None:
    notebook = open_notebook([EXPLORE] * 30)
    notebook.python(IMPORTS)
    empty = notebook.path.stat().st_size
    notebook.run_all()
    notebook.explorer(29)
    notebook.command("docmanager:save")
    drawn = notebook.page.locator(".irexplorer:has(.node)").count()
    each = (notebook.path.stat().st_size - empty) / 30e3
    print(f"30 explorers: {notebook.workers()} worker, {drawn} drawn, {each:.0f} kB each in the file")
    notebook.close()


def many_runs(open_notebook: Callable[[list[str]], Any]) -> None:
    notebook = open_notebook([EXPLORE])
    notebook.python(f"{IMPORTS}, gc, json, psutil")
    tools = notebook.page.context.new_cdp_session(notebook.page)
    for run in range(1, 101):
        notebook.run_all()
        notebook.explorer()
        if run in (10, 55, 100):
            tools.send("HeapProfiler.collectGarbage")
            heap = tools.send("Runtime.getHeapUsage")["usedSize"] / MEGABYTE
            probe = "gc.collect(); p = psutil.Process(); print([p.memory_info().rss, p.num_threads()])"
            resident, threads = json.loads(notebook.python(probe))
            print(f"{run} runs: kernel {resident / MEGABYTE:.0f} MB, {threads} threads; page {heap:.1f} MB")
    notebook.close()


def transformer(x: Any, *weights: Any) -> Any:
    def normalized(x: Any) -> Any:
        centred = x - x.mean(axis=-1, keepdims=True)
        return centred / np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-5)

    for query, key, value, up, down in zip(*[iter(weights)] * 5, strict=True):
        heads = ((normalized(x) @ each).reshape(64, 4, 64).transpose(1, 0, 2) for each in (query, key, value))
        queries, keys, values = heads
        scores = queries @ keys.transpose(0, 2, 1) / 8
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        x = x + (shares / shares.sum(axis=-1, keepdims=True) @ values).transpose(1, 0, 2).reshape(x.shape)
        x = x + np.tanh(normalized(x) @ up) @ down
    return x


def transformer_file(layers: int, folder: Path) -> Path:
    weights = [np.ones((256, 256), "f4")] * (5 * layers)
    path = folder / f"transformer_{layers}.mlir"
    path.write_text(ix.trace(transformer, np.ones((64, 256), "f4"), *weights, passes="cse")[0].text)
    return path


@contextmanager
def notebooks(folder: Path) -> Iterator[Callable[[list[str]], Any]]:
    with sync_playwright() as playwright, running_lab(folder) as lab:
        browser = launch_chromium(playwright)
        yield lambda cells: lab.open(browser, cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--notebook", action="store_true")
    parser.add_argument("--browser-only", action="store_true", help="leave out the trace and its files")
    parser.add_argument("--trace-costs", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.trace_costs:
        return trace_costs(options.trace_costs)
    with tempfile.TemporaryDirectory() as folder, notebooks(Path(folder)) as open_notebook:
        grown = [transformer_file(layers, Path(folder)) for layers in (12, 120) if options.growth]
        for path in [*options.models, *grown]:
            print(path.stem, flush=True)
            if not options.browser_only:
                subprocess.run([sys.executable, __file__, "--trace-costs", path], check=True)
                if path not in grown:
                    iree_dump(path)
            in_browser(path, open_notebook)
        if options.notebook:
            many_explorers(open_notebook)
            many_runs(open_notebook)
    return None


if __name__ == "__main__":
    main()

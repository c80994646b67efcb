"""Measure what a class asks of a JupyterHub, on a real one started from hub/jupyterhub_config.py.

    python benchmarks/classroom.py 01 05 10        # ten learners at once, one of them in Chromium
    python benchmarks/classroom.py --alone         # each lesson by itself, on one core

Run it on Linux, in the hub's environment (docs/classroom.md) with the `dev` extra. A learner's figures are
those of their server and all its kernels. Memory and processor time hardly depend on what else the machine
is doing; the wall time does. With --alone, the exit status is 1 if a lesson needs more than 1 GB.
"""

import argparse
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from trial_hub.hub import Hub, running_hub
from trial_hub.learners import Learner, study_in_chromium
from trial_hub.meter import metering, use_of

from support.course import LESSONS

LIMIT_MEGABYTES = 1000


def attend(hub: Hub, name: str, lessons: list[str]) -> tuple[float, str]:
    """One learner's visit: how long it took, and a remark."""
    start = time.monotonic()
    if name == "learner1":
        study_in_chromium(hub, name, lessons)
        return time.monotonic() - start, "in Chromium"
    learner = Learner(hub, name)
    for lesson in lessons:
        learner.study(lesson)
    return time.monotonic() - start, remark_on(learner)


def remark_on(learner: Learner) -> str:
    return "; ".join([f"{learner.answers} answers from explorers", *learner.skipped])


def together(lessons: list[str], count: int) -> int:
    names = [f"learner{number + 1}" for number in range(count)]
    with running_hub(names) as hub, metering(hub, interval=1) as uses, ThreadPoolExecutor(count) as pool:
        visits = list(pool.map(lambda name: attend(hub, name, lessons), names))
    print(f"{'':24}peak MB   CPU s  wall s")
    for name, (wall, remark) in zip(names, visits, strict=True):
        print(f"{name:24}{uses[name].megabytes:7.0f} {uses[name].seconds:7.1f} {wall:7.0f}  {remark}")
    for name in "hub", "all":
        print(f"{name:24}{uses[name].megabytes:7.0f} {uses[name].seconds:7.1f}")
    return 0


def alone(lessons: list[str]) -> int:
    # As `taskset` does: all that starts from here on inherits the one core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with running_hub(["learner"]) as hub:
        learner = Learner(hub, "learner")
        server = use_of(hub.processes()["learner"])
        print(f"{'':24}peak MB   CPU s  left MB")
        print(f"{'starting the server':24}{server.megabytes:7.0f} {server.seconds:7.1f}")
        peaks = [one_lesson(hub, learner, lesson) for lesson in lessons]
    return int(max(peaks) > LIMIT_MEGABYTES)


def one_lesson(hub: Hub, learner: Learner, lesson: str) -> float:
    """Print its peak, its time, and what its kernel still holds afterwards. Gives the peak."""
    before = use_of(hub.processes()[learner.name])
    learner.answers, learner.skipped = 0, []
    with metering(hub, interval=0.2) as uses:
        learner.study(lesson)
    peak, after = uses[learner.name], use_of(hub.processes()[learner.name])
    seconds, left = peak.seconds - before.seconds, after.megabytes - before.megabytes
    figures = f"{peak.megabytes:7.0f} {seconds:7.1f} {left:8.0f}"
    print(f"{Path(lesson).stem:24}{figures}  {remark_on(learner)}", flush=True)
    learner.shut_down_kernels()
    return peak.megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("lessons", nargs="*", type=int, help="their numbers (default: all)")
    parser.add_argument("--learners", type=int, default=10, choices=range(1, 101), metavar="COUNT")
    parser.add_argument("--alone", action="store_true", help="each lesson by itself, on one core")
    arguments = parser.parse_args()
    names = {int(lesson.name[:2]): lesson.name for lesson in LESSONS}
    if unknown := set(arguments.lessons) - set(names):
        parser.error(f"there is no lesson {min(unknown)}")
    lessons = [names[number] for number in arguments.lessons or names]
    return alone(lessons) if arguments.alone else together(lessons, arguments.learners)


if __name__ == "__main__":
    sys.exit(main())

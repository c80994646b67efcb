"""What keeps the first compilation of a process short, and that it is safe wherever it happens."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

from irexplorer.api.extending.own_steps import known_passes
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.runtime.background import Job

AFTER_THE_MAIN_THREAD = """
import gc, sys, threading
import numpy as np
import irexplorer as ix

def work():
    threading.main_thread().join()
    program = ix.compile('''
      func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
        %y = stablehlo.add %x, %x : tensor<2xf32>
        return %y : tensor<2xf32>
      }''', cache=False)
    print(program(np.ones(2, "f4")).tolist(), gc.isenabled(), gc.get_freeze_count())
    print(*sys.modules)

threading.Thread(target=work).start()
"""
NOT_FOR_THE_CPU = ["backends.spirv", "interpreter", "passes.codegen.gpu", "trace", "views"]


def test_it_works_on_any_thread_and_imports_only_what_the_cpu_needs():
    command = [sys.executable, "-c", AFTER_THE_MAIN_THREAD]
    result, modules = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True).splitlines()
    assert result == "[2.0, 2.0] True 0"
    assert [name for name in NOT_FOR_THE_CPU if f"irexplorer.{name}" in modules.split()] == []


def test_every_deferred_pass_stands_for_a_real_one():
    for step in default_pipeline().steps:
        assert step.pass_.description == known_passes()[step.name].description


def test_a_job_that_fails_raises_in_its_caller_and_frees_its_slot():
    slot = threading.Semaphore()
    failing, following = Job(lambda: 1 / 0, slot), Job(lambda: 7, slot)
    assert following.result() == 7
    with pytest.raises(ZeroDivisionError):
        failing.result()

"""What must not take the process down. What might hang or crash runs in a process of its own."""

import copy
import itertools
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.runtime import memory_limits
from support.hand_written import with_cases

MIB = 1 << 20
needs_posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")

PROGRAM = """
util.global private mutable @total = dense<0> : tensor<4xi32>
func.func @add(%x: tensor<4xi32>) -> tensor<4xi32> {
  %old = util.global.load @total : tensor<4xi32>
  %new = stablehlo.add %old, %x : tensor<4xi32>
  util.global.store %new, @total : tensor<4xi32>
  return %new : tensor<4xi32>
}"""
DOUBLE = """func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = stablehlo.add %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}"""
RECURSIVE = """func.func @main(%n: i32) -> i32 {
  %r = call @main(%n) : (i32) -> i32
  return %r : i32
}"""
SPIN = """func.func @spin(%n: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %r = scf.while (%i = %n) : (i64) -> i64 {
    %more = arith.cmpi ne, %i, %zero : i64
    scf.condition(%more) %i : i64
  } do {
  ^bb0(%i: i64):
    %next = arith.muli %i, %i : i64
    scf.yield %next : i64
  }
  return %r : i64
}"""


def run_alone(script):
    here = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    head = "import os, signal, threading, time\nimport numpy as np, irexplorer as ix, pytest\n"
    done = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", f"{head}from test_survival import *\n{script}"],
        env={**os.environ, "PYTHONPATH": here, "IRX_NUM_THREADS": "2"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr


def endless_kernels():
    store = "memref.store %a32, %out[%c1] : memref<8xi32>"
    forever = "%n = arith.constant 4000000000000000000 : index\n"
    return with_cases(
        [
            (
                "scf.while : () -> () {\n%on = arith.cmpi eq, %a, %c0 : index\n"
                f"scf.condition(%on)\n}} do {{\n{store}\nscf.yield\n}}"
            ),
            f"{forever}scf.for %i = %a to %n step %c3 {{\n{store}\n}}",
            f"scf.forall (%i, %j, %k) in (100000, 100000, 100000) {{\n{store}\n}}",
            (
                "%sum = scf.for %i = %a to %b step %c3 iter_args(%s = %c0) -> (index) {\n"
                "%t = arith.addi %s, %c1 : index\nscf.yield %t : index\n}\n"
                "%r = arith.index_cast %sum : index to i32\nmemref.store %r, %out[%c1] : memref<8xi32>"
            ),
        ]
    )


@needs_posix
def test_endless_loops_yield_to_an_interrupt():
    run_alone("""
kernels, host = ix.compile(endless_kernels()), ix.compile(SPIN)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for program, argument in [*((kernels, np.int32([case] + [0] * 7)) for case in range(3)), (host, 1)]:
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        program(argument)
assert host(0) == 0
for lower, upper in (5, 5), (9, 2), (-7, 10_000_001):
    assert kernels(np.int32([3, lower, upper, 0, 0, 0, 0, 0]))[1] == len(range(lower, upper, 3))

recursive = ix.compile(RECURSIVE)
errors = []
def recurse():
    errors.append(pytest.raises(ix.Error, recursive, 1))
recurse()
threading.stack_size(128 << 10)
(thread := threading.Thread(target=recurse)).start()
thread.join()
assert ["too deeply" in str(each.value) for each in errors] == [True, True]
""")


@needs_posix
def test_a_forked_child_works_or_says_why_not():
    run_alone("""
from irexplorer import forks

def in_child(check):
    if not (child := os.fork()):
        signal.alarm(60)
        try:
            check()
            os._exit(0)
        finally:
            import traceback; traceback.print_exc()
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0

def doubles(program):
    assert program(np.ones(100_000, np.float32))[-1] == 2

def start(action):
    threading.Thread(target=action, daemon=True).start()

def compile_first():
    with forks.postponed():
        started.set()
        ix.compile(DOUBLE)

started = threading.Event()
start(compile_first)
started.wait()
in_child(lambda: doubles(ix.compile(DOUBLE)))

pure, stateful = ix.compile(DOUBLE), ix.compile(PROGRAM + SPIN)
start(lambda: [doubles(pure) for _ in range(200)])
for _ in range(3):
    in_child(lambda: doubles(pure))
in_child(lambda: stateful.add([1] * 4))

def hold():
    with stateful._loaded._instance.lock, forks.postponed():
        held.set()
        time.sleep(100)

def refused():
    doubles(pure)
    pytest.raises(ix.Error, stateful.add, [1] * 4).match("half updated")
    pytest.raises(ix.Error, ix.compile, DOUBLE).match("another thread was compiling")

held, forks.PATIENCE_SECONDS = threading.Event(), 0.01
start(hold)
held.wait()
in_child(refused)
""")


def test_a_program_says_why_it_cannot_be_pickled():
    program = ix.compile(DOUBLE)
    for clone, original in itertools.product([pickle.dumps, copy.deepcopy], [program, program.main]):
        with pytest.raises(ix.Error, match="cannot be pickled"):
            clone(original)


def test_threads_share_programs(target):
    pure, stateful = ix.compile(DOUBLE, target=target), ix.compile(PROGRAM, target=target)

    def work(number):
        assert (pure(np.full(20_000 + number, number, np.float32)) == 2 * number).all()
        return int(stateful([1] * 4)[0])

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(work, range(40))) == list(range(1, 41))


@pytest.mark.parametrize("engine", ["cpu", "interpreter"])
def test_arguments_of_every_layout(engine):
    program, x = ix.compile(DOUBLE, target=engine), np.arange(12, dtype=np.float32)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1)
    for each in x[::3], x[::-2], np.broadcast_to(x[5], 7), unaligned, x.astype(">f4")[::-1], x[:0]:
        assert np.array_equal(program(each), 2 * each)
    with pytest.raises(ix.Error, match="no keyword arguments, but was given 'self'"):
        program(self=x)
    with pytest.raises(ix.Error, match=r"not enough memory|memory ran out"):
        program(np.broadcast_to(x[0], 1 << 50))


@pytest.fixture(params=[1, 2])
def container(request, tmp_path, monkeypatch):
    """One with 96 MiB to spare, of which 32 are kept for Python. The limit is on a group above ours."""
    group, line = ("memory/pod", "4:memory:/pod/own") if request.param == 1 else ("pod", "0::/pod/own")
    names = (
        ("memory.limit_in_bytes", "memory.usage_in_bytes")
        if request.param == 1
        else ("memory.max", "memory.current")
    )
    files = {
        "proc/self/cgroup": line,
        "proc/meminfo": "MemAvailable:   99999999 kB\nSwapFree: 0 kB",
        f"sys/fs/cgroup/{group}/own/{names[0]}": "max",
        f"sys/fs/cgroup/{group}/{names[0]}": 500 * MIB,
        f"sys/fs/cgroup/{group}/{names[1]}": 450 * MIB,
        f"sys/fs/cgroup/{group}/memory.stat": f"{'total_' * (request.param == 1)}inactive_file {46 * MIB}",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory_limits, "SYSTEM", tmp_path)


def test_a_containers_limit_is_read(container):
    assert memory_limits.room() == 64 * MIB


ZEROS = """func.func @main(%n: index) -> tensor<?x?xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty(%n, %n) : tensor<?x?xf32>
  %r = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}"""


@pytest.mark.parametrize("container", [2], indirect=True)
@pytest.mark.parametrize("engine", ["cpu", "interpreter"])
def test_what_does_not_fit_a_container_is_refused(container, engine):
    program = ix.compile(ZEROS, target=engine)
    for size in 6000, 1 << 31, 1 << 32, -1:
        with pytest.raises(ix.Error, match=r"memory|negative"):
            program(size)
    assert program(100).shape == (100, 100)


def test_division_never_traps(target):
    names = ["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui"]
    tensor, host = "tensor<16xi32>", "i32"
    functions = [
        f"func.func @{name}(%x: {type_}, %y: {type_}) -> ({', '.join([type_] * len(names))}) {{\n"
        + "".join(f"%{each} = arith.{each} %x, %y : {type_}\n" for each in names)
        + f"return {', '.join(f'%{each}' for each in names)} : {', '.join([type_] * len(names))}\n}}"
        for name, type_ in [("vectors", tensor), ("host", host)]
    ]
    functions.append("""func.func @affine(%x: index, %y: index) -> index {
      %r = affine.apply affine_map<()[x, y] -> (x floordiv y + x ceildiv y + x mod y)>()[%x, %y]
      return %r : index
    }""")
    program, reference = (ix.compile("\n".join(functions), target=each) for each in (target, "interpreter"))
    for x, y in (7, 0), (-(2**31), -1), (-(2**31), 0):
        assert program.host(x, y) == reference.host(x, y)
        assert np.array_equal(program.vectors([x] * 16, [y] * 16), reference.vectors([x] * 16, [y] * 16))
    assert program.affine(7, 0) == -1 + -1 + 7
    assert program.affine(-(2**63), -1) == 0

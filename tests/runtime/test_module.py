"""Compiled programs as Python sees them: results, memory, threads, failures and interrupts."""

import _thread
import copy
import gc
import inspect
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from irexplorer.backends.llvm.host import compile_host
from irexplorer.dialects import vm
from irexplorer.errors import Error
from irexplorer.interpreter import hal_runtime
from irexplorer.ir import format_ir, parse
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import run_pipeline
from irexplorer.runtime import DeviceArray, LoadedModule
from irexplorer.runtime.cpu import executable
from irexplorer.runtime.device import Storage
from irexplorer.runtime.host.blocks import SPARE_BUDGET, CachingDevice
from irexplorer.runtime.host.buffers import Buffer
from irexplorer.runtime.host.imports import IMPORTS

PROGRAM = """
util.global private mutable @total = dense<0.0> : tensor<4xf32>
func.func @accumulate(%x: tensor<4xf32>) -> tensor<4xf32> {
  %old = util.global.load @total : tensor<4xf32>
  %new = arith.addf %old, %x : tensor<4xf32>
  util.global.store %new, @total : tensor<4xf32>
  return %new : tensor<4xf32>
}
func.func @replace(%x: tensor<4xf32>) {
  util.global.store %x, @total : tensor<4xf32>
  return
}
"""

PURE = """
func.func @square(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.mulf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
func.func @aliases(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %constant = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %y = arith.negf %x : tensor<4xf32>
  return %x, %constant, %y, %y : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}
func.func @fibonacci(%first: tensor<4xi64>, %trips: index, %fail_at: index) -> tensor<4xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last:2 = scf.for %i = %c0 to %trips step %c1
      iter_args(%a = %first, %b = %first) -> (tensor<4xi64>, tensor<4xi64>) {
    %sum = arith.addi %a, %b : tensor<4xi64>
    %fine = arith.cmpi ne, %i, %fail_at : index
    cf.assert %fine, "asked to fail"
    scf.yield %b, %sum : tensor<4xi64>, tensor<4xi64>
  }
  return %last#1 : tensor<4xi64>
}
func.func @peek(%size: index, %offset: index) -> f32 {
  %c0 = arith.constant 0 : index
  %device = hal.devices.get %c0 : !hal.device
  %allocator = hal.device.allocator<%device : !hal.device> : !hal.allocator
  %buffer = hal.allocator.allocate<%allocator : !hal.allocator> : !hal.buffer{%size}
  %y = hal.buffer.load<%buffer : !hal.buffer>[%offset] : f32
  return %y : f32
}
func.func @ones(%n: index) -> tensor<?xf32> {
  %one = arith.constant 1.0 : f32
  %y = tensor.splat %one[%n] : tensor<?xf32>
  return %y : tensor<?xf32>
}
func.func @add(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %c = arith.addf %a, %b : tensor<?xf32>
  return %c : tensor<?xf32>
}
func.func @correlate(%signal: tensor<?xf32>, %taps: tensor<?xf32>, %out: tensor<?xf32>) -> tensor<?xf32> {
  %y = linalg.generic {
    indexing_maps = [affine_map<(i, k) -> (i + k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
    iterator_types = ["parallel", "reduction"]
  } ins(%signal, %taps : tensor<?xf32>, tensor<?xf32>) outs(%out : tensor<?xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %product = arith.mulf %a, %b : f32
    %more = arith.addf %sum, %product : f32
    linalg.yield %more : f32
  } -> tensor<?xf32>
  return %y : tensor<?xf32>
}
func.func @last_index(%step: index) -> index {
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %last = scf.for %i = %c0 to %c5 step %step iter_args(%a = %c0) -> index {
    scf.yield %i : index
  }
  return %last : index
}
func.func @depth(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %done = arith.cmpi eq, %n, %c0 : i64
  cf.cond_br %done, ^bottom, ^deeper
^bottom:
  return %c0 : i64
^deeper:
  %fewer = arith.subi %n, %c1 : i64
  %below = func.call @depth(%fewer) : (i64) -> i64
  %here = arith.addi %below, %c1 : i64
  return %here : i64
}
"""

X = np.arange(4, dtype=np.float32)
ONES = np.ones(4, np.int64)


def lowered(text, **options):
    module = parse(text)
    run_pipeline(module, default_pipeline(**options).remaining(module))
    return module


@pytest.fixture(scope="module")
def image():
    return compile_host(lowered(PURE))


@pytest.fixture
def loaded(image):
    return LoadedModule(image)


def device_of(array):
    return CachingDevice(Storage(Buffer(array.handle).storage).device)


def address(array):
    return np.asarray(array).ctypes.data


def test_the_runtime_has_every_import_that_the_compiler_may_use():
    assert IMPORTS.keys() == hal_runtime.IMPORTS.keys() == vm.known_imports().keys()
    for name, signature in vm.known_imports().items():
        words = sum(1 + isinstance(type_, vm.VariadicType) for type_ in signature.inputs)
        assert len(inspect.signature(IMPORTS[name].declaration).parameters) == 1 + words, name


@pytest.mark.parametrize("size", [0, 1, 7, 100_003])
def test_one_compilation_serves_every_size(loaded, size):
    x = np.arange(size, dtype=np.float32)
    for argument in (x, loaded.to_device(x), x.astype(">f4")):
        np.testing.assert_array_equal(loaded.functions["square"](argument), x * x)


def test_a_result_acts_like_a_numpy_array(loaded):
    y = loaded.functions["square"](X)
    assert isinstance(y, DeviceArray)
    assert (repr(y), str(y), len(y), list(y)) == (repr(X * X), str(X * X), 4, [0, 1, 4, 9])
    assert (y.shape, y.dtype, y.ndim, y.sum(), y[2], np.mean(y)) == ((4,), np.float32, 1, 14, 4, 3.5)
    np.testing.assert_array_equal(np.sqrt(y) + 1 - X @ y, X + 1 - 36)
    np.testing.assert_array_equal(np.concatenate([y, y])[4:], y)
    for twin in (copy.copy(y), copy.deepcopy(y), pickle.loads(pickle.dumps(y)), np.array(y)):
        np.testing.assert_array_equal(twin, y)
        assert not np.shares_memory(twin, y)
    assert address(y) == address(y) == np.from_dlpack(y).ctypes.data


def test_to_device_copies_to_aligned_memory(loaded):
    x = X.copy()
    placed = loaded.to_device(x[::-1])
    x[:] = 0
    assert placed.tolist() == [3, 2, 1, 0]
    assert address(placed) % 64 == 0


@pytest.mark.parametrize("on_device", [False, True])
def test_no_result_shares_memory_with_anything(loaded, on_device):
    x = loaded.to_device(X) if on_device else X.copy()
    expected = [X, [1, 2, 3, 4], -X, -X]
    for _ in range(2):
        for result, wanted in zip(loaded.functions["aliases"](x), expected, strict=True):
            np.testing.assert_array_equal(result, wanted)
            np.asarray(result)[:] = 99
    np.testing.assert_array_equal(x, X)


def test_a_global_is_apart_from_arguments_and_results():
    loaded = LoadedModule(compile_host(lowered(PROGRAM)))
    for x in (X.copy(), loaded.to_device(X)):
        assert loaded.functions["replace"](x) is None
        x[:] = 1
        first, second = (loaded.functions["accumulate"](x) for _ in range(2))
        assert (first.tolist(), second.tolist(), x.tolist()) == ([1, 2, 3, 4], [2, 3, 4, 5], [1, 1, 1, 1])
        second[:] = 0
        assert loaded.functions["accumulate"](x).tolist() == [3, 4, 5, 6]


def test_calls_that_change_a_global_take_turns():
    accumulate = LoadedModule(compile_host(lowered(PROGRAM))).functions["accumulate"]
    with ThreadPoolExecutor(4) as threads:
        totals = threads.map(lambda _: int(accumulate([1, 1, 1, 1])[0]), range(500))
        assert sorted(totals) == list(range(1, 501))


def test_threads_get_their_own_results(loaded):
    def call(size):
        x = np.full(size * 100, size, np.float32)
        return (loaded.functions["square"](x) == x * x).all()

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(call, range(300)))


def test_memory_is_reused_but_a_result_in_use_is_not(loaded):
    square = loaded.functions["square"]
    kept = np.asarray(square(X))
    assert len({address(square(X + 1)) for _ in range(20)}) == 1
    np.testing.assert_array_equal(kept, X * X)


def test_the_cache_is_bounded(loaded):
    results = [loaded.functions["ones"](1 << 18) for _ in range(100)]
    device = device_of(results[0])
    results.clear()
    assert 0 < device.cached_bytes <= SPARE_BUDGET + (2 << 20)


def test_neither_a_loop_nor_a_failure_leaks(loaded):
    fibonacci, first = loaded.functions["fibonacci"], loaded.to_device(ONES)
    device = device_of(first)
    references = device.references  # each live allocation holds one
    assert fibonacci(first, 10, -1).tolist() == [144] * 4
    fibonacci(first, 10_000, -1)
    with pytest.raises(Error, match="@fibonacci failed: asked to fail"):
        fibonacci(first, 100, 50)
    assert (device.references, Buffer(first.handle).references) == (references, 1)
    assert device.cached_bytes < 1000


def test_everything_goes_with_the_program_but_its_results(image):
    gc.collect()
    executables = len(executable._libraries)
    loaded = LoadedModule(image)
    y = loaded.functions["square"](X)
    loaded.functions["square"](X)
    assert len(executable._libraries) > executables
    del loaded
    assert len(executable._libraries) == executables
    assert (device_of(y).references, device_of(y).cached_bytes) == (1, 0)
    np.testing.assert_array_equal(LoadedModule(image).functions["square"](y), X**4)


@pytest.mark.parametrize(
    ("function", "arguments", "words"),
    [
        ("peek", (16, 13), "outside its buffer"),
        ("peek", (16, -1), "outside its buffer"),
        ("ones", (1 << 50,), "ran out of memory"),
        ("ones", (-1,), "negative"),
        ("add", (X, X[:3]), r"operand 1 does not fit the other operands \(at <input>:\d+:8\)"),
        ("correlate", (X, X[:2], X), "axis 0 of operand 0 does not fit"),
        ("last_index", (0,), "step must be positive"),
        ("depth", (-1,), "too deeply"),
    ],
)
def test_a_failure_is_an_error_and_the_program_lives_on(loaded, function, arguments, words):
    with pytest.raises(Error, match=words):
        loaded.functions[function](*arguments)
    assert loaded.functions["depth"](100) == 100


def test_a_window_may_reach_the_last_element_and_an_empty_loop_reads_nothing(loaded):
    assert loaded.functions["correlate"](X, [1, 1], [0, 0, 0]).tolist() == [1, 3, 5]
    assert loaded.functions["correlate"]([], [], [7, 7, 7]).tolist() == [7, 7, 7]


@pytest.fixture
def interruptible():
    """A shell's background job inherits an ignored SIGINT, and then nothing would end the loop."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("interruptible")
def test_an_endless_loop_yields_to_an_interrupt(loaded):
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        threading.Timer(0.05, _thread.interrupt_main).start()
        loaded.functions["fibonacci"](ONES, 1 << 62, -1)
    assert loaded.functions["fibonacci"](ONES, 1, -1).tolist() == [2] * 4


def test_a_constant_is_neither_copied_nor_given_to_llvm():
    weights = np.arange(100_000, dtype=np.float32)
    module = lowered(f"""
    func.func @add(%x: tensor<100000xf32>) -> tensor<100000xf32> {{
      %weights = arith.constant dense<"0x{weights.tobytes().hex()}"> : tensor<100000xf32>
      %y = arith.addf %x, %weights : tensor<100000xf32>
      return %y : tensor<100000xf32>
    }}""")
    image = compile_host(module)
    (constant,) = (op for op in module.walk(vm.Rodata) if op.contents.size == weights.nbytes)
    assert any(np.shares_memory(data, constant.value.array) for data in image.rodata)
    assert len(image.host_code) < 20_000
    np.testing.assert_array_equal(LoadedModule(image).functions["add"](weights), 2 * weights)


def test_the_final_text_is_a_whole_program():
    image = compile_host(parse(format_ir(lowered(PROGRAM, devices={"a": "cpu", "b": "cpu"}))))
    np.testing.assert_array_equal(LoadedModule(image).functions["accumulate"](X), X)


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(Error, match="loading the program failed: HAL device `third` not found"):
        LoadedModule(compile_host(lowered(PROGRAM, devices={"third": "cpu:2"})))

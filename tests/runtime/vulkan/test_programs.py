"""Vulkan programs as Python sees them: results, arrays, memory, threads and several devices."""

import functools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.runtime import vulkan
from support.vulkan_programs import STATEFUL, THERE_AND_BACK, X, load

ONES = np.ones(4, np.int32)


@pytest.fixture(params=["unified", "staged"])
def loaded(request, monkeypatch):
    staged = request.param == "staged"
    monkeypatch.setattr(vulkan, "create_device", functools.partial(vulkan.create_device, staged=staged))
    return load()


def test_arguments_constants_and_scalars_reach_the_device_and_come_back(loaded):
    assert loaded.functions["scale"](X).tolist() == [0, 2, 6, 12]
    assert loaded.functions["negated_element"](X, 3) == -3
    assert loaded.functions["square"](X[:0]).shape == (0,)
    assert loaded.functions["square"](X[:0]).tolist() == []


def test_an_array_larger_than_the_staging_buffer_crosses_whole(loaded):
    large = np.random.default_rng(0).integers(0, 256, (9 << 20) + 3, np.uint8)
    np.testing.assert_array_equal(loaded.to_device(large), large)


def test_a_device_array_can_be_edited_but_its_numpy_copy_cannot(loaded):
    y = loaded.to_device(X)
    before = np.asarray(y)
    y[0] = 5
    y += 1
    np.add.at(y, [3], 1)
    assert isinstance(y, type(loaded.to_device(X)))
    assert loaded.functions["scale"](y).tolist() == [6, 4, 9, 20]
    assert (str(y), before.tolist()) == ("[6. 2. 3. 5.]", X.tolist())
    assert pickle.loads(pickle.dumps(y)).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        y[:2][0] = 1


def test_a_repeated_call_only_submits(loaded):
    scale, fibonacci = loaded.functions["scale"], loaded.functions["fibonacci"]
    x, ones = loaded.to_device(X), loaded.to_device(ONES)
    for _ in range(3):
        before = vulkan.counters()
        scale(x)
        fibonacci(ones, 20)
    assert set(vulkan.counters() - before) == {"submissions"}
    assert fibonacci(ones, 20).tolist() == [17711] * 4


def test_an_argument_is_uploaded_once_however_often_it_is_used():
    fibonacci = load().functions["fibonacci"]
    before = vulkan.counters()
    assert fibonacci(ONES, 5).tolist() == [13] * 4
    assert (vulkan.counters() - before)["uploads"] == 1


def test_recordings_are_bounded(held):
    from irexplorer.runtime.vulkan.recordings import MOST_IDLE

    ones = load().functions["ones"]
    before = held()[1]
    for size in range(1, MOST_IDLE + 100):
        ones(size)
    assert MOST_IDLE < held()[1] - before < MOST_IDLE + 50
    assert ones(1).tolist() == [1]


def test_everything_goes_with_the_program_and_its_results(held):
    before = held()
    loaded = load()
    y = loaded.functions["scale"](X)
    del loaded
    assert held()[1] == before[1] + 1
    assert y.tolist() == [0, 2, 6, 12]
    del y
    assert held() == before


def test_globals_stay_on_the_device():
    accumulate = load(STATEFUL).functions["accumulate"]
    first = accumulate(X)
    first[0] = 100
    assert accumulate(X).tolist() == [0, 2, 4, 6]


def test_arrays_pass_between_programs_and_targets():
    gpu, other, cpu = load(), load(), load(STATEFUL, "cpu")
    y = gpu.functions["square"](cpu.to_device(X))
    assert other.functions["scale"](y).tolist() == [0, 2, 12, 36]
    cpu.functions["accumulate"](y)
    assert cpu.functions["accumulate"](y).tolist() == [0, 2, 8, 18]
    assert y.tolist() == [0, 1, 4, 9]


@pytest.mark.parametrize(("a", "b"), [("cpu", "vulkan"), ("vulkan", "cpu")])
def test_a_program_spans_the_cpu_and_a_gpu(a, b):
    loaded = load(THERE_AND_BACK, a=a, b=b)
    for place in (np.asarray, loaded.to_device, load().to_device):
        assert loaded.functions["main"](place(X), place(X + 1)).tolist() == [0, 3, 10, 21]


def test_each_thread_gets_its_own_results_and_failures():
    loaded = load()

    def call(number):
        try:
            y = loaded.functions["gather"](X + number, [3, 0 if number % 3 else 4])
        except ix.Error as error:
            return error.cause
        return y.tolist() + loaded.functions["fibonacci"](ONES * number, 8).tolist()

    outside = "an index or a range lies outside its buffer"
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(call, range(60)))
    assert results == [[n + 3, n, *[55 * n] * 4] if n % 3 else outside for n in range(60)]


def test_the_last_steps_are_interpreted_and_the_commands_timed():
    trace = ix.trace(THERE_AND_BACK, devices={"a": "cpu", "b": "vulkan"})
    for step in trace:
        if step.phase in ("hal", "vm") and step.changed:
            assert step.run(X, X + 1).tolist() == [0, 3, 10, 21], step.name
    loaded = trace.profile(X, X + 1)
    assert len(loaded.events) == 5


def test_jit_takes_the_target():
    assert ix.jit(lambda x: x + x, target="vulkan")(X).tolist() == [0, 2, 4, 6]

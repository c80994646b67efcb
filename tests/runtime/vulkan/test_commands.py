"""Copies, fills and grids that Vulkan has no single command for, and the suballocator."""

import random

import numpy as np
import pytest

from irexplorer.runtime import contexts
from irexplorer.runtime.device import Device
from irexplorer.runtime.host import commands, vm
from irexplorer.runtime.host.objects import release
from support.vulkan_programs import load


@pytest.mark.parametrize("placed_on", ["vulkan", "cpu"])
def test_copies_and_fills_agree_with_numpy_at_any_alignment(placed_on):
    loaded, choose = load(), random.Random(0)
    expected = np.random.default_rng(0).integers(0, 256, 2000, np.uint8)
    array = (loaded if placed_on == "vulkan" else load("", "cpu")).to_device(expected)
    device = Device(loaded._instance.device)
    with contexts.borrowed() as context:
        recorded = commands.create_commands(context, device)
        for _ in range(200):
            length = choose.choice([0, 1, 2, 3, 5, 8, choose.randrange(40), choose.randrange(700)])
            source, target = (choose.randrange(len(expected) - length) for _ in range(2))
            if size := choose.choice([0, 0, 1, 2, 4, 8]):
                pattern = choose.randbytes(size)
                word = int.from_bytes(pattern, "little")
                commands.record_fill(context, recorded, array.handle, target, length, word, size)
                expected[target : target + length] = list((pattern * length)[:length])
            else:
                commands.record_copy(context, recorded, array.handle, source, array.handle, target, length)
                expected[target : target + length] = expected[source : source + length].copy()
            commands.record_barrier(context, recorded)
        assert not vm.submit_and_wait(context, device, recorded)
        release(recorded)
    np.testing.assert_array_equal(array, expected)


def test_a_grid_past_the_limit_is_cut_into_pieces(adapter, monkeypatch):
    monkeypatch.setattr(adapter, "largest_grid", (3, 3, 3))
    x = np.arange(50_001, dtype=np.float32)
    np.testing.assert_array_equal(load().functions["square"](x), x * x)


def test_parts_of_a_heap_never_overlap_and_join_up_when_freed(adapter):
    from irexplorer.runtime.vulkan.connection import connect
    from irexplorer.runtime.vulkan.memory import LOCAL, Heap

    choose, parts = random.Random(0), []
    with connect(adapter).turn() as logical:
        heap = Heap(adapter, logical.handle, [LOCAL], chunk_bytes=1 << 16)
        for _ in range(400):
            if parts and choose.random() < 0.45:
                parts.pop(choose.randrange(len(parts))).close()
            else:
                parts.append(heap.allocate(choose.choice([0, 100, 3000, 20_000, 70_000])))
            ends = [end for p in sorted(parts, key=_start) for end in (_start(p), _start(p) + p.size)]
            assert ends == sorted(ends)
        assert len(heap.chunks) < len(parts)
        for part in parts:
            part.close()
        assert not heap.chunks


def _start(part):
    return part.chunk.address + part.offset

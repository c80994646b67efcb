"""Tiling, packing and vectorising work from indexing maps alone, so any einsum must come out right."""

import dataclasses
import random

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.passes.codegen.cpu import cache_blocks
from irexplorer.passes.codegen.cpu import schedule as cpu_schedule
from irexplorer.runtime.cpu import Cpu, describe_cpu
from irexplorer.runtime.vulkan import Gpu

SPECS = [
    "ik,kj->ij", "ik,jk->ij", "ki,kj->ji", "bik,bkj->bij", "ibk,jbk->bji", "ikl,lkj->ij",
    "ik,k->i", "k,kj->j", "k,k->", "ij,ij->j", "ijk,ik->ji", "ij,ji->ij",
    "i,j->ij", "abcde,e->edcba", "ii,i->i",
]  # fmt: skip
DTYPES = {"f32": np.float32, "f64": np.float64, "i32": np.int32, "i8": np.int8}


def program(spec, sizes, element, dynamic):
    """`max(einsum(x, y), -3)`, as hand-written linalg. The result's shape comes in as a third argument."""
    operands = spec.replace("->", ",").split(",")
    loops = list(dict.fromkeys("".join(operands)))
    x, y, z = (
        f"tensor<{''.join('?x' if a in dynamic else f'{sizes[a]}x' for a in axes)}{element}>"
        for axes in operands
    )
    maps = [f"affine_map<({', '.join(loops)}) -> ({', '.join(axes)})>" for axes in operands]
    kinds = ", ".join('"parallel"' if loop in operands[2] else '"reduction"' for loop in loops)
    same = f"affine_map<({', '.join(operands[2])}) -> ({', '.join(operands[2])})>"
    suffix, maximum, point = ("f", "maximumf", ".0") if element[0] == "f" else ("i", "maxsi", "")
    return f"""
    func.func @main(%x: {x}, %y: {y}, %z: {z}) -> {z} {{
      %zero = arith.constant 0{point} : {element}
      %least = arith.constant -3{point} : {element}
      %start = linalg.fill ins(%zero : {element}) outs(%z : {z}) -> {z}
      %sum = linalg.generic {{indexing_maps = [{", ".join(maps)}], iterator_types = [{kinds}]}}
          ins(%x, %y : {x}, {y}) outs(%start : {z}) {{
      ^bb0(%a: {element}, %b: {element}, %c: {element}):
        %p = arith.mul{suffix} %a, %b : {element}
        %s = arith.add{suffix} %c, %p : {element}
        linalg.yield %s : {element}
      }} -> {z}
      %r = linalg.generic {{indexing_maps = [{same}],
          iterator_types = [{", ".join(['"parallel"'] * len(operands[2]))}]}}
          outs(%sum : {z}) {{
      ^bb0(%a: {element}):
        %m = arith.{maximum} %a, %least : {element}
        linalg.yield %m : {element}
      }} -> {z}
      return %r : {z}
    }}"""


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spec", SPECS)
def test_einsum(spec, seed, target, monkeypatch):
    chance = random.Random(f"{spec}{seed}")
    letters = sorted(set(filter(str.isalpha, spec)))
    choices = [1, 3, 8, 17, 37, 64, 70, 133] if len(letters) < 4 else [1, 2, 5, 9, 19]
    sizes = {letter: chance.choice(choices) for letter in letters}
    element, dynamic = (
        chance.choice(list(DTYPES)),
        [letter for letter in letters if seed == 2 and chance.random() < 0.6],
    )
    # The schedules of other processors, and of far larger tensors, must be right here too.
    width, registers = chance.choice([(16, 16), (16, 32), (32, 16), (64, 32)])
    cpu = dataclasses.replace(
        describe_cpu(), native_vector_size=width, vector_registers=registers, l2_bytes=1 << 14
    )
    monkeypatch.setattr(cpu_schedule, "Cpu", type("Fixed", (Cpu,), {"from_config": lambda _: cpu}))
    monkeypatch.setattr(cache_blocks, "WORK_PER_WORKGROUP", chance.choice([64, 4096]))
    gpu = Gpu(
        compute_units=chance.choice([1, 64]),
        subgroup_arithmetic=chance.random() < 0.5,
        max_threads=chance.choice([128, 1024]),
        most_unrolled_trips=0,
        shared_bytes=chance.choice([4 << 10, 32 << 10]),
    )
    monkeypatch.setattr(Gpu, "from_config", lambda _: gpu)
    generator = np.random.default_rng(seed)
    shapes = [[sizes[axis] for axis in axes] for axes in spec.replace("->", ",").split(",")]
    x, y, z = (generator.integers(-4, 5, shape).astype(DTYPES[element]) for shape in shapes)
    result = ix.compile(program(spec, sizes, element, dynamic), target=target)(x, y, z)
    np.testing.assert_array_equal(result, np.maximum(np.einsum(spec, x, y), -3))

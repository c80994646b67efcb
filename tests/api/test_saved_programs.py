"""`program.save` and `ix.load`, and the files that they must refuse."""

import dataclasses
import json
import os
import random
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import irexplorer as ix
from irexplorer import cli
from irexplorer.api import program as programs
from irexplorer.backends.llvm import toolchain
from irexplorer.runtime import ProgramImage
from irexplorer.runtime.cpu import describe_cpu, executable

SOURCE = """
util.global private mutable @count = 0 : i32

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %steps = stablehlo.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %y = stablehlo.add %x, %steps : tensor<4xf32>
  return %y : tensor<4xf32>
}
func.func @same(%x: tensor<?xbf16>) -> tensor<?xbf16> {
  return %x : tensor<?xbf16>
}
func.func @save(%more: i32) -> i32 {
  %before = util.global.load @count : i32
  %after = arith.addi %before, %more : i32
  util.global.store %after, @count : i32
  return %after : i32
}
"""
X, EXPECTED = np.ones(4, np.float32), [2, 3, 4, 5]
VERSION_1 = Path(__file__).with_name("program_version_1")
LOAD_AND_CALL = """
import sys, irexplorer as ix
print(ix.load(sys.argv[1])([1, 1, 1, 1]).tolist())
print(*sorted({name.split(".")[1] for name in sys.modules if name.startswith("irexplorer.")}))
"""


@pytest.fixture(scope="module")
def original():
    return ix.compile(SOURCE)


@pytest.fixture
def saved(original, tmp_path):
    original.save(tmp_path / "f.irx")
    return tmp_path / "f.irx"


@pytest.fixture
def nothing_runs(monkeypatch):
    monkeypatch.setattr(programs, "LoadedModule", lambda image: pytest.fail("the program was loaded"))


def rewrite_manifest(path, **changes):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | changes)
    write_members(path, members)


def write_members(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def plain(image):
    return {
        field.name: [each.tobytes() for each in value] if field.name == "rodata" else value
        for field in dataclasses.fields(ProgramImage)
        for value in [getattr(image, field.name)]
    }


def test_a_loaded_program_is_the_one_that_was_saved(original, saved):
    loaded = ix.load(saved)
    assert plain(loaded._compiled.image) == plain(original._compiled.image)
    assert repr(loaded) == repr(original)
    assert loaded(X).tolist() == EXPECTED
    assert loaded.same(np.ones(3, ml_dtypes.bfloat16)).dtype == ml_dtypes.bfloat16
    loaded.save(saved)
    assert ix.load(saved)(X).tolist() == loaded(X).tolist() == EXPECTED


def test_a_function_named_save_is_still_called_and_globals_start_afresh(saved):
    program = ix.load(saved)
    assert [program["save"](2), program["save"](3)] == [2, 5]
    program.save(saved)
    assert ix.load(saved)["save"](1) == 1
    assert program.save(2) == 7


@pytest.mark.vulkan
def test_one_file_runs_on_vulkan_or_else_on_the_cpu_without_the_compiler(tmp_path):
    from irexplorer.runtime import vulkan

    path = tmp_path / "f.irx"
    ix.compile(SOURCE, target="vulkan,cpu").save(path)
    program, before = ix.load(path), vulkan.counters()["submissions"]
    assert program(X).tolist() == EXPECTED
    assert vulkan.counters()["submissions"] > before
    printed = subprocess.check_output(
        [sys.executable, "-c", LOAD_AND_CALL, path],
        env=os.environ | {"VK_DRIVER_FILES": str(tmp_path / "none.json")},
        cwd=Path(__file__).parents[2],
        text=True,
    )
    assert printed.splitlines() == [
        "[2.0, 3.0, 4.0, 5.0]",
        "api collector errors forks limits runtime weights",
    ]


def test_a_large_constant_is_stored_once_and_read_without_a_second_copy(tmp_path):
    weights = np.random.default_rng(0).random((2048, 1024), np.float32)
    flat, x = weights.reshape(-1).copy(), np.float32(2)
    program = ix.compile(lambda x: (x * weights, x + flat), x)
    tracemalloc.start()
    try:
        program.save(tmp_path / "f.irx")
        assert tracemalloc.get_traced_memory()[1] < weights.nbytes / 2
        loaded = ix.load(tmp_path / "f.irx")
        assert tracemalloc.get_traced_memory()[1] < 1.5 * weights.nbytes
    finally:
        tracemalloc.stop()
    assert (tmp_path / "f.irx").stat().st_size < 1.1 * weights.nbytes
    np.testing.assert_array_equal(loaded(x)[1], x + flat)


def test_no_cut_or_changed_byte_alters_what_runs(original, saved, monkeypatch):
    monkeypatch.setattr("irexplorer.api.storage.loading.load_program", lambda compiled: plain(compiled.image))
    whole, refused, generator = saved.read_bytes(), 0, random.Random(0)
    # The archive's directory, at its end, has no checksum of its own.
    for place in [*generator.sample(range(len(whole)), 40), *range(len(whole) - 250, len(whole), 3)]:
        saved.write_bytes(whole[:place])
        with pytest.raises(ix.Error, match="is damaged"):
            ix.load(saved)
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        try:
            assert ix.load(saved) == plain(original._compiled.image)
        except ix.Error:
            refused += 1
    assert refused > 40


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"version": 3}, "saved by a newer irexplorer"),
        ({"imports": ["hal.teleport"]}, "it calls hal.teleport, which this release lacks"),
        ({"format": "other"}, "not a file that irexplorer saved"),
        ({"platform": "embedded-elf-riscv_64"}, "its code is embedded-elf-riscv_64"),
    ],
)
def test_a_newer_or_foreign_file_is_refused(saved, nothing_runs, changes, words):
    rewrite_manifest(saved, **changes)
    with pytest.raises(ix.Error, match=words):
        ix.load(saved)


def test_features_that_the_processor_lacks_are_refused(saved, nothing_runs, monkeypatch):
    lesser = dataclasses.replace(describe_cpu(), cpu_features="+abacus")
    monkeypatch.setattr(executable, "describe_cpu", lambda: lesser)
    with pytest.raises(ix.Error, match=r"cannot run .*f.irx\n.*the program needs .* lacks"):
        ix.load(saved)


def test_a_save_that_is_cut_off_leaves_the_old_file(original, saved, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    saved.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        original.save(saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [b"old"]


def test_mistakes_are_explained(original, saved):
    for mistake, words in [
        (lambda: original.save(saved.with_suffix(".mlir")), "ends in .irx"),
        (lambda: ix.compile(SOURCE, target="interpreter").save(saved), "has no code to save"),
        (lambda: ix.compile(str(saved)), "name of a saved program"),
        (lambda: ix.compile(saved), "a program with ix.load"),
        (lambda: ix.explore(saved), "has no steps to show"),
    ]:
        with pytest.raises(ix.Error, match=words):
            mistake()


def test_irx_compiles_to_a_file_and_runs_it(tmp_path, monkeypatch, capsys):
    def irx(line):
        return cli.main(line.split()), "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    Path("f.mlir").write_text(SOURCE)
    assert irx("compile f.mlir -o f.irx") == (0, "")
    assert irx("run f.irx --input=1") == (0, "result[0]: 4xf32=2 3 4 5\n")
    assert "keeps its own target" in irx("run f.irx --target=vulkan")[1]
    assert "whole pipeline" in irx("compile f.mlir --compile-to=flow -o f.irx")[1]
    other = "neoverse-n1" if "x86" in describe_cpu().target_triple else "x86-64"
    assert irx(f"compile f.mlir --cpu={other} -o f.irx") == (0, "")
    assert f"its code is {describe_cpu(other).executable_format}" in irx("run f.irx --input=1")[1]


def machine_code(path):
    return toolchain.object_file(path.read_text(), describe_cpu("generic"), optimize=False)


def thawed(folder, kernels, file):
    """A program that release 1 saved, from its members, which are kept as text."""
    frozen = json.loads((folder / "members.json").read_text())
    if frozen["manifest.json"]["platform"] != describe_cpu().executable_format:
        pytest.skip("the example is for another kind of machine")
    document = frozen["program.json"]
    constants = {name: text.encode("latin-1") for name, text in frozen.pop("constants").items()}
    constants[document["rodata"][document["executables"][0]]] = kernels
    members = {name: json.dumps(each) for name, each in frozen.items()}
    members["host.o"] = machine_code(folder / "host.ll")
    write_members(file, members | {f"constants/{name}": data for name, data in constants.items()})
    return ix.load(file)


def test_version_1_still_loads_and_runs(tmp_path):
    program = thawed(VERSION_1, machine_code(VERSION_1 / "kernels.ll"), tmp_path / "f.irx")
    assert program(X).tolist() == EXPECTED


@pytest.mark.vulkan
def test_version_1_for_vulkan_still_loads_and_runs(tmp_path):
    folder = VERSION_1.with_name("vulkan_program_version_1")
    words = [int(word, 16) for word in (folder / "kernels.spv.hex").read_text().split()]
    scale = thawed(folder, np.array(words, "<u4").tobytes(), tmp_path / "f.irx")
    x = np.arange(1000, dtype=np.float32)
    np.testing.assert_array_equal(scale(x, 2.5), x * 2.5)

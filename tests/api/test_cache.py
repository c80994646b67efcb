"""The cache on disk: what makes a hit, and what must not."""

import dataclasses
import errno
import os
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.api import building
from irexplorer.api.inputs.sources import load
from irexplorer.api.options import Options
from irexplorer.api.storage import cache, own_code, saved_programs
from irexplorer.api.storage.cache import Cache
from irexplorer.api.storage.module_identity import identity_of
from irexplorer.runtime.cpu import describe_cpu
from irexplorer.runtime.host import vm
from irexplorer.runtime.native import address_of
from irexplorer.runtime.vulkan import Gpu

DOUBLE = "func.func @main(%x: i32) -> i32 {\n  %y = arith.addi %x, %x : i32\n  return %y : i32\n}\n"
ROOT = Path(__file__).parents[2]
COMPILE = f"""
import sys, irexplorer as ix
assert ix.compile({DOUBLE!r})(4) == 8
print(*sorted({{name.split(".")[1] for name in sys.modules if name.startswith("irexplorer.")}}))
"""
EXTENSIONS = f"""
from irexplorer.api.storage.own_code import digest
from irexplorer.api.extending.own_steps import known_passes
from irexplorer.dialects import arith
from irexplorer.interpreter import meanings
from irexplorer.ir import dialect, Op
from irexplorer.passes import flow
from irexplorer.rewrite import Declined, Pass, Step, canonical

known_passes()
assert digest()

def noticed(undo):
    assert digest() is None
    undo()
    assert digest()

flow.STEPS.append(Step(Pass("mine", lambda module: None), why="to see"))
noticed(flow.STEPS.pop)
last = flow.STEPS.pop()
noticed(lambda: flow.STEPS.append(last))
meanings._meanings[Op] = lambda op, frame: None
noticed(meanings._meanings.popitem)
arith.AddI.verify_more = lambda op: None
noticed(lambda: delattr(arith.AddI, "verify_more"))
dialect.Dialect("mine").op("op")(type("Mine", (Op,), {{}}))
noticed(dialect._dialects.popitem)

@canonical
def subtract_instead(op: arith.AddI, build):
    return build(arith.SubI(op.lhs, op.rhs)) if op.lhs is op.rhs else Declined("they differ")

assert ix.compile({DOUBLE!r})(4) == 0
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A cache that is on. Other tests have left ops and passes of their own in this process's compiler."""
    monkeypatch.setenv("IRX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("IRX_CACHE_MEGABYTES", "1")
    monkeypatch.setattr(own_code, "digest", lambda: "the compiler")
    address_of(vm.invoke)  # Compiles the runtime now, so that the entries below are all programs.
    return tmp_path / "cache"


@pytest.fixture
def compilations(monkeypatch):
    """Has an item for each time that the pipeline has run."""
    runs, lower = [], building.lower
    monkeypatch.setattr(building, "lower", lambda *arguments: runs.append(None) or lower(*arguments))
    return runs


@pytest.fixture(scope="module")
def compiled():
    return building.lower(load(DOUBLE), Options())


def test_a_fresh_process_hits_without_the_compiler_and_notices_extensions(folder):
    def python(script):
        return subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)

    assert "passes" in python(COMPILE + EXTENSIONS)
    no_translator = "from irexplorer.runtime.native import jit; del jit.Translator"
    assert python(no_translator + COMPILE) == "api collector errors forks limits runtime weights\n"


def test_the_same_source_hits_and_cache_false_neither_reads_nor_writes(folder, compilations):
    assert ix.compile(DOUBLE, cache=False)(4) == 8
    assert not folder.exists()
    assert [ix.compile(DOUBLE, cache=each)(4) for each in (True, True, False)] == [8, 8, 8]
    assert len(compilations) == 3
    if os.name == "posix":
        assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


def test_a_file_is_known_by_its_contents_and_its_name(folder, compilations, tmp_path):
    path = tmp_path / "f.mlir"
    for text, expected in [(DOUBLE, 6), (DOUBLE.replace("addi", "muli"), 9), (DOUBLE, 6)]:
        path.write_text(text)
        assert ix.compile(path)(3) == expected
    assert len(compilations) == 2
    ix.compile(path.rename(tmp_path / "g.mlir"))
    assert len(compilations) == 3


def test_a_function_is_known_by_every_element_of_its_constants(folder, compilations):
    weights, x = np.arange(5000, dtype=np.float32), np.float32(1)
    for last in (1, 2, 1):
        weights[-1] = last
        assert ix.jit(lambda x: x * weights)(x)[-1] == last
    assert len(compilations) == 2


def test_a_module_is_known_by_its_locations_too():
    declared = DOUBLE.replace("%x : i32", '%x : i32 loc("layer")')
    texts = [DOUBLE, "\n" + DOUBLE, declared, declared.replace("%y = ", "\n%y = ")]
    assert len({tuple(identity_of(load(text))) for text in texts * 2}) == len(texts)


def test_the_key_has_the_options_the_processor_the_compiler_and_its_libraries(folder, monkeypatch):
    devices = [{"a": "cpu", "b": "vulkan"}, {"b": "vulkan", "a": "cpu"}]  # The first is the default.
    options = [Options(), Options("vulkan"), Options(cpu="generic"), *(Options(devices=d) for d in devices)]
    keys = [cache.key_of(["text"], each) for each in options] + [cache.key_of(["te", "xt"], Options())]
    for owner, name, value in [
        (cache, "describe_cpu", lambda: dataclasses.replace(describe_cpu(), l2_bytes=1)),
        (own_code, "digest", lambda: "another compiler"),
        (cache.llvmlite, "__version__", "0"),
    ]:
        monkeypatch.setattr(owner, name, value)
        keys.append(cache.key_of(["text"], Options()))
    assert len(set(keys)) == len(keys)


def test_an_entry_for_other_gpus_is_a_miss(folder, compiled, monkeypatch):
    kept = Cache.usable()
    monkeypatch.setattr(saved_programs, "gpus_offered", lambda image: [Gpu()])
    kept.keep("0" * 64, compiled)
    assert kept.find("0" * 64)
    monkeypatch.setattr(saved_programs, "gpus_offered", lambda image: [Gpu(subgroup_size=8)])
    assert kept.find("0" * 64) is None


def test_editing_the_compiler_stops_the_cache_until_a_restart_and_then_changes_its_keys(
    tmp_path, monkeypatch
):
    def restart():
        own_code._digest_of_files.cache_clear()
        own_code.remember_files()
        return own_code.digest()

    monkeypatch.setattr(own_code, "_ROOT", tmp_path)
    monkeypatch.setattr(own_code, "_files_at_import", {})
    monkeypatch.setattr(own_code, "holds_outside_code", lambda: False)
    monkeypatch.setattr(own_code, "settings_have_changed", lambda: False)
    (tmp_path / "passes").mkdir()
    (tmp_path / "passes/tiles.py").write_text("SIZE = 4")
    before = restart()
    (tmp_path / "passes/tiles.py").write_text("SIZE = 8")
    os.utime(tmp_path / "passes/tiles.py", (1, 1))
    assert own_code.digest() is None
    assert restart() not in (before, None)
    own_code._digest_of_files.cache_clear()


@pytest.mark.parametrize("fault", ["cut", "changed", "misnamed"])
def test_a_bad_entry_is_rebuilt(folder, compilations, fault):
    ix.compile(DOUBLE)
    (entry,) = folder.iterdir()
    if fault == "misnamed":
        ix.compile(DOUBLE.replace("addi", "muli"))
        shutil.move(next(path for path in folder.iterdir() if path != entry), entry)
    else:
        data = entry.read_bytes()
        entry.write_bytes(data[:-40] if fault == "cut" else data.replace(b"\x7fELF", b"\x7fELK"))
    compilations.clear()
    assert [ix.compile(DOUBLE)(4), ix.compile(DOUBLE)(4), len(compilations)] == [8, 8, 1]


def test_the_runtime_is_compiled_once_and_again_if_its_entry_is_damaged(folder):
    kept = Cache.usable()
    assert [kept.runtime_code("same", lambda code=code: code) for code in (b"one", b"two")] == [
        b"one",
        b"one",
    ]
    (entry,) = folder.iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"one", b"won"))
    assert kept.runtime_code("same", lambda: b"two") == b"two"
    assert kept.runtime_code("other", lambda: b"six") == b"six"


def test_the_least_recently_used_go_first_and_other_files_stay(folder, compiled):
    first, second, third = (digit * 64 for digit in "123")
    Cache.usable().keep(first, compiled)
    small = Cache(folder, (folder / f"{first}.irx").stat().st_size * 5 // 2)
    small.keep(second, compiled)
    for age, name in enumerate(["mine.irx", ".irx-killed.tmp", f"{first}.irx", f"{second}.irx"]):
        (folder / name).touch()
        os.utime(folder / name, (age, age))
    assert small.find(first)
    small.keep(third, compiled)
    assert sorted(path.stem for path in folder.iterdir()) == [first, third, "mine"]


def test_many_may_write_read_and_evict_at_once(folder, compiled):
    small = Cache(Cache.usable().folder, 3 * len(compiled.image.host_code) + 2000)

    def use(number):
        key = str(number % 5) * 64
        small.keep(key, compiled)
        return small.find(key)

    with warnings.catch_warnings(action="error"), ThreadPoolExecutor(6) as pool:
        found = [each for each in [*pool.map(use, range(40)), use(0)] if each]
    assert {each.image.host_code for each in found} == {compiled.image.host_code}
    assert sum(path.stat().st_size for path in folder.iterdir()) <= small.capacity


@pytest.mark.skipif(os.name != "posix", reason="needs owners and modes")
@pytest.mark.parametrize("trouble", ["can write to it", "owns it", "No space left", "File exists"])
def test_a_cache_that_is_unsafe_or_unwritable_warns_once(folder, compilations, monkeypatch, trouble):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    if trouble == "No space left":
        monkeypatch.setattr(os, "fsync", full)
    elif trouble == "File exists":
        folder.touch()
    else:
        ix.compile(DOUBLE)
        if trouble == "owns it":
            monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
        else:
            folder.chmod(0o770)
    compilations.clear()
    with pytest.warns(UserWarning, match=trouble) as warned:
        assert [ix.compile(DOUBLE)(4), ix.compile(DOUBLE)(4)] == [8, 8]
    assert (len(warned), len(compilations)) == (1, 2)


@pytest.mark.parametrize("code", [errno.EROFS, errno.EACCES])
def test_a_read_only_cache_warns_once_and_its_entries_still_hit(folder, compilations, monkeypatch, code):
    ix.compile(DOUBLE)
    entries = sorted(folder.iterdir())

    def refusing(action, changes=lambda *_: True):
        """Modes do not stop root, so refuse as the system would."""

        def attempt(path, *arguments, **keywords):
            if folder in Path(path).parents and changes(*arguments):
                raise OSError(code, os.strerror(code))
            return action(path, *arguments, **keywords)

        return attempt

    monkeypatch.setattr(os, "open", refusing(os.open, lambda flags, *_: flags & (os.O_WRONLY | os.O_RDWR)))
    for name in "utime", "unlink":
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    compilations.clear()
    with pytest.warns(UserWarning, match=os.strerror(code)) as warned:
        assert [ix.compile(text)(4) for text in (DOUBLE, DOUBLE + " ", DOUBLE + " ")] == [8, 8, 8]
    assert (len(warned), len(compilations), sorted(folder.iterdir())) == (1, 2, entries)


def test_a_bad_size_is_explained(monkeypatch):
    monkeypatch.setenv("IRX_CACHE_MEGABYTES", "lots")
    with pytest.raises(ix.Error, match="IRX_CACHE_MEGABYTES cannot be 'lots'"):
        ix.compile(DOUBLE)

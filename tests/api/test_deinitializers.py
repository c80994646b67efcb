"""V1: `@__init` and `@__deinit`, where the user has written them."""

import gc

import pytest

import irexplorer as ix
from irexplorer.ir import format_ir, parse
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.passes.vm import initialize_globals
from irexplorer.rewrite import run_pipeline

# Dropping the program fails unless `@close` has been called, which is how the test sees it happen.
BY_HAND = """
vm.export @__init
vm.func @__init() {
  %0 = arith.constant 2 : i32
  vm.global.store %0, @open : i32
  vm.return
}
vm.global private @open : i32
vm.global private @factor : i32 = 3 : i32
vm.initializer {
  %0 = vm.global.load @open : i32
  %1 = vm.global.load immutable @factor : i32
  %2 = arith.muli %0, %1 : i32
  vm.global.store %2, @open : i32
  vm.return
}
vm.rodata private @message "it was not closed"
vm.func private @__deinit() {
  %0 = vm.global.load @open : i32
  %1 = vm.const.ref.rodata @message : !vm.buffer
  vm.cond_fail %0, %1
  vm.return
}
vm.func @close() -> i32 {
  %0 = vm.global.load @open : i32
  %1 = arith.constant 0 : i32
  vm.global.store %1, @open : i32
  vm.return %0 : i32
}
"""


def test_v1_both_are_private_and_exported_and_the_second_runs_when_the_program_is_dropped(tmp_path):
    module = parse(BY_HAND)
    steps = default_pipeline().steps
    run_pipeline(module, [step for step in steps if step.pass_ is initialize_globals], verify_each=True)
    text = format_ir(module)
    for name in "__init", "__deinit":
        assert text.count(f"vm.func private @{name}(") == text.count(f"vm.export @{name}") == 1
    assert ix.compile(text, target="interpreter").close() == 6

    program = ix.compile(text, cache=False)
    program.save(tmp_path / "f.irx")
    close = program.close
    del program
    gc.collect()
    assert close() == 6
    del close
    loaded = ix.load(tmp_path / "f.irx")
    with pytest.warns(UserWarning, match="unloading the program failed: it was not closed"):  # noqa: PT031
        del loaded
        gc.collect()


@pytest.mark.parametrize("name", ["__init", "__deinit"])
def test_an_entry_point_cannot_have_their_names(name):
    with pytest.raises(ix.Error, match=f"the name @{name} is kept"):
        ix.compile(f"func.func @{name}() {{ return }}")

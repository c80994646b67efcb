"""V3 holds for every target, also the one that runs no passes."""

import pytest

import irexplorer as ix

CYCLE = """
util.global private @a : i32
util.initializer {
  %a = util.global.load @a : i32
  util.global.store %a, @a : i32
  util.return
}
"""


def test_v3_the_interpreter_refuses_a_cycle_among_initializers():
    with pytest.raises(ix.Error, match="initializers depend on each other in a cycle"):
        ix.compile(CYCLE, target="interpreter")

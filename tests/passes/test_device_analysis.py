"""D6 and D7: which globals a device value may hold."""

import pytest

from irexplorer.analysis.devices import Devices
from irexplorer.dialects import hal
from irexplorer.ir import parse, verify

PROGRAM = """
util.global private @b : !hal.device
util.global private @a : !hal.device
util.global private mutable @changing : !hal.device
func.func private @same(%d: !hal.device) -> !hal.device { return %d : !hal.device }
func.func private @external() -> !hal.device
func.func @main(%c: i1, %n: index, %given: !hal.device) {
  %a = util.global.load @a : !hal.device
  %b = util.global.load @b : !hal.device
  BODY
  %ok, %answer = hal.device.query<%d : !hal.device> key("some" :: "key") : i1, i1
  return
}
"""

CASES = {
    "%d = arith.select %c, %a, %b : DEVICE": ["b", "a"],
    "%d = util.optimization_barrier %a : DEVICE": ["a"],
    "cf.cond_br %c, ^next(%a : DEVICE), ^next(%b : DEVICE)\n^next(%d: DEVICE):": ["b", "a"],
    "%d = scf.if %c -> DEVICE { scf.yield %a : DEVICE } else { scf.yield %b : DEVICE }": ["b", "a"],
    "%d = scf.for %i = %n to %n step %n iter_args(%x = %a) -> DEVICE { scf.yield %x : DEVICE }": ["a"],
    "%d = scf.for %i = %n to %n step %n iter_args(%x = %a) -> DEVICE { scf.yield %b : DEVICE }": ["b", "a"],
    "%d = func.call @same(%a) : (DEVICE) -> DEVICE": ["a"],
    "%d = func.call @same(%given) : (DEVICE) -> DEVICE": None,
    "%d = func.call @external() : () -> DEVICE": None,
    "%d = util.global.load @changing : DEVICE": None,
    "%other = hal.devices.get %n : DEVICE\n%d = arith.select %c, %a, %other : DEVICE": None,
}


@pytest.mark.parametrize(("body", "expected"), CASES.items())
def test_d6_d7_a_device_is_a_set_of_globals_or_unknown(body, expected):
    module = parse(PROGRAM.replace("BODY", body).replace("DEVICE", "!hal.device"))
    verify(module)
    (query,) = module.walk(hal.DeviceQuery)
    held = Devices(module).held_by(query.device)
    assert (held and [device.sym_name for device in held]) == expected

"""Which device an op runs on, and how a loading program finds it."""

import pytest

import irexplorer as ix
from irexplorer import cli
from irexplorer.analysis.devices import Devices, choices_of
from irexplorer.dialects import arith, hal, util
from irexplorer.ir import format_ir, parse
from irexplorer.passes.hal import initialize_devices

NESTED = """
#one = #hal.executable.target<"llvm-cpu", "one">
#two = #hal.executable.target<"llvm-cpu", "two">
module attributes {stream.affinity.default = #hal.device.affinity<@first>} {
  util.global private @first = #hal.device.target<"local", [#one]> : !hal.device
  util.global private @second = #hal.device.fallback<@first> : !hal.device
  util.global private @third = #hal.device.select<[
    #hal.device.target<"local", [#two]> : !hal.device,
    #hal.device.fallback<@second> : !hal.device]> : !hal.device
  func.func @placed(%x: f32) attributes {stream.affinity = #hal.device.affinity<@second>} {
    %own = arith.negf %x {stream.affinity = #hal.device.affinity<@first>} : f32
    %functions = arith.negf %x : f32
    scf.execute_region {
      %nearest = arith.negf %x : f32
      scf.yield
    } {stream.affinity = #hal.device.affinity<@third>}
    return
  }
  func.func @unplaced(%x: f32) {
    %default = arith.negf %x : f32
    return
  }
}
"""


def test_d5_an_op_runs_where_the_nearest_affinity_says_with_the_targets_of_all_its_choices():
    module = parse(NESTED)
    devices = Devices(module)
    running = [devices.running(op) for op in module.walk(arith.NegF)]
    assert [device.sym_name for device in running] == ["first", "second", "third", "first"]
    formats = [[target.binary_format for target in devices.executable_targets(each)] for each in running]
    assert formats == [["one"], ["one"], ["two", "one"], ["one"]]


def with_device(description):
    return f"""
    util.global private @first = #hal.device.alias<"local"> : !hal.device
    util.global private @wanted = {description} : !hal.device
    func.func @main() -> i1 {{
      %first = util.global.load @first : !hal.device
      %wanted = util.global.load @wanted : !hal.device
      %same = util.cmp.eq %first, %wanted : !hal.device
      return %same : i1
    }}"""


MISSING = '#hal.device.alias<"local"[9]>'


@pytest.mark.parametrize(
    ("description", "is_first"),
    [
        ("#hal.device.ordinal<0>", True),
        ('#hal.device.alias<"local"[1]>', False),
        (f"#hal.device.select<[{MISSING} : !hal.device, #hal.device.fallback<@first> : !hal.device]>", True),
    ],
    ids=["by number", "second of its kind", "fallen back"],
)
def test_d9_an_initializer_finds_each_device(description, is_first):
    trace = ix.trace(with_device(description))
    module = trace[initialize_devices.name].module
    assert not any(op.initial_value for op in module.walk(util.Global) if op.type is hal.DEVICE)
    assert "hal.devices.get" in format_ir(module)
    assert trace.program() == is_first


@pytest.mark.parametrize("description", [MISSING, "#hal.device.ordinal<9>"])
def test_d9_loading_fails_with_the_name_of_a_device_that_is_not_there(description):
    with pytest.raises(ix.Error, match="HAL device `wanted` not found"):
        ix.compile(with_device(description))


def test_d1_d3_each_flag_is_a_device_and_each_comma_a_choice(tmp_path, capsys):
    (tmp_path / "f.mlir").write_text("func.func private @f()")
    passes = ["--iree-hal-assign-target-devices", "--iree-hal-materialize-target-devices"]
    flags = [f"--iree-hal-target-device={each}" for each in ("a=vulkan[1],local", "b=local")]
    assert cli.main(["opt", *passes, *flags, "--iree-hal-default-device=b", str(tmp_path / "f.mlir")]) == 0
    text = capsys.readouterr().out
    described = [[str(each) for each in choices_of(op.initial_value)] for op in parse(text).walk(util.Global)]
    local = '#hal.device.alias<"local"> : !hal.device'
    assert described == [['#hal.device.alias<"vulkan"[1]> : !hal.device', local], [local]]
    assert "stream.affinity.default = #hal.device.affinity<@b>" in text

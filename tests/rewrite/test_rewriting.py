import pytest

from irexplorer.dialects import arith
from irexplorer.errors import Error
from irexplorer.ir import Attr, Builder, Dialect, Op, Operand, Pure, Result, format_ir, parse, verify
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import Declined, Journal, Pass, Step, apply_rules, parse_pipeline, rule, run_pipeline
from irexplorer.rewrite.edits import Derived

PROGRAM = """
func.func @main(%x: tensor<9x20xf32>, %w: tensor<20x19xf32>) -> tensor<9x19xf32> {
  %m = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<9x20xf32>, tensor<20x19xf32>) -> tensor<9x19xf32>
  %y = stablehlo.tanh %m : tensor<9x19xf32>
  return %y : tensor<9x19xf32>
}"""
SUM = "func.func @f(%x: f32, %y: f32) -> f32 { %s = arith.addf %x, %y : f32 \n return %s : f32 }"


def snapshot(module):
    return format_ir(module, locations=True), [op.id for op in module.walk()]


def test_the_journal_rebuilds_every_step_in_any_order_with_the_same_ids():
    module, seen = parse(PROGRAM), []
    journal = Journal(module)
    run_pipeline(
        module, default_pipeline().steps, journal=journal, after_step=lambda _, m: seen.append(snapshot(m))
    )
    pairs = list(zip(journal.passes, seen, strict=True))
    for record, expected in [*pairs, *pairs[::-9]]:
        assert snapshot(journal.module_at(record.end)) == expected, record.step.position


def test_the_journal_leads_from_a_multiply_add_back_to_the_dot():
    module = parse(PROGRAM)
    journal, descendants = Journal(module), {module.walk()[2].id}
    run_pipeline(module, default_pipeline().remaining(module, through="executable-targets"), journal=journal)
    for edit in journal.edits:
        if isinstance(edit, Derived) and edit.origin in descendants:
            descendants.add(edit.op)
    in_loops = [op for op in module.walk() if op.name == "math.fma" and op.parent.name == "scf.for"]
    assert in_loops
    assert {op.id for op in in_loops} <= descendants


def test_each_rewrite_can_be_stepped_to():
    module = parse(PROGRAM)
    journal = Journal(module)
    run_pipeline(module, default_pipeline().remaining(module, through="dispatch-creation"), journal=journal)
    rewrites = [rewrite for record in journal.passes for rewrite in record.rewrites]
    assert all(rewrite.rule.__doc__ for rewrite in rewrites)
    for rewrite in rewrites:
        assert rewrite.root in {op.id for op in journal.module_at(rewrite.start).walk()}


def test_a_dialect_and_a_rule_of_ones_own():
    @Dialect("toy").op("scale", traits=[Pure])
    class Scale(Op):
        """Multiply by a whole number."""

        operand: Operand
        factor: Attr[int]
        result: Result
        syntax = "$operand by $factor : type($operand, $result)"

    @rule
    def double_by_adding(op: Scale, build: Builder):
        return (
            build(arith.AddF(op.operand, op.operand))
            if op.factor == 2
            else Declined("{} is not 2", op.factor)
        )

    module = parse(
        "func.func @f(%x: f32) -> f32 { %a = toy.scale %x by 2 : f32 "
        "%b = toy.scale %a by 3 : f32 return %b : f32 }"
    )
    journal = Journal(module)
    run_pipeline(
        module, [Step(Pass("toy", lambda root: apply_rules(root, [double_by_adding])))], journal=journal
    )
    verify(module)
    assert "%b = toy.scale %0 by 3 : f32" in format_ir(module)
    assert [refusal.reason for refusal in journal.passes[0].refusals.values()] == ["3 is not 2"]


def test_rules_that_never_settle_are_named():
    @rule
    def swap(op: arith.AddF, build: Builder):
        return build(arith.AddF(op.rhs, op.lhs))

    with pytest.raises(Error, match="the rule 'swap' keeps firing"):
        apply_rules(parse(SUM), [swap])


def test_a_nested_pipeline_runs_only_inside_its_anchor():
    dead = "func.func @f() { %c = arith.constant 1 : i8 \n return }"
    module = parse(f"{dead} module {{ {dead} }}")
    run_pipeline(module, parse_pipeline("builtin.module(builtin.module(func.func(dce)))"))
    assert [op.parent.parent for op in module.walk(arith.ConstantOp)] == [module]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("canonicalise", "did you mean 'canonicalize'"),
        ("cse{fast=1}", "no option 'fast'"),
        ("func.func(cse", "expected ')'"),
    ],
)
def test_a_bad_pipeline_is_explained(text, words):
    with pytest.raises(Error) as raised:
        parse_pipeline(text)
    assert words in str(raised.value)


def test_a_text_resumes_by_its_stamp_unless_that_is_of_a_newer_version():
    def remaining(stamp):
        return default_pipeline().remaining(parse(f'module attributes {{irexplorer.after = "{stamp}"}} {{}}'))

    assert remaining("v1:dispatch-creation/iree-dispatch-creation-form-dispatch-regions")[0].phase == "flow"
    with pytest.raises(Error, match="newer irexplorer"):
        remaining("v2:dispatch-creation/iree-dispatch-creation-form-dispatch-regions")

"""StableHLO's ops that combine or order elements with a function, which is a region on tensors of rank 0."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects.stablehlo.base import (
    Axes,
    Kind,
    Return,
    Shape,
    TensorOp,
    check_axes,
    check_region,
    common_shape,
    other_axes,
    parse_functional_type,
    scalar_tensor,
    signature_of,
    stablehlo,
)
from irexplorer.dialects.stablehlo.pointwise import Binary
from irexplorer.dialects.stablehlo.windows import WindowAxis, Windowed
from irexplorer.ir import (
    Argument,
    Attr,
    Block,
    Body,
    Builder,
    Location,
    Op,
    Operand,
    Operands,
    Parser,
    Printer,
    Region,
    Result,
    Results,
    ScalarType,
    TensorType,
    Type,
    Value,
    attribute,
    check_types,
    i1,
    single_block,
)


def check_combiner(op: Op, region: Region, inputs: Sequence[Value]) -> list[ScalarType]:
    """Check a function `(totals..., elements...) -> totals`, and give its types, which may be wider."""
    totals = [each.type for each in single_block(op, region, Return).arguments[: len(inputs)]]
    elements = [each.type.element for each in inputs]
    if len(totals) == len(inputs) and all(map(_can_hold, totals, elements)):
        elements = [total.element for total in totals]
    types = list(map(scalar_tensor, elements))
    check_region(op, region, types * 2, types)
    return elements


def _can_hold(total: Type, element: ScalarType) -> bool:
    if not isinstance(total, TensorType):
        return False
    kinds = Kind.of(total.element) | Kind.of(element)
    return (len(kinds) == 1 or kinds is Kind.INTEGER) and total.element.bytes >= element.bytes


def applied_op(region: Region) -> Binary | None:
    """The op, if a region does nothing but apply one to its two arguments."""
    match region.entry.ops:
        case [Binary() as only, end] if only.operands == region.arguments and end.operands == only.results:
            return only
    return None


def applying(kind: type[Op], type_: TensorType, at: Location) -> Block:
    """The region that `applied_op` recognises."""
    block = Block([type_, type_])
    build = Builder(block)
    build.add(Return(build(kind.assemble(block.arguments, [type_], {}, location=at)), location=at))
    return block


class Reducing(TensorOp):
    """An op that reduces several tensors in step. Its operands are those, then an initial value for each."""

    arguments: Operands[TensorType]
    body: Body
    outputs: Results[TensorType]

    @property
    def inputs(self) -> tuple[Value[TensorType], ...]:
        return self.arguments[: len(self.arguments) // 2]

    @property
    def init_values(self) -> tuple[Value[TensorType], ...]:
        return self.arguments[len(self.arguments) // 2 :]

    def reduced_shape(self, shape: Shape) -> Shape:
        raise NotImplementedError

    def infer_type(self) -> list[TensorType]:
        if not self.arguments or len(self.arguments) % 2:
            raise self.error(f"{self.name} needs one or more inputs, and an initial value for each")
        wanted = [scalar_tensor(each.type.element) for each in self.inputs]
        check_types(self, self.init_values, wanted, "the initial values")
        shape = self.reduced_shape(common_shape(self, [each.type.shape for each in self.inputs], "inputs"))
        return [TensorType(shape, element) for element in check_combiner(self, self.body, self.inputs)]


# The ops for which upstream's parser accepts the short form of a reduction.
_COMMUTATIVE = {f"stablehlo.{name}" for name in ("add", "multiply", "maximum", "minimum", "and", "or", "xor")}


@stablehlo.op("reduce")
class Reduce(Reducing):
    """Combine all the elements along some axes, in any order, starting from the initial value."""

    dimensions: Attr[Axes]

    def reduced_shape(self, shape: Shape) -> Shape:
        check_axes(self.dimensions, len(shape), self.location)
        return tuple(shape[axis] for axis in other_axes(len(shape), self.dimensions))

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        def pair() -> tuple[Value, Value]:
            parser.expect("(")
            input_ = parser.operand()
            parser.expect("init", ":")
            initial = parser.operand()
            parser.expect(")")
            return input_, initial

        inputs, initial_values = zip(*parser.separated(pair), strict=True)
        combiner = _parse_combiner(parser) if parser.accept("applies") else None
        parser.expect("across", "dimensions", "=")
        attributes = {"dimensions": parser.integers(), **parser.attr_dict()}
        types = parse_functional_type(parser, inputs + initial_values)
        if combiner:
            body = [applying(combiner, scalar_tensor(inputs[0].type.element), parser.op_span)]
        else:
            body = parser.region(_parse_reducer_arguments(parser))
        return cls.assemble(inputs + initial_values, types, attributes, [body])

    def print(self, out: Printer) -> None:
        pairs = zip(self.inputs, self.init_values, strict=True)
        out.write(", ".join(f"({out.value(each)} init: {out.value(initial)})" for each, initial in pairs))
        only = applied_op(self.body)
        is_short = only and only.name in _COMMUTATIVE and only.result.type is self.init_values[0].type
        out.write(f" applies {only.name}" if only and is_short else "")
        out.write(f" across dimensions = {list(self.dimensions)}")
        out.attr_dict(self, ["dimensions"])
        out.write(f" : {signature_of(self)}")
        if not is_short:
            arguments, count = self.body.arguments, len(self.inputs)
            out.newline()
            out.write(" reducer", *(f"({out.arguments(arguments[i::count])}) " for i in range(count)))
            out.region(self.body, arguments=False)


def _parse_combiner(parser: Parser) -> type[Op]:
    start, kind = parser.position, stablehlo.ops.get(parser.word())
    if kind is None or not issubclass(kind, Binary):
        raise parser.error("expected an op with two operands, such as stablehlo.add", start)
    return kind


def _parse_reducer_arguments(parser: Parser) -> list[Argument]:
    """The text pairs each total with its element, but the block takes all the totals first."""
    parser.expect("reducer")
    totals, elements = [], []
    while parser.accept("("):
        totals.append(parser.argument())
        parser.expect(",")
        elements.append(parser.argument())
        parser.expect(")")
    return totals + elements


@stablehlo.op("reduce_window")
class ReduceWindow(Reducing, Windowed):
    """Reduce the elements under a sliding window, as pooling does. Padding holds the initial value."""

    window_dimensions: Attr[Shape]
    base_dilations: Attr[tuple[int, ...] | None]
    window_dilations: Attr[tuple[int, ...] | None]

    @property
    def window(self) -> list[WindowAxis]:
        return self.window_of(self.window_dimensions, self.window_dilations, self.base_dilations)

    def reduced_shape(self, shape: Shape) -> Shape:
        self.check_window(len(shape), "window_dimensions", "base_dilations", "window_dilations")
        return tuple(map(WindowAxis.positions, self.window, shape))


@stablehlo.op("select_and_scatter")
class SelectAndScatter(Windowed):
    """Pick one element under each window, and add that window's `source` there: the gradient of pooling."""

    operand: Operand[TensorType]
    source: Operand[TensorType]
    init_value: Operand[TensorType]
    select: Body
    scatter: Body
    window_dimensions: Attr[Shape | None]
    result: Result[TensorType]

    @property
    def window(self) -> list[WindowAxis]:
        return self.window_of(self.window_dimensions or [1] * self.operand.type.rank, None, None)

    def infer_type(self) -> TensorType:
        whole, one = self.operand.type, scalar_tensor(self.operand.type.element)
        self.check_window(whole.rank, "window_dimensions")
        positions = tuple(map(WindowAxis.positions, self.window, whole.shape))
        common_shape(self, [positions, self.source.type.shape], "windows and source")
        check_types(self, [self.init_value, self.source.type.with_shape(())], [one, one], "the values to add")
        check_region(self, self.select, [one, one], [scalar_tensor(i1)])
        return whole.with_element(*check_combiner(self, self.scatter, [self.source]))


@stablehlo.op("sort")
class Sort(TensorOp):
    """Sort tensors in step along one axis. The region says whether one entry comes before another."""

    inputs: Operands[TensorType]
    comparator: Body
    dimension: Attr[int] = attribute(-1)
    is_stable: Attr[bool] = attribute(False)
    outputs: Results[TensorType]

    @property
    def axis(self) -> int:
        """The dimension, counted from the front."""
        return self.dimension + self.inputs[0].type.rank * (self.dimension < 0)

    def infer_type(self) -> list[TensorType]:
        if not self.inputs:
            raise self.error(f"{self.name} needs at least one operand")
        shape = common_shape(self, [each.type.shape for each in self.inputs])
        check_axes([self.axis], len(shape), self.location)
        pairs = [scalar_tensor(each.type.element) for each in self.inputs for _ in range(2)]
        check_region(self, self.comparator, pairs, [scalar_tensor(i1)])
        return [each.type.with_shape(shape) for each in self.inputs]

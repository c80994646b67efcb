"""Reads affine maps, such as `<(d0, d1)[s0] -> (d0 floordiv 4, d1 + s0)>`."""

import re

from irexplorer import limits
from irexplorer.ir.affine import AffineExpr, AffineMap, Operator, apply_operator, dim, symbol
from irexplorer.ir.scanner import Scanner

_OPERATOR = re.compile(r"\*|(?:floordiv|ceildiv|mod)\b")


def read_affine_map(scanner: Scanner) -> AffineMap:
    scanner.expect("<")
    start, dims = scanner.position, scanner.enclosed("()", scanner.word)
    symbols = scanner.enclosed("[]", scanner.word) if scanner.peek("[") else []
    variables = {name: dim(i) for i, name in enumerate(dims)}
    variables |= {name: symbol(i) for i, name in enumerate(symbols)}
    if len(variables) < len(dims) + len(symbols):
        raise scanner.error("two of this map's dimensions or symbols have the same name", start)
    scanner.expect("->")
    results = scanner.enclosed("()", lambda: _Expression(scanner, variables).read())
    scanner.expect(">")
    return AffineMap(len(dims), tuple(results), len(symbols))


class _Expression:
    """Reads one result of a map."""

    def __init__(self, scanner: Scanner, variables: dict[str, AffineExpr]) -> None:
        self._scanner = scanner
        self._variables = variables
        self._start = scanner.position
        self._operands = 0

    def read(self) -> AffineExpr:
        scanner, total = self._scanner, self._product()
        while (subtract := scanner.accept("-")) or scanner.accept("+"):
            term = self._product()
            total = self._checked(total - term if subtract else total + term)
        return total

    def _product(self) -> AffineExpr:
        scanner, product = self._scanner, self._factor()
        while found := scanner.match(_OPERATOR):
            operator: Operator = found[0]  # type: ignore[assignment]
            start, rhs = scanner.position, self._factor()
            if operator != "*" and not rhs.terms and rhs.constant <= 0:
                raise scanner.error("the divisor in an affine map must be positive", start)
            product = self._checked(apply_operator(operator, product, rhs))
        return product

    def _factor(self) -> AffineExpr:
        scanner, sign = self._scanner, 1
        while scanner.accept("-"):
            sign = -sign
        if scanner.accept("("):
            factor = scanner.nested(self.read)
            scanner.expect(")")
        else:
            factor = self._operand()
        return factor if sign > 0 else -factor

    def _operand(self) -> AffineExpr:
        scanner = self._scanner
        self._operands += 1
        if self._operands > limits.AFFINE_OPERANDS:
            raise scanner.error(
                f"an affine expression may have at most {limits.AFFINE_OPERANDS} variables and numbers",
                remedy="compute it in several steps",
            )
        if scanner.text[scanner.position : scanner.position + 1].isdigit():
            return self._checked(AffineExpr.of(scanner.integer()))
        start, name = scanner.position, scanner.word()
        if name not in self._variables:
            raise scanner.error(f"'{name}' is not one of this map's dimensions or symbols", start)
        return self._variables[name]

    def _checked(self, expression: AffineExpr) -> AffineExpr:
        # `d0 mod 3 mod 5 mod 7` nests without any brackets.
        self._scanner.reach(self._scanner.depth + expression.depth, self._start)
        if not expression.fits_in_words:
            raise self._scanner.error("the numbers in this expression do not fit in 64 bits", self._start)
        return expression

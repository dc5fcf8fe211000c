"""Syntax trees to SymPy expressions in canonical symbols, so that users' names go no further than here."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, reduce

import numpy as np
import sympy as sp

from . import _functions as real
from . import _syntax as syntax
from ._errors import FormulaError, InputError
from ._evaluation import evaluator

MAX_EXPONENT = 1000
MAX_COORDINATES = 10_000
TIME = sp.Symbol("t", real=True)

Names = str | Sequence[str] | Mapping[str, int]
Layout = tuple[tuple[str, int], ...]
Vector = tuple[sp.Expr, ...]  # a scalar is a vector of one entry


@cache
def coordinate(axis: int) -> sp.Symbol:
    return sp.Symbol(f"x{axis}", real=True)


@cache
def parameter(index: int) -> sp.Symbol:
    return sp.Symbol(f"p{index}", real=True)


def layout(names: Names, what: str) -> Layout:
    """(name, length) pairs from a list of scalars' names or a mapping of vectors' names to lengths."""
    names = [names] if isinstance(names, str) else names
    pairs = tuple(names.items()) if isinstance(names, Mapping) else tuple((name, 1) for name in names)
    for name, length in pairs:
        if not isinstance(name, str) or not name.isidentifier() or name == "pi":
            raise InputError(f"{name!r} cannot name one of the {what}: use letters, digits and _, and not pi")
        if not isinstance(length, int | np.integer) or not 1 <= length <= MAX_COORDINATES:
            raise InputError(f"the length of {name} must be a whole number from 1 to {MAX_COORDINATES:,}: {length!r}")
    return pairs


def scalar_names(pairs: Layout) -> tuple[str, ...]:
    return tuple(name if length == 1 else f"{name}[{i}]" for name, length in pairs for i in range(length))


@dataclass(frozen=True)
class Scope:
    """What the names of a formula mean: variables become coordinates, and the rest parameters, in order."""

    variables: Layout = ()
    parameters: Layout = ()
    time: str | None = None

    def __post_init__(self) -> None:
        names = [name for name, _ in self.variables + self.parameters]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(f"the name {twice!r} is declared twice among the variables, features and constants")

    def expression(self, text: str) -> sp.Expr:
        if not isinstance(text, str):
            raise FormulaError(f"a formula is text, not {type(text).__name__}")
        return _parsed(text, self)

    def build(self, tree: syntax.Node, text: str) -> sp.Expr:
        """The expression of a tree, with `text` to quote in messages."""
        return _expression(tree, text, self)

    def meanings(self) -> dict[str, Vector]:
        meanings: dict[str, Vector] = {"pi": (sp.pi,)} | ({self.time: (TIME,)} if self.time else {})
        for pairs, symbol in ((self.variables, coordinate), (self.parameters, parameter)):
            first = 0
            for name, length in pairs:
                meanings[name] = tuple(symbol(first + i) for i in range(length))
                first += length
        return meanings


def constant_values(constants: Mapping[str, object] | None) -> tuple[Layout, tuple[float, ...]]:
    """The layout and the flattened values of a mapping of names to numbers or vectors."""
    arrays = {}
    for name, value in (constants or {}).items():
        try:
            arrays[name] = np.asarray(value, dtype=float).ravel().tolist()
        except TypeError, ValueError:
            raise InputError(f"the constant {name} must be a number, not {value!r}") from None
        if not all(map(math.isfinite, arrays[name])):
            raise InputError(f"the constant {name} must be finite, not {value!r}")
    pairs = layout({name: len(values) for name, values in arrays.items()}, "constants")
    return pairs, tuple(value for values in arrays.values() for value in values)


def _log(argument: sp.Expr) -> sp.Expr:
    """log(cosh u) and log(1 + exp u) in forms that do not overflow."""
    if isinstance(argument, sp.cosh):
        return real.LogCosh(argument.args[0])
    if isinstance(argument - 1, sp.exp):
        return real.Softplus((argument - 1).args[0])
    return sp.log(argument)


def _exp(argument: sp.Expr) -> sp.Expr:
    # SymPy turns exp(c log u) into u^c, and would expand a huge power exactly.
    if any(term.has(sp.log) and abs(term.as_coeff_Mul()[0]) > MAX_EXPONENT for term in sp.Add.make_args(argument)):
        raise OverflowError(f"an exponent beyond the limit of {MAX_EXPONENT}")
    return sp.exp(argument)


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if base.is_number and exponent.is_number and not (exponent.is_Integer and abs(exponent) <= 64):
        return _folded(sp.Pow, base, exponent)
    if base.is_number and not exponent.is_number and not base.is_positive:
        raise OverflowError("a varying power of a number that is not positive")
    if exponent.is_number and abs(exponent) > MAX_EXPONENT:
        raise OverflowError(f"an exponent beyond the limit of {MAX_EXPONENT}")
    if exponent.is_Rational and not exponent.is_Integer:
        scale, rest = base.as_coeff_Mul()
        if abs(scale) != 1 and scale != 0:  # an exact root of a rational can take SymPy minutes
            return _power(abs(scale), exponent) * _power(sp.sign(scale) * rest, exponent)
        if base.is_Add and all(term.is_nonnegative and not term.is_number for term in base.args):
            base += real.TIP
    if exponent == -1 and isinstance(base - 1, sp.exp):
        return real.Sigmoid(-(base - 1).args[0])
    result = base**exponent
    if exponent.is_even and base.is_Pow and real.TIP in base.base.args:
        result = (base.base - real.TIP) ** (base.exp * exponent)
    if any(max(abs(number.p), number.q).bit_length() > 8000 for number in result.atoms(sp.Rational)):
        raise OverflowError("a number outside the range of double precision")
    return result.replace(sp.Abs, real.Abs)


def _folded(function: Callable[..., sp.Expr], *numbers: sp.Expr) -> sp.Expr:
    if any(number.has(sp.zoo, sp.nan) for number in numbers):
        raise OverflowError("a division by zero")
    symbols = tuple(coordinate(i) for i in range(len(numbers)))
    with np.errstate(all="ignore"):
        value = float(evaluator(function(*symbols), symbols)([np.float64(float(number)) for number in numbers]))
    if not math.isfinite(value):
        raise OverflowError("a constant that is undefined or outside the range of double precision")
    return sp.Rational(value)


_ELEMENTWISE: dict[str, Callable[..., sp.Expr]] = {
    **{name: getattr(sp, name) for name in ("sin", "cos", "tan", "atan", "erf")},
    **{name: getattr(real, name) for name in ("sinh", "cosh", "tanh")},
    **{name.lower(): getattr(real, name) for name in ("Abs", "Sign", "Step", "Sigmoid", "Softplus", "Log1p", "Expm1")},
    "exp": _exp,
    "log": _log,
    "sqrt": lambda argument: _power(argument, sp.S.Half),
}
FUNCTIONS = (*_ELEMENTWISE, "max", "min", "dot", "norm")


def _apply(function: Callable[..., sp.Expr], *arguments: sp.Expr) -> sp.Expr:
    """A function of numbers is folded to a number: SymPy's exact simplification of one has no time limit."""
    if not all(argument.is_number for argument in arguments):
        return function(*arguments)
    return _folded(function, *arguments)


@lru_cache(maxsize=1024)
def _parsed(text: str, scope: Scope) -> sp.Expr:
    return _expression(syntax.parse(text), text, scope)


def _expression(tree: syntax.Node, text: str, scope: Scope) -> sp.Expr:
    try:
        vector = _Builder(text, scope.meanings()).build(tree)
    except OverflowError as problem:
        raise FormulaError(f"the formula {text[:80]!r} has {problem}") from None
    if len(vector) > 1:
        raise FormulaError(f"the formula {text[:80]!r} is a vector of {len(vector)}: reduce it with dot or norm")
    (expression,) = vector
    if expression.has(sp.zoo, sp.nan, sp.oo, -sp.oo, sp.I, sp.AccumBounds):
        raise FormulaError(f"the formula {text[:80]!r} divides by zero or is not real")
    if any(abs(number) > 1e308 for number in expression.atoms(sp.Rational)):
        raise FormulaError(f"the formula {text[:80]!r} has a number outside the range of double precision")
    return expression


class _Builder:
    def __init__(self, text: str, meanings: dict[str, Vector]) -> None:
        self.text, self.meanings = text, meanings

    def build(self, node: syntax.Node) -> Vector:
        match node:
            case syntax.Number(value):
                return (sp.Rational(value.numerator, value.denominator),)
            case syntax.Name(name, position):
                if name not in self.meanings:
                    raise FormulaError.unknown(self.text, position, "name", name, self.meanings)
                return self.meanings[name]
            case syntax.Component(name, index, position):
                vector = self.build(syntax.Name(name, position))
                if index >= len(vector):
                    raise FormulaError.at(
                        self.text, position, f"{name} has entries 0 to {len(vector) - 1}, not {index}"
                    )
                return (vector[index],)
            case syntax.Negation(operand):
                return tuple(-entry for entry in self.build(operand))
            case syntax.Sum(terms):
                return self.each(sp.Add, map(self.build, terms))
            case syntax.Product(factors, divisors):
                inverses = [self.each(_power, [self.build(divisor), (sp.S.NegativeOne,)]) for divisor in divisors]
                return self.each(sp.Mul, [*map(self.build, factors), *inverses])
            case syntax.Power(base, exponent):
                return self.each(_power, [self.build(base), self.build(exponent)])
        return self.call(node)

    def each(self, function: Callable[..., sp.Expr], operands: Iterable[Vector]) -> Vector:
        """Entry by entry, with scalars broadcast."""
        vectors = list(operands)
        lengths = sorted({len(vector) for vector in vectors} - {1}) or [1]
        if len(lengths) > 1:
            raise FormulaError(f"the formula {self.text[:80]!r} combines vectors of lengths {lengths}")
        return tuple(function(*[vector[i % len(vector)] for vector in vectors]) for i in range(lengths[0]))

    def call(self, node: syntax.Call) -> Vector:
        name, count = node.name, len(node.arguments)
        if name not in FUNCTIONS:
            raise FormulaError.unknown(self.text, node.position, "function", name, FUNCTIONS)
        least, most = {"max": (2, syntax.MAX_NESTING), "min": (2, syntax.MAX_NESTING), "dot": (2, 2)}.get(name, (1, 1))
        if not least <= count <= most:
            wanted = least if least == most else f"{least} to {most}"
            raise FormulaError.at(self.text, node.position, f"{name} takes {wanted} argument(s), not {count},")
        arguments = [self.build(argument) for argument in node.arguments]
        if name == "dot":
            if len(arguments[0]) != len(arguments[1]):
                raise FormulaError.at(self.text, node.position, "dot of vectors of different lengths")
            return (sp.Add(*self.each(sp.Mul, arguments)),)
        if name == "norm":
            return (_power(sp.Add(*[entry**2 for entry in arguments[0]]), sp.S.Half),)
        if name in _ELEMENTWISE:
            return tuple(_apply(_ELEMENTWISE[name], entry) for entry in arguments[0])
        extreme = real.Max if name == "max" else real.Min
        return self.each(lambda *entries: reduce(lambda a, b: _apply(extreme, a, b), entries), arguments)

"""The functions that SymPy lacks, or differentiates over the complex numbers, as real functions.

The derivative at a kink is the mean of its two sides, because Step(0) = 1/2 and Sign(0) = 0.
"""

from typing import Any

import sympy as sp

# Added under the root of a sum of squares, so that the gradient of a norm is 0 at its tip and not 0/0.
TIP = sp.Rational(1, 2**1000)


class _Real(sp.Function):
    is_real = True


class Step(_Real):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.S.Zero


class Sign(_Real):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.S.Zero


class Abs(_Real):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Sign(self.args[0])

    def _eval_power(self, exponent: sp.Expr) -> sp.Expr | None:
        return self.args[0] ** exponent if exponent.is_Integer and exponent.is_even else None


class Max(_Real):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Step(self.args[argindex - 1] - self.args[2 - argindex])


class Min(_Real):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Step(self.args[2 - argindex] - self.args[argindex - 1])


class Sigmoid(_Real):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return self * Sigmoid(-self.args[0])


class Softplus(_Real):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Sigmoid(self.args[0])


class LogCosh(_Real):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return tanh(self.args[0])


class Log1p(_Real):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 / (1 + self.args[0])


class Expm1(_Real):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.exp(self.args[0])


class _Hyperbolic:
    """Asked for the sign of one of these, SymPy expands the argument into real and imaginary parts, without end."""

    def as_real_imag(self, deep: bool = True, **hints: bool) -> tuple[Any, int]:
        return self, sp.S.Zero

    def _eval_is_real(self) -> bool:
        return True

    _eval_is_finite = _eval_is_real

    def _eval_is_positive(self) -> None:
        return None

    _eval_is_negative = _eval_is_nonnegative = _eval_is_zero = _eval_is_positive


class sinh(_Hyperbolic, sp.sinh):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return cosh(self.args[0])


class cosh(_Hyperbolic, sp.cosh):
    is_positive = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sinh(self.args[0])


class tanh(_Hyperbolic, sp.tanh):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 - self**2


def kink_arguments(expression: sp.Expr) -> list[sp.Expr]:
    """Expressions whose zeros hold every point where `expression` is not smooth."""
    found = [node.args[0] for node in expression.atoms(Abs, Step, Sign)]
    found += [node.args[0] - node.args[1] for node in expression.atoms(Max, Min)]
    for node in expression.atoms(sp.Add):
        if TIP in node.args:
            squares = (sp.Mul.make_args(term) for term in node.args)
            found += [factor.base for factors in squares for factor in factors if factor.is_Pow]
    return sorted(set(found), key=sp.default_sort_key)

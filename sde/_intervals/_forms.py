"""Equal expressions that intervals bound better: exp(u) / (1 + exp(u)) is inf / inf, but sigmoid(u) is not."""

import math
from functools import lru_cache, reduce
from typing import Any

import sympy as sp

from .._functions import TIP, Abs, Log1p, Sigmoid, Softplus


class Tanh(sp.Function):
    """Its derivative is seen to decay, which that of SymPy's tanh, 1 - tanh^2, is not."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return SechSquared(self.args[0])


class SechSquared(sp.Function):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -2 * self * Tanh(self.args[0])


class Hyperbola(sp.Function):
    """sqrt(1 + u^2), whose second derivative is then positive at a glance."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return HyperbolaSlope(self.args[0])


class HyperbolaSlope(sp.Function):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return Hyperbola(self.args[0]) ** -3


@lru_cache(maxsize=1024)
def bounded_form(node: Any) -> sp.Expr:
    """The same function, up to the rounding of a norm's tip."""
    if node.is_Atom:
        return sp.S.Zero if node == TIP else node
    node = node.func(*map(bounded_form, node.args))
    if isinstance(node, sp.tanh):
        return Tanh(*node.args)
    if isinstance(node, sp.Abs):
        return Abs(*node.args)
    if isinstance(node, sp.log | Log1p):
        argument = node.args[0] + int(isinstance(node, Log1p))
        logarithms = [_logarithm(term) for term in sp.Add.make_args(argument)]
        if None not in logarithms:
            return reduce(_log_add_exp, logarithms)
        if isinstance(1 - argument, Sigmoid):
            return -Softplus((1 - argument).args[0])
    if node.is_Pow and node.base.is_number and node.base.is_positive and not node.is_number:
        return sp.exp(math.log(node.base) * node.exp)
    if node.is_Pow and isinstance(node.base, sp.cosh) and node.exp.is_negative:
        return SechSquared(*node.base.args) ** (-node.exp / 2)
    if node.is_Pow and node.exp == sp.S.Half and node.base.is_Add:
        offset, square = node.base.as_coeff_Add()
        scale, factors = square.as_coeff_mul()
        if offset > 0 and scale > 0 and all(factor.is_Pow and factor.exp.is_even for factor in factors):
            root = sp.Mul(*(factor.base ** (factor.exp / 2) for factor in factors))
            return math.sqrt(offset) * Hyperbola(math.sqrt(scale / offset) * root)
    if node.is_Mul:
        for factor in node.args:
            if isinstance(factor, sp.exp) and Sigmoid(-factor.args[0]) in node.args:
                others = set(node.args) - {factor, Sigmoid(-factor.args[0])}
                return sp.Mul(*others, Sigmoid(factor.args[0]))
    return node


def _logarithm(term: Any) -> sp.Expr | None:
    """Of a product of positive numbers, exponentials and sigmoids."""
    if term.is_number:
        return sp.log(term) if term.is_positive else None
    if isinstance(term, sp.exp):
        return term.args[0]
    if isinstance(term, Sigmoid):
        return -Softplus(-term.args[0])
    parts = [_logarithm(factor) for factor in term.args] if term.is_Mul else [None]
    return None if None in parts else sp.Add(*parts)


def _log_add_exp(a: Any, b: Any) -> sp.Expr:
    gap = b - a
    # The exponents of a Gaussian mixture differ by an affine function, which shows only when they are expanded.
    if a != 0 and sp.count_ops(gap) < 60 and all(power.exp == 2 or power.base.is_Atom for power in gap.atoms(sp.Pow)):
        gap = min(gap, gap.expand(), key=lambda form: form.count(lambda part: part.is_Pow and part.base.is_Add))
    return a + Softplus(gap)

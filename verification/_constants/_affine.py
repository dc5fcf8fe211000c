"""The parts of a formula that are affine in the coordinates."""

from functools import lru_cache
from typing import Any

import sympy

import sde

Symbols = tuple[sympy.Symbol, ...]


@lru_cache(maxsize=1 << 16)
def symbols_in(node: Any) -> frozenset[sympy.Symbol]:
    """SymPy's `free_symbols` walks a shared subexpression once for every use, and a gradient shares most of them."""
    return frozenset([node]) if node.is_Symbol else frozenset().union(*map(symbols_in, node.args))


def slopes(node: Any, variables: frozenset[sympy.Symbol]) -> dict[sympy.Symbol, sympy.Expr] | None:
    """The coefficient of each variable if `node` is affine in them, otherwise None."""
    if node in variables:
        return {node: sympy.S.One}
    moving = [argument for argument in node.args if symbols_in(argument) & variables]
    if not moving:
        return {}
    if not (node.is_Add or (node.is_Mul and len(moving) == 1)):
        return None
    factor = sympy.Mul(*(argument for argument in node.args if node.is_Mul and argument is not moving[0]))
    total: dict[sympy.Symbol, sympy.Expr] = {}
    for argument in moving:
        if (part := slopes(argument, variables)) is None:
            return None
        for variable, slope in part.items():
            total[variable] = total.get(variable, 0) + factor * slope
    return total


@lru_cache(maxsize=256)
def through_affine_forms(expression: sympy.Expr, variables: Symbols) -> tuple[sympy.Expr, dict[sympy.Symbol, Any]]:
    """Write the expression as a function of its largest affine parts: that function, and what its symbols stand for."""
    moving = frozenset(variables)
    names: dict[sympy.Expr, sympy.Symbol] = {}

    def rewrite(node: Any) -> Any:
        if not symbols_in(node) & moving:
            return node
        if slopes(node, moving) is not None:
            return names.setdefault(node, sympy.Dummy(real=True))
        if not node.is_Add:
            return node.func(*map(rewrite, node.args))
        affine, others = sympy.sift(node.args, lambda term: slopes(term, moving) is not None, binary=True)
        return sympy.Add(rewrite(sympy.Add(*affine)), *map(rewrite, others))

    return rewrite(expression), {name: form for form, name in names.items()}


def gradient(expression: sympy.Expr, variables: Symbols) -> tuple[sympy.Expr, ...]:
    """By the chain rule, so that a function of a few dot products is differentiated a few times, not d times."""
    outer, forms = through_affine_forms(expression, variables)
    terms: dict[sympy.Symbol, list[sympy.Expr]] = {variable: [] for variable in variables}
    for name, form in forms.items():
        derivative = sde.bounded_form(outer.diff(name)).xreplace(forms)
        for variable, slope in (slopes(form, frozenset(variables)) or {}).items():
            terms[variable].append(slope * derivative)
    return tuple(sympy.Add(*parts) for parts in terms.values())

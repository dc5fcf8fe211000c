"""One side of a statement as an ordinary formula whose variables are the quantities in it."""

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import sde

_ONE = sde.Number(Fraction(1))


class Compiled(NamedTuple):
    field: sde.Field
    leaves: tuple[sde.Node, ...]  # one a coordinate


def is_leaf(node: sde.Node) -> bool:
    if isinstance(node, sde.Call):
        return node.name not in sde.FUNCTIONS
    return isinstance(node, sde.Name | sde.Component) and node.name != "pi"


@lru_cache(maxsize=1024)
def compiled(tree: sde.Node) -> Compiled:
    leaves: dict[sde.Node, str] = {}

    def variable(node: sde.Node) -> sde.Node | None:
        return sde.Name(leaves.setdefault(node, f"q{len(leaves)}")) if is_leaf(node) else None

    skeleton = sde.substitute(sde.substitute(tree, _without_cancellation), variable)
    scope = sde.Scope(tuple((name, 1) for name in leaves.values()))
    field = sde.Field.from_expression(scope.build(skeleton, "in the statement"), max(len(leaves), 1))
    return Compiled(field, tuple(leaves))


def _without_cancellation(node: sde.Node) -> sde.Node | None:
    """Rewrite 1 - exp(x), log(1 + x) and the difference of two means, which lose every digit at large n."""

    def call(name: str, argument: sde.Node) -> sde.Node:
        return sde.Call(name, (sde.substitute(argument, _without_cancellation),))

    match node:
        case sde.Sum((sde.Number(1), sde.Negation(sde.Call("exp", (x,))))):
            return sde.Negation(call("expm1", x))
        case sde.Sum((sde.Call("exp", (x,)), sde.Negation(sde.Number(1)))):
            return call("expm1", x)
        case sde.Call("log", (sde.Sum(terms),)) if _ONE in terms:
            rest = list(terms)
            rest.remove(_ONE)
            return call("log1p", sde.Sum(tuple(rest)))
        case sde.Sum((sde.Call("expect", (p, f)) as first, sde.Negation(sde.Call("expect", (q, g))))) if f == g:
            if {p, q} == {sde.Name("S"), sde.Name("S'")}:
                return sde.Call("expect_gap", (p, q, f), first.position, ("", "", first.sources[1]))
    return None

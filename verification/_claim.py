"""A claim: an inequality or an identity, and the hypotheses under which it is asserted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import sde
lazy from verification._examination import Examination
lazy from verification._quantities import Quantities, Workspace
lazy from verification._scenario import Scenario

type Side = str | Callable[[Quantities], Any]

PROCESSES = ("langevin", "sgld")


@dataclass(frozen=True)
class Claim:
    """`statement` reads `measured <= bound` (or >=, or ==), in the vocabulary of docs/statements.md.

    In its place give `measured` and `bound`, each a formula or a Python function of a `Quantities`. `assume` lists
    comparisons and named conditions, and `where` defines abbreviations. `until` gives a continuous-time claim a
    horizon of its own. `status` is "true" or "false" in the catalogue, and a `restated` claim was not read in
    its own paper. `sharp_ratio` is the supremum of measured/bound, where that is known.
    """

    name: str
    statement: str = ""
    _: KW_ONLY
    process: str = "langevin"
    assume: Sequence[str] = ()
    measured: Side | None = None
    bound: Side | None = None
    where: Mapping[str, str] = field(default_factory=dict, hash=False)
    until: str | None = None
    title: str = ""
    source: str = ""
    status: str = "conjecture"
    restated: bool = False
    sharp_ratio: float | None = None
    witness_only: bool = False  # no scenario can express it, so only the audit evaluates it

    def __post_init__(self) -> None:
        object.__setattr__(self, "assume", (self.assume,) if isinstance(self.assume, str) else tuple(self.assume))
        if self.process not in PROCESSES:
            raise sde.InputError(f"claim {self.name!r}: process must be 'langevin' or 'sgld', not {self.process!r}")
        sides = [side for side in (self.measured, self.bound) if side is not None]
        if len(sides) == 1 or not (sides or self.statement):
            raise sde.InputError(f"claim {self.name!r} needs a statement, or both measured= and bound=")
        if not self.statement:
            texts = [side if isinstance(side, str) else _function_name(side) for side in sides]
            object.__setattr__(self, "statement", " <= ".join(texts))
        if not self.witness_only:
            self.sides()

    @property
    def id(self) -> str:
        return self.name

    def sides(self) -> tuple[Any, str, Any]:
        """(measured, "<=" or "==", bound): syntax trees with the abbreviations put in, or Python functions."""
        if self.measured is None or self.bound is None:
            left, relation, right = self.comparison(self.statement)
            return (right, "<=", left) if relation[0] == ">" else (left, "==" if relation == "==" else "<=", right)
        measured, bound = (
            self.formula(side) if isinstance(side, str) else side for side in (self.measured, self.bound)
        )
        return measured, "<=", bound

    def validate(self, scenario: Scenario) -> None:
        """Raise InputError if a word of the claim means nothing in this scenario. Nothing is solved."""
        Examination(self, Workspace(scenario))

    def formula(self, text: str) -> sde.Node:
        return self._expanded(sde.parse(text))

    def comparison(self, text: str) -> tuple[sde.Node, str, sde.Node]:
        left, relation, right = sde.parse_comparison(text)
        return self._expanded(left), relation, self._expanded(right)

    def _expanded(self, tree: sde.Node) -> sde.Node:
        for name, text in reversed(list(self.where.items())):  # a definition may use earlier ones
            definition: dict[sde.Node, sde.Node] = {sde.Name(name): sde.parse(text)}
            tree = sde.substitute(tree, definition.get)
        return tree


def _function_name(function: Any) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else "function"

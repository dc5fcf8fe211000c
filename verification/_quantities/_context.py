"""Evaluating statements on one scenario."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sde
from verification._quantities._estimate import Estimate
from verification._quantities._expression import compiled
from verification._quantities._vocabulary import SAMPLED, VOCABULARY, NotApplicable, Quantity
lazy from verification._constants import Constant
lazy from verification._quantities._validation import validate
lazy from verification._scenario import Scenario

GRID_DIMENSIONS = {"langevin": 3, "sgld": 2}


@dataclass
class Workspace:
    """What all the claims on one scenario share, so that a law is solved once."""

    scenario: Scenario
    seed: int = 0
    cache: dict[Hashable, Any] = field(default_factory=dict)


@dataclass
class Notes:
    """What an evaluation has to report besides its numbers."""

    given: dict[str, float] = field(default_factory=dict)
    constants: dict[str, Constant] = field(default_factory=dict)
    unconverged: dict[str, None] = field(default_factory=dict)  # the reasons, in order
    one_sided: dict[str, None] = field(default_factory=dict)  # quantities that are only estimated from below
    remarks: dict[str, None] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    sampled: bool = False
    upper_bound: bool = False  # a divergence between path laws stands in for that between the laws

    def absorb(self, other: Notes) -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) | value)


@dataclass(frozen=True, eq=False)
class Quantities:
    """The quantities of a scenario at some checkpoints. A claim's Python function receives one.

    `q["kl(S, S')"]` is any formula of the vocabulary as an `Estimate`. `q.n`, `q.t`, `q.L` and the other plain
    words are numbers or arrays without their errors, and `q.scenario` and `q.at` are the scenario and checkpoints.
    """

    workspace: Workspace
    process: str
    at: NDArray[Any]  # where the laws are: times, or step numbers
    rtol: float = 1e-4
    notes: Notes = field(default_factory=Notes)
    effort: int = 1  # multiplies sampling budgets when a verdict needs refining
    cautious: bool = False  # estimated constants range over all that they might be
    differentiate: bool = False
    data: sde.Dataset | None = None  # in place of S, while a claim ranges over data sets
    upper_limit: NDArray[np.float64] | None = None  # t, as a column, inside an integral
    postponed: list[Any] | None = None  # collects solves in place of making them, so that they can be merged
    known: Mapping[sde.Node, Estimate] = field(default_factory=dict)

    @property
    def scenario(self) -> Scenario:
        return self.workspace.scenario

    @property
    def dataset(self) -> sde.Dataset:
        return self.scenario.data if self.data is None else self.data

    @property
    def on_grid(self) -> bool:
        return self.scenario.dimension <= GRID_DIMENSIONS[self.process]

    @property
    def step(self) -> NDArray[np.int64]:
        """The step that k and eta refer to: inside a sum, the one about to be taken."""
        return self.at + (self.upper_limit is not None)

    @property
    def elapsed(self) -> NDArray[np.float64]:
        """The time at which the laws are."""
        if self.process == "langevin":
            return self.at
        return np.concatenate([[0.0], np.cumsum(self.step_sizes)])[self.at]

    @property
    def step_sizes(self) -> NDArray[np.float64]:
        if self.scenario.step_sizes is None:
            raise NotApplicable("the scenario gives no dynamics.steps and dynamics.step_size")
        return self.scenario.step_sizes

    def but(self, **changes: Any) -> Quantities:
        return replace(self, **{"known": {}, **changes})

    def situated(self, key: Hashable) -> Hashable:
        data = None if self.data is None else (self.data.counts.tobytes(), self.data.points.tobytes())
        return key, self.process, self.at.tobytes(), self.rtol, self.effort, self.differentiate, data

    def cached[Value](self, key: Hashable, compute: Callable[[Quantities], Value]) -> Value:
        """`compute(self)`, once for all claims at these checkpoints and this tolerance. Its notes are replayed."""
        key = self.situated(key)
        if key not in self.workspace.cache:
            notes = Notes()
            self.workspace.cache[key] = compute(self.but(notes=notes)), notes
        value, notes = self.workspace.cache[key]
        self.notes.absorb(notes)
        return value

    def estimate(self, result: Any) -> Estimate:
        """Numbers, a Curve or an Estimate as an Estimate, noting why a curve has not converged."""
        if isinstance(result, sde.Curve) and not result.converged:
            self.notes.unconverged[result.reason] = None
        return Estimate.of(result)

    def evaluate(self, tree: sde.Node) -> Estimate:
        function, leaves = compiled(tree)
        if leaves == (tree,):
            return self.leaf(tree)
        return Estimate.through(function, [self.leaf(leaf) for leaf in leaves] or [Estimate.of(0.0)])

    def word(self, node: Any) -> Quantity | None:
        """What a leaf names; None for a constant of the model."""
        return None if node.name.startswith(MODEL_PREFIX) else VOCABULARY[node.name]

    def leaf(self, node: Any) -> Estimate:
        if node in self.known:
            return self.known[node]
        if (word := self.word(node)) is None:
            name = node.name.removeprefix(MODEL_PREFIX)
            value = float(np.ravel(self.scenario.constants[name])[getattr(node, "index", 0)])
            self.notes.given[name] = value
            return Estimate.of(value)
        function = word.function
        if word.needs_grid and not self.on_grid:
            if node.name not in SAMPLED or self.differentiate:
                raise NotApplicable(
                    f"{node.name} needs a grid, and the scenario has {self.scenario.dimension} dimensions; "
                    f"the limit is {GRID_DIMENSIONS[self.process]}"
                )
            function, self.notes.sampled = SAMPLED[node.name], True
        return self.estimate(function(self, *self.arguments(node)))

    def arguments(self, node: Any) -> list[Any]:
        arguments: list[Any] = []
        for index, kind in enumerate(VOCABULARY[node.name].arguments):
            tree = node.arguments[index]
            if kind == "number":
                values = np.unique(self.but(differentiate=False).evaluate(tree).value)
                if len(values) > 1:
                    raise NotApplicable(f"argument {index + 1} of {node.name} must not change with time")
                arguments.append(float(values[0]))
            else:
                arguments.append(node.sources[index] if kind == "formula" else tree)
        return arguments

    def __getitem__(self, text: str) -> Estimate:
        tree = validate(sde.parse(text), text, self.process, self.scenario, model_constants=False)
        return (self.but(differentiate=False) if self.differentiate else self).evaluate(tree)

    def __getattr__(self, name: str) -> Any:
        if name not in VOCABULARY:
            raise AttributeError(f"{name!r} is not a quantity")
        value = self[name].value
        return value.item() if value.ndim == 0 else value


MODEL_PREFIX = "model."

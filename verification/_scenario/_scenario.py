"""A scenario: a model, data and dynamics, and the processes that they make."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sde
import verification
from verification import _json
from verification._scenario import _data, _schema
from verification._scenario._dynamics import Dynamics
from verification._scenario._editing import edited, toml_text
from verification._scenario._messages import blaming, validated
from verification._scenario._per_row import farthest_pair
lazy from verification import Claim


class Scenario:
    """What claims are checked on. Get one from `load` or `from_dict`, and a changed copy from `with_values`.

    `data` is S, with equal rows merged. `beta` is a number, or text where it is scheduled. `times` and `steps` are
    the checkpoints of the continuous and the discrete dynamics, or None where the scenario leaves one out.
    """

    def __init__(self, document: _schema.Document, base: Path) -> None:
        self.name, self.description, self.credit = document.name, document.description, document.credit
        self.checks = tuple(document.checks)
        model, section = document.model, document.dynamics
        self.constants: dict[str, Any] = dict(model.constants)
        _objective("model", "0", model)
        self.objective = _objective("model.objective", model.objective, model)
        self.loss = self.objective if model.loss is None else _objective("model.loss", model.loss, model)
        self.dimension = self.objective.dimension

        features = dict(self.objective.feature_layout)
        data = _data.data_in_place(document.data, features, base)
        drawn = document.population
        drawn = _data.population_in_place(drawn, document.data, features, base) if drawn and drawn.is_given else None
        self._document = document.model_copy(update={"data": data, "population": drawn})
        self.data = sde.Dataset(*_data.weighted_rows(data.points, data.counts))
        points, weights = self.data.points, self.data.counts
        if drawn:
            points, weights = _data.weighted_rows(drawn.points, drawn.probabilities)
        self.population = _data.Population(points, weights / weights.sum())

        self._dynamics = dynamics = Dynamics(section, {"n": self.data.n, "d": self.dimension} | self.constants)
        self.sigma0, self.weight_decay = section.sigma0, dynamics.weight_decay
        self.time, self.times = section.time, dynamics.times
        self.step_sizes, self.steps = dynamics.step_sizes, dynamics.steps
        self.batch_size, self.sampling = section.batch_size, section.sampling
        with blaming("dynamics"):
            chain = None if self.steps is None else self._chain(self.data)
        self.beta: float | str = dynamics.beta or dynamics.schedule or (chain and chain.beta) or "2*eta/noise^2"

        self.assumptions: dict[str, float] = document.assumptions.model_dump(exclude_none=True, exclude={"delta"})
        self.delta = document.assumptions.delta
        self.budget: dict[str, int] = document.budget.model_dump(exclude_none=True)
        self.claims = _claims(document.claims, "langevin" if self.time else "sgld")
        self._frozen = True

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], base: str | Path | None = None) -> Scenario:
        """The scenario with the keys of a scenario file. Data files are looked for in `base`."""
        return cls(validated(_json.plain(document)), Path(base or "."))

    def to_dict(self) -> dict[str, Any]:
        """The keys that were given, with the rows of any data file in place of its name."""
        return self._document.model_dump(by_alias=True, exclude_unset=True, exclude_none=True)

    def to_toml(self) -> str:
        """A scenario file that needs no other file."""
        return toml_text({"name": self.name} | self.to_dict())

    def with_values(self, values: Mapping[str, Any]) -> Scenario:
        """A copy with other values at these dotted keys. The key "n" rescales the counts; None removes a key."""
        return self.from_dict(edited(self, _json.plain(values)))

    @cached_property
    def replaced(self) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
        """The example that S has and the one that S' has in its place; None if the data have one distinct row."""
        section = self._document.data
        rows = np.array(section.points)
        if section.replace:
            return rows[section.replace.index], np.array(section.replace.with_)
        rows, counts = _data.merged(rows, np.array(section.counts or [1] * len(rows)))
        if len(rows) == 1:
            return None
        first, second = farthest_pair(self.objective, rows, counts > 0, self.sigma0)
        return rows[first], rows[second]

    @cached_property
    def replaced_row(self) -> int | None:
        """The row of `data` that S' has one copy fewer of."""
        return None if self.replaced is None else int(np.argmax((self.data.points == self.replaced[0]).all(axis=1)))

    @cached_property
    def neighbour(self) -> sde.Dataset | None:
        """S'."""
        if self.replaced is None or self.replaced_row is None:
            return None
        return self.data.replace(self.replaced_row, self.replaced[1])

    @cached_property
    def support(self) -> NDArray[np.float64]:
        """Every distinct example of S, S' and the population."""
        section = self._document.data
        new_example = self.replaced if section.replace or 0 in (section.counts or ()) else None
        rows = np.vstack([self.data.points, *(new_example or ()), self.population.points])
        return _data.merged(rows, np.ones(len(rows)))[0]

    def process(self, kind: str, dataset: sde.Dataset | None = None) -> Any:
        """The "langevin" diffusion or the "sgld" chain on a data set, by default S."""
        dataset = self.data if dataset is None else dataset
        if kind not in ("langevin", "sgld"):
            raise sde.InputError(f'a process is "langevin" or "sgld", not {kind!r}')
        if kind == "sgld":
            return self._chain(dataset)
        if self._document.dynamics.noise:
            raise sde.InputError(f"{self.name} gives dynamics.noise in place of beta, so it has no Langevin dynamics")
        return sde.Langevin(
            self.objective.average(dataset.points, dataset.weights, self.weight_decay),
            dict(self.objective.space.layout),
            beta=self.beta,
            initial=sde.Gaussian(0.0, self.sigma0),
            constants=self.constants | (self._dynamics.schedule_constants if self._dynamics.schedule else {}),
        )

    def processes(self, kind: str) -> tuple[Any, Any]:
        """The processes on S and on S', for either engine."""
        if self.neighbour is None:
            raise sde.InputError(f"{self.name} has one distinct row, so it has no S': give data.replace")
        return self.process(kind, self.data), self.process(kind, self.neighbour)

    def _chain(self, dataset: sde.Dataset) -> sde.SGLD:
        if self.step_sizes is None:
            raise sde.InputError(f"{self.name} has no chain: give dynamics.steps and dynamics.step_size")
        return sde.SGLD(
            self.objective,
            dataset,
            step_sizes=self.step_sizes,
            initial=sde.Gaussian(0.0, self.sigma0),
            batch_size=self.batch_size,
            sampling=self.sampling,
            weight_decay=self.weight_decay,
            **self._dynamics.temperature,
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if "_frozen" in self.__dict__:
            raise AttributeError(f"a scenario does not change, so {name} cannot be set: with_values makes a copy")
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        return f"<Scenario {self.name}: f = {self.objective.formula}, n = {self.data.n}, beta = {self.beta}>"


def _objective(key: str, formula: str, model: _schema.Model) -> sde.Objective:
    with blaming(key):
        return sde.Objective(formula, model.variables, model.features, model.constants)


def _claims(sections: list[_schema.Conjecture], default_process: str) -> tuple[Claim, ...]:
    claims: dict[str, Claim] = {}
    for index, section in enumerate(sections):
        with blaming(f"claims[{index}] ({section.name})"):
            if section.name in claims:
                raise sde.InputError("an earlier claim has the same name: rename one")
            process, assume = section.process or default_process, tuple(section.assume)
            claims[section.name] = verification.Claim(section.name, section.statement, process=process, assume=assume)
    return tuple(claims.values())

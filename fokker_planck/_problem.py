"""One or two diffusions as the grid engines see them: the coefficients of p, and those of p minus those of q."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

import sde
from fokker_planck._axis import Array
from fokker_planck._sampling import sample
from fokker_planck._starts import Known, Normal, differences, known
from fokker_planck._stationary import Stationary


@dataclass(frozen=True, eq=False)
class Problem:
    """p, with a second diffusion `q` or none.

    A `fixed` law to compare with is evaluated exactly. If `q` is given too, it is the diffusion that is stationary at
    that law, and serves to evolve a small gap accurately.
    """

    p: sde.Diffusion
    q: sde.Diffusion | None = None
    fixed: Known | None = None
    begins: tuple[Any, Any] = (None, None)  # laws to start from, in place of the processes' own starts

    @property
    def dimension(self) -> int:
        return self.p.dimension

    @property
    def processes(self) -> list[sde.Diffusion]:
        return [self.p] if self.q is None else [self.p, self.q]

    @cached_property
    def origins(self) -> list[Any]:
        """The starts, as the user gave them."""
        return [law or process.initial for law, process in zip(self.begins, self.processes, strict=False)]

    @cached_property
    def starts(self) -> list[Known]:
        return [known(law, self.p) for law in self.origins]

    @cached_property
    def log_ratio(self) -> Callable[..., Array] | None:
        """log(p/q) at the start without cancellation, up to a constant; None where that is not known."""
        first = self.starts[0]
        if self.q is None:
            return None
        if isinstance(first, Normal) and isinstance(self.origins[1], sde.Gaussian):
            proper = not self.periodic and all(start.width.all() for start in self.starts)
            return partial(first.log_ratio, *differences(*self.origins)) if proper else None
        if self.potentials is None or not all(isinstance(law, Stationary) for law in self.origins):
            return None
        other, (diffusion, change) = self.q.potential, self.diffusion(0.0)
        tilt = self.potentials[1] * (-1 / diffusion) + other * (change / diffusion / (diffusion - change))
        return lambda *coordinates: tilt(*coordinates) - tilt(*first.extent(0).mean(axis=1))

    @cached_property
    def autonomous(self) -> bool:
        return all(process.autonomous for process in self.processes)

    @cached_property
    def walls(self) -> Array:
        """[axis, side], infinite where there is none."""
        return np.array(self.p.domain or [(-np.inf, np.inf)] * self.dimension)

    @property
    def periodic(self) -> bool:
        return self.p.boundary == "periodic"

    @cached_property
    def potentials(self) -> list[sde.Field] | None:
        """That of p, and that of p minus that of q; None unless both drifts are gradients."""
        fields = [process.potential for process in self.processes if process.potential is not None]
        if len(fields) < len(self.processes):
            return None
        return fields if self.q is None else [fields[0], self._difference(*fields)]

    @cached_property
    def drifts(self) -> list[tuple[sde.Field, ...]]:
        """[law][axis]: that of p, and that of p minus that of q."""
        if self.q is None:
            return [self.p.drift]
        if self.potentials is not None:
            return [self.p.drift, (-self.potentials[1]).gradient()]
        return [self.p.drift, tuple(map(self._difference, self.p.drift, self.q.drift, strict=True))]

    def _difference(self, first: sde.Field, second: sde.Field) -> sde.Field:
        difference = first - second
        centre = (
            self.p.initial.mean if isinstance(self.p.initial, sde.Gaussian) else np.mean(self.p.initial.box, axis=1)
        )
        return difference.collected(centre) if sum(len(term.weights) for term in difference.terms) > 1 else difference

    @cached_property
    def inexactness(self) -> float:
        """The relative error of any stationary law in it that had to be solved for."""
        laws = [*self.origins, getattr(self.fixed, "law", None)]
        return sum(law.error for law in laws if isinstance(law, Stationary) and law.process.potential is None)

    @cached_property
    def linear(self) -> bool:
        forms = [field.quadratic() for fields in self.drifts for field in fields]
        return all(form is not None and not form[0].any() for form in forms)

    @cached_property
    def differs(self) -> bool:
        """Whether there are two drifts, and they are not the same formula."""
        return self.q is not None and not all(field.is_zero for field in self.drifts[1])

    def drift_at(self, law: int, axis: int, t: float, coordinates: tuple[Array, ...]) -> Array:
        if self.periodic:
            coordinates = tuple(
                low + (x - low) % (high - low) for x, (low, high) in zip(coordinates, self.walls, strict=True)
            )
        return sample(self.drifts[law][axis], "the drift", t, *coordinates)

    def diffusion(self, t: float) -> Array:
        """[law]: 1/beta of p, and that minus 1/beta of q."""
        betas = [process.beta or float(process.beta_at(t)) for process in self.processes]
        return np.array([1 / betas[0]] + [(beta - betas[0]) / beta / betas[0] for beta in betas[1:]])

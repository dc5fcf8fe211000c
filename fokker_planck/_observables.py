"""What can be measured on a pair of laws. Each observable reads itself off a snapshot of any engine."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

import sde
from fokker_planck._axis import Array, along
from fokker_planck._between import read_divergence, read_entropy, read_fisher
from fokker_planck._means import read_mean
from fokker_planck._snapshot import Reading, Snapshot


@dataclass(frozen=True, eq=False)
class Mean:
    """The mean of `f` under p, under q, or under p minus that under q (`of="gap"`).

    `f` is a field, or a function of the coordinates; one with an attribute `fields` is taken to be as smooth as the
    gradients of those. `rtol` refers to the integral of |f| p, |f| q or |f| |p - q|.
    """

    f: sde.Field | Callable[..., Any]
    of: Literal["p", "q", "gap"] = "p"

    def __post_init__(self) -> None:
        if self.of not in ("p", "q", "gap"):
            raise sde.InputError(f'a mean is of "p", "q" or "gap", not {self.of!r}')

    def read(self, snapshot: Snapshot) -> Reading:
        return read_mean(self.f, getattr(snapshot, self.of), snapshot)


@dataclass(frozen=True)
class Between:
    """The divergence of p from q, or of q from p."""

    divergence: sde.Divergence
    reverse: bool = False

    def read(self, snapshot: Snapshot) -> Reading:
        return read_divergence(self.divergence, snapshot.swapped() if self.reverse else snapshot)


@dataclass(frozen=True)
class Fisher:
    """The relative Fisher information, the mean under p of |grad log(p/q)|^2; or the same with p and q swapped."""

    reverse: bool = False

    def read(self, snapshot: Snapshot) -> Reading:
        return read_fisher(snapshot.swapped() if self.reverse else snapshot)


@dataclass(frozen=True)
class Entropy:
    """The differential entropy of p. `rtol` refers to the mean of |log p|, or to 1 if that is larger."""

    def read(self, snapshot: Snapshot) -> Reading:
        return read_entropy(snapshot)


@dataclass(frozen=True, eq=False)
class DensityAt:
    """The density of p at `points` [point, coordinate], or its marginal on the axes in `keep`.

    `rtol` refers to the largest value of that density.
    """

    points: Array
    keep: tuple[int, ...] | None = None

    def read(self, snapshot: Snapshot) -> Reading:
        keep = range(len(snapshot.axes)) if self.keep is None else self.keep
        density = snapshot.p
        for k in reversed(range(len(snapshot.axes))):
            if k not in keep:
                density = along(snapshot.axes[k].weights[None], density, k + 1).squeeze(k + 1)
        axes = [snapshot.axes[k] for k in keep]
        values = np.empty((len(density), len(self.points)))
        block = max(1, 2**22 * len(axes[0].nodes) // density.size)
        for first in range(0, len(self.points), block):
            matrices = [
                axis.interpolation(x) for axis, x in zip(axes, self.points[first : first + block].T, strict=True)
            ]
            partial = density @ matrices[-1].T
            for matrix in reversed(matrices[:-1]):
                partial = np.einsum("...np,pn->...p", partial, matrix)
            values[:, first : first + block] = partial
        peak = np.broadcast_to(density.reshape(len(density), -1).max(axis=1)[:, None], values.shape)
        return Reading(np.maximum(values, 0), peak, np.zeros(values.shape))


@dataclass(frozen=True)
class Rate:
    """The time derivative of an observable, from the generator. Diffusions only.

    A rate can vanish, so `rtol` refers to its size plus the scale of the observable divided by max(t, 1).
    """

    observable: Mean | Between | Fisher | Entropy

    def read(self, snapshot: Snapshot) -> Reading:
        velocity = snapshot.velocity
        assert velocity is not None
        # Moving along the velocity for an instant differentiates any functional, kinked ones included.
        speed = sum(
            snapshot.total(abs(getattr(velocity, name))) / np.where(size > 0, size, np.inf)
            for name, size in ((name, snapshot.total(abs(getattr(snapshot, name)))) for name in ("p", "q", "gap"))
        )
        instant = 2e-5 / (speed + 1 / np.maximum(snapshot.times, 1))
        here, near, far = (self.observable.read(snapshot.advanced(k * instant)) for k in range(3))
        values = (4 * (near.values - here.values) - (far.values - here.values)) / (2 * instant)
        scale = abs(values) + here.scale / np.maximum(snapshot.times, 1)
        share = here.doubt / np.where(here.scale > 0, here.scale, np.inf)
        doubt = 1e-9 * abs(values) + 1e-14 * here.scale / instant + 3 * share * scale
        return replace(here, values=values, scale=scale, doubt=doubt)


@dataclass(frozen=True)
class Accumulated:
    """The integral over [0, t] of exp(-decay (t - s)) X(s) ds, on times of the solver's own. Diffusions only."""

    observable: Mean | Between | Fisher | Entropy
    decay: float = 0.0


Readable = Mean | Between | Fisher | Entropy | DensityAt | Rate
Observable = Readable | Accumulated


def underlying(observable: Observable) -> Observable:
    """What a rate or an integral is of; anything else, itself."""
    return observable.observable if isinstance(observable, Rate | Accumulated) else observable


def lives_in_tails(observable: Any) -> bool:
    """Whether it takes a ratio of densities, so that it can depend on ones too small for floating point."""
    inner = underlying(observable)
    return isinstance(inner, Fisher) or (
        isinstance(inner, Between) and inner.divergence.kind in ("kl", "chi_square", "renyi")
    )


def label(observable: Observable) -> str:
    match observable:
        case Between(divergence):
            return divergence.label
        case Rate(inner) | Accumulated(inner):
            return f"{'rate' if isinstance(observable, Rate) else 'integral'} of {label(inner)}"
    return {Mean: "mean", Fisher: "relative Fisher information", Entropy: "entropy"}.get(type(observable), "density")

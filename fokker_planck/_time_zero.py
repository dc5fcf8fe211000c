"""Observables at time or step 0, where a law may be a point and no grid could hold it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import sde
from fokker_planck._axis import Array
from fokker_planck._diffusions import measure_diffusions
from fokker_planck._observables import Accumulated, Between, DensityAt, Entropy, Fisher, Mean, Observable, Rate
from fokker_planck._refinement import ROUND_OFF, Estimate
from fokker_planck._sampling import sample

ZERO = np.zeros(1)


def measure_at_start(p: Any, q: Any, observables: Sequence[Observable], rtol: float, atol: float) -> list[Estimate]:
    other = q.resized(p.dimension) if isinstance(q, sde.Gaussian) else getattr(q, "initial", q)
    settled = [_without_grid(observable, p, p.initial, other, rtol, atol) for observable in observables]
    rest = [observable for observable, estimate in zip(observables, settled, strict=True) if estimate is None]
    if rest and not any(isinstance(observable, Rate) for observable in rest):
        p, q = (
            _at_rest(p, _widened(p.initial)),
            _widened(q) if not hasattr(q, "initial") else _at_rest(q, _widened(q.initial)),
        )
    solved = iter(measure_diffusions(p, q, ZERO, rest, rtol, atol) if rest else [])
    return [estimate or next(solved) for estimate in settled]


def _atoms(start: Any) -> Array:
    """The position on each axis where the law is a point, and infinity on the others."""
    return np.where(start.std == 0, start.mean, np.inf) if isinstance(start, sde.Gaussian) else np.full(1, np.inf)


def _widened(start: Any) -> Any:
    return (
        sde.Gaussian(start.mean, np.where(start.std == 0, 1.0, start.std)) if isinstance(start, sde.Gaussian) else start
    )


def _at_rest(process: Any, start: Any) -> sde.Diffusion:
    walls = {name: getattr(process, name, None) for name in ("domain", "boundary")}
    start = sde.Density(start.field, start.box) if isinstance(start, sde.Density) else start
    return sde.Langevin(sde.Field(process.dimension), {"x": process.dimension}, beta=1.0, initial=start, **walls)


def _exactly(value: float) -> Estimate:
    size = np.full(1, abs(value) if np.isfinite(value) else 0.0)
    return Estimate(np.full(1, value), ROUND_OFF * size, size)


def _without_grid(observable: Observable, p: Any, first: Any, second: Any, rtol: float, atol: float) -> Estimate | None:
    compares = isinstance(observable, Between | Fisher) or (isinstance(observable, Mean) and observable.of == "gap")
    if isinstance(observable, Accumulated) or (compares and first == second):
        return _exactly(0.0)
    atoms = _atoms(first)
    if np.isinf(atoms).all() and np.isinf(_atoms(second)).all():
        return None
    match observable:
        case Mean(f, "gap"):
            own, other = (_mean(f, p, start, rtol / 2, atol / 2) for start in (first, second))
            return Estimate(
                own.values - other.values, own.error + other.error, own.scale + other.scale, own.reason or other.reason
            )
        case Mean(f, of):
            return _mean(f, p, first if of == "p" else second, rtol, atol)
        case Between() if np.any(atoms != _atoms(second)):
            return Estimate(np.ones(1), np.zeros(1), np.ones(1))  # the others are infinite, and never asked for
        case Entropy() if np.isfinite(atoms).any():
            return _exactly(-np.inf)
        case DensityAt(points, keep) if np.isfinite(atoms[list(keep or range(len(atoms)))]).any():
            kept = atoms[list(keep or range(len(atoms)))]
            values = np.where(((points == kept) | np.isinf(kept)).all(axis=1), np.inf, 0.0)[None]
            return replace(Estimate.blank(values.shape), values=values)
        case Rate():
            return Estimate.unknown(1, "a point start has no rate at t = 0")
    return None  # axes on which both laws are the same point change nothing, whatever width they are given


def _mean(f: Any, p: Any, start: Any, rtol: float, atol: float) -> Estimate:
    atoms = _atoms(start)
    if np.isfinite(atoms).all():
        return _exactly(float(sample(f, "the function to be averaged", 0.0, *atoms)))
    if not isinstance(start, sde.Gaussian | sde.Density):
        curve = start.expect(f)
        return Estimate(curve.values, curve.error, abs(curve.values), curve.reason)

    def pinned(*coordinates: Array) -> Array:
        places = np.broadcast_to(atoms, len(coordinates))
        return f(
            *(x if np.isinf(atom) else np.full(np.shape(x), atom) for x, atom in zip(coordinates, places, strict=True))
        )

    return measure_diffusions(_at_rest(p, _widened(start)), None, ZERO, [Mean(pinned)], rtol, atol)[0]

"""The mean of a function on a snapshot: a plain sum where the grid resolves the function, else adaptive weights."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy

import sde
from fokker_planck._axis import Array, mesh, outer
from fokker_planck._features import kinks_of, narrow_features
from fokker_planck._quadrature import AdaptiveWeights
from fokker_planck._sampling import sample
from fokker_planck._snapshot import AT_THE_EDGE, NOTHING, Reading, Snapshot

FARTHER = np.array([1.5, 2, 3, 4, 6])  # than the edge of the box


def read_mean(f: sde.Field | Callable[..., Any], density: Array, snapshot: Snapshot) -> Reading:
    if isinstance(f, sde.Field) and f.is_zero:
        return Reading(*np.zeros((3, len(density))))
    if isinstance(f, sde.Field) and f.uses_time:
        rows = [_read(_weights(f, t, snapshot), density[k : k + 1], snapshot) for k, t in enumerate(snapshot.times)]
        return Reading.joined(rows)
    if id(f) not in snapshot.shared:
        snapshot.shared[id(f)] = f, _weights(f, 0.0, snapshot)  # holding f keeps its id from being reused
    reading = _read(snapshot.shared[id(f)][1], density, snapshot)
    grows = isinstance(f, sde.Field) and any(_has_exponential(term.basis) for term in f.terms)
    return _unless_overtaken(f, reading, density, snapshot) if grows else reading


@lru_cache(maxsize=1024)
def _has_exponential(basis: Any) -> bool:
    return any(type(part).__name__.lower() in ("exp", "expm1", "sinh", "cosh") for part in basis.atoms(sympy.Function))


def _unless_overtaken(f: Any, reading: Reading, density: Array, snapshot: Snapshot) -> Reading:
    """A function may outgrow the density only beyond the box. The tails are continued as normal ones, to see."""
    marginals, outskirts = snapshot.marginals(), np.zeros((len(snapshot.axes), 2))
    centre = [float(np.average(axis.nodes, weights=m)) for axis, m in zip(snapshot.axes, marginals, strict=True)]
    size = np.max(reading.scale / np.maximum(snapshot.total(abs(density)), NOTHING))
    for k, side in np.ndindex(outskirts.shape):
        axis, node = snapshot.axes[k], (1, -2)[side]
        if axis.rim[side] and marginals[k][node] > 1e20 * NOTHING:
            far = [centre[j] + (j == k) * FARTHER * (axis.nodes[node] - centre[k]) for j in range(len(centre))]
            tail = np.exp(FARTHER**2 * np.log(marginals[k][node] / marginals[k].max()))
            with np.errstate(all="ignore"):
                outskirts[k, side] = np.any(abs(f(*far)) * tail > 1e3 * snapshot.tolerance * size)
    if not outskirts.any():
        return reading
    return replace(
        reading.doubting(np.full(len(density), np.inf), AT_THE_EDGE), outskirts=np.maximum(outskirts, reading.outskirts)
    )


def _read(rule: tuple[Array, Array, float], density: Array, snapshot: Snapshot) -> Reading:
    signed, absolute, inexact = rule
    size = snapshot.size(abs(density), absolute)
    reading = replace(size, values=snapshot.total(density, signed))
    return snapshot.unless_beyond(
        reading.doubting(inexact * size.scale, "the function is too rough to integrate"), density
    )


def _weights(f: sde.Field | Callable[..., Any], t: float, snapshot: Snapshot) -> tuple[Array, Array, float]:
    """Weights for f and |f|, and their relative error."""
    axes, evaluate = snapshot.axes, partial(sample, f, "the function to be averaged", t)
    kinks, seeds = [], [np.empty(0)] * len(axes)
    fields = [f] if isinstance(f, sde.Field) else getattr(f, "fields", None)
    fields = fields if fields is not None and all(field.is_formula for field in fields) else None
    if fields is not None or len(axes) > 1:  # in one dimension it costs little to trust nothing of a Python function
        fields = fields or []
        kinks = [partial(kink, t=t) for field in fields for kink in kinks_of(field)]
        features = narrow_features(fields, np.array([(axis.breaks[0], axis.breaks[-1]) for axis in axes]), (t, t))
        seeds = [np.array([x for feature in features for x in feature.points(k)]) for k in range(len(axes))]
        if not kinks and not features and (values := _resolved(evaluate, snapshot)) is not None:
            weights = values * outer([axis.smooth_weights for axis in axes])
            return weights, abs(weights), 0.0
    rule = AdaptiveWeights(evaluate, axes, snapshot.marginals(), kinks, seeds, snapshot.tolerance)
    signed, absolute = rule.weights()
    return signed, abs(absolute), 10 * snapshot.tolerance + rule.unresolved


def _resolved(evaluate: Callable[..., Array], snapshot: Snapshot) -> Array | None:
    """The values on the nodes, if they vary slowly enough from node to node for a plain sum."""
    values = evaluate(*snapshot.coordinates)
    for k, axis in enumerate(snapshot.axes):
        if axis.periodic:
            return None  # the function need not be periodic
        if axis.even:
            # Differences of a kink double with each order. A wave that aliases does so differently on each level.
            sixth = np.diff(values, 6, axis=k)
            size, bend, twelfth = (abs(array).max(initial=0) for array in (values, sixth, np.diff(sixth, 6, axis=k)))
            rough = bend > 0.5 * size or twelfth > 20 * bend + 1e-10 * size
        else:
            between = axis.nodes[:-1] + 0.382 * np.diff(axis.nodes)
            coordinates = mesh([between if other is axis else other.nodes for other in snapshot.axes])
            indices, coefficients = axis.stencil(between)
            interpolated = np.einsum("...nj,nj->...n", np.moveaxis(values, k, -1)[..., indices], coefficients)
            rough = abs(np.moveaxis(interpolated, -1, k) - evaluate(*coordinates)).max() > 1e-4 * abs(values).max()
        if rough:
            return None
    return values

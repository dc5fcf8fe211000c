"""From the frames of either scheme to readings of the observables, with the doubts that each scheme adds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numba import njit

import sde
from fokker_planck._axis import Array, Indices
from fokker_planck._between import IN_THE_NOISE
from fokker_planck._chain._lattice import Lattice, hull
from fokker_planck._chain._log_scheme import LogFrames
from fokker_planck._chain._references import Reference
from fokker_planck._chain._runaway import EXPLODES, NEGLIGIBLE
from fokker_planck._chain._spline_scheme import Frames
from fokker_planck._observables import Between, DensityAt, Entropy, Mean, Readable
from fokker_planck._snapshot import Reading, Snapshot

_VALUES_AT_ONCE = 400_000


def read_frames(
    frames: Frames, observables: Sequence[Readable], coupled: bool, reference: Reference | None, accuracy: float
) -> list[Reading]:
    lattice = _viewing(frames, observables, reference)
    shared: dict[object, object] = {}
    parts = []
    for rows in np.array_split(
        np.arange(len(frames.steps)), min(1 + len(frames.steps) * lattice.size // _VALUES_AT_ONCE, len(frames.steps))
    ):
        values, steps = frames.values[rows], frames.steps[rows]
        if lattice is not frames.lattice:
            values = frames.lattice.interpolate(values.reshape(-1, values.shape[-1]), lattice.points)
        channels = values.reshape(len(rows), -1, *lattice.shape).swapaxes(0, 1)
        p, q, logs = channels[-1] + channels[0] if coupled else channels[-1], channels[0], None
        if reference is not None:
            logs = reference.log_density(lattice.points, steps).reshape(p.shape)
            q = np.exp(logs)
        gap = channels[1] if coupled else p - q
        snapshot = Snapshot(lattice.axes, steps.astype(float), p, q, gap, tolerance=accuracy, shared=shared)
        view = _NoisySnapshot(snapshot, lattice.shape, accuracy, logs)
        parts.append([view.read(observable) for observable in observables])
    relative = 3 * accuracy + frames.inexact + (reference.error if reference else 0)
    readings = [Reading.joined(column) for column in zip(*parts, strict=True)]
    readings = [
        reading.doubting(relative * reading.scale, "the law has creases that the grid does not follow")
        for reading in readings
    ]
    if frames.escaped.max() <= NEGLIGIBLE:
        return readings
    escaped = frames.escaped * (frames.escaped.max(axis=1, keepdims=True) > NEGLIGIBLE)
    total = escaped.sum(axis=1)
    return [
        reading.doubting(_effect(observable, total, reading, len(lattice.shape)), EXPLODES)
        for observable, reading in zip(observables, readings, strict=True)
    ]


def _viewing(frames: Frames, observables: Sequence[Readable], reference: Reference | None) -> Lattice:
    """The lattice on which to read: finer if an observable interpolates, and wide enough for a reference law."""
    own = frames.lattice
    plain = all(
        (isinstance(o, Between) and o.divergence.power is not None)
        or isinstance(o, Entropy)
        or (isinstance(o, Mean) and isinstance(o.f, sde.Field) and not o.f.may_jump)
        for o in observables
    )
    spacing = own.spacing if plain else own.spacing / 1.6
    if reference is not None:
        return Lattice.covering(
            hull(own.box, reference.box(frames.steps)), np.minimum(spacing, reference.scale(frames.steps) / 2.5)
        )
    return own if plain else Lattice.covering(own.box, spacing)


def _effect(observable: Readable, mass: Array, reading: Reading, dimension: int) -> Array:
    """How much the `mass` that ran away could change a value."""
    weight = np.inf
    if isinstance(observable, DensityAt):
        return mass[:, None] * reading.scale
    if isinstance(observable, Between) and observable.divergence.bounded:
        order = observable.divergence.order or 0.0
        return mass * np.exp((1 - order) * reading.values * bool(order)) / (1 - order)
    if isinstance(observable, Mean) and isinstance(observable.f, sde.Field) and observable.f.is_formula:
        everywhere = np.full((1, dimension), np.inf)
        weight = float(np.max(np.abs(sde.enclose(observable.f, -everywhere, everywhere, t=(0, np.inf)))))
        weight *= 1 + (observable.of == "gap")
    return np.where(mass > 0, weight * mass, 0.0)


class _NoisySnapshot:
    """A snapshot whose far tails are noise. `log_q` is given if q is known exactly."""

    def __init__(self, snapshot: Snapshot, shape: Indices, accuracy: float, log_q: Array | None) -> None:
        self.snapshot, self.shape, self.accuracy, self.log_q = snapshot, shape, accuracy, log_q
        self._noise: list[Array] = []

    @property
    def noise(self) -> list[Array]:
        if not self._noise:
            self._noise = [
                _noise(np.ascontiguousarray(u).reshape(len(u), -1), self.shape, self.accuracy / 30).reshape(u.shape)
                for u in (self.snapshot.p, self.snapshot.q)
            ]
            if self.log_q is not None:
                self._noise[1] = np.zeros_like(self._noise[1])
        return self._noise

    def read(self, observable: Readable) -> Reading:
        snapshot = self.snapshot
        if isinstance(observable, Between) and observable.divergence.power is not None:
            return self._divergence(observable)
        if isinstance(observable, Mean | DensityAt | Between):
            reading = observable.read(snapshot)
            # An event that happens only where the law is noise, or beyond the lattice, has not been measured.
            unseen = (reading.scale == 0) & (
                not isinstance(observable, Mean) or observable.of != "gap" or snapshot.gap.any()
            )
            return (
                reading
                if isinstance(observable, Between) and not snapshot.gap.any()
                else reading.doubting(unseen * self.accuracy * 1e-3, IN_THE_NOISE)
            )
        return observable.read(replace(snapshot, floor=np.maximum(*self.noise)))

    def _divergence(self, observable: Between) -> Reading:
        """Densities are raised to their noise; how the value changes if they are far lower is the doubt."""
        snapshot, divergence, (noise_p, noise_q) = self.snapshot, observable.divergence, self.noise
        p, q = np.maximum(snapshot.p, noise_p), np.maximum(snapshot.q, noise_q)
        near = abs(snapshot.gap) < np.minimum(p, q)
        gap = np.where(near, snapshot.gap, p - q)

        def integrand(p: Array, q: Array, gap: Array, log_q: Array | None) -> Array:
            if log_q is None or q.min(initial=1) > 1e-290:
                return divergence.integrand(q, p, -gap) if observable.reverse else divergence.integrand(p, q, gap)
            logs = (log_q, np.log(p)) if observable.reverse else (np.log(p), log_q)
            return np.exp(divergence.log_integrand(*logs, logs[0] - logs[1]))

        values, doubts = integrand(p, q, gap, self.log_q), np.zeros(p.shape)
        unsure = (p == noise_p) | (q == noise_q)
        low_p, low_q = (np.where(u == noise, 1e-3 * u, u)[unsure] for u, noise in ((p, noise_p), (q, noise_q)))
        lowered = integrand(low_p, low_q, low_p - low_q, None if self.log_q is None else self.log_q[unsure])
        doubts[unsure] = 2 * np.where(
            near[unsure] & (self.log_q is None), values[unsure], abs(lowered - values[unsure])
        )
        total, doubt = snapshot.total(values), snapshot.total(doubts)
        value = divergence.finish(total)
        return Reading(
            value,
            value,
            np.nan_to_num(divergence.finish(total + doubt) - value, nan=np.inf, posinf=np.inf),
            IN_THE_NOISE,
        )


@njit(cache=True, nogil=True)
def _noise(densities: Array, shape: Indices, floor: float) -> Array:
    """The size of the ripple at each node, which alternates from node to node and so shows in eighth differences."""
    noise, ripple = np.empty_like(densities), np.zeros(densities.shape[1])
    for row in range(len(densities)):
        u, out = densities[row], noise[row]
        out[:] = floor * np.mean(np.abs(u)) / 30
        for axis in range(len(shape)):
            s = np.prod(shape[axis + 1 :])
            for i in range(4 * s, len(u) - 4 * s):
                far = u[i - 4 * s] + u[i + 4 * s] - 8 * (u[i - 3 * s] + u[i + 3 * s])
                ripple[i] = abs(far + 28 * (u[i - 2 * s] + u[i + 2 * s]) - 56 * (u[i - s] + u[i + s]) + 70 * u[i]) / 128
            for i in range(5 * s, len(u) - 5 * s):
                out[i] = max(out[i], ripple[i], min(ripple[i - s], ripple[i + s]))
        for i in range(len(u)):
            out[i] = max(out[i], -2 * u[i])
    return noise


def log_snapshot(frames: LogFrames, reference: Reference | None, accuracy: float) -> Snapshot:
    lattice, shape = frames.lattice, (len(frames.steps), *frames.lattice.shape)
    log_p = frames.logs[:, -1].reshape(shape)
    log_q = (frames.logs[:, 0] if reference is None else reference.log_density(lattice.points, frames.steps)).reshape(
        shape
    )
    p, q = np.exp(log_p), np.exp(log_q)
    return Snapshot(lattice.axes, frames.steps.astype(float), p, q, p - q, logs=(log_p, log_q), tolerance=accuracy)

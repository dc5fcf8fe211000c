"""The usual scheme: the law is a spline on a lattice that follows it, and a step moves and blurs quadrature particles.

The lattice resolves the law and not the noise of one step, so tiny steps cost no more than large ones. Its accuracy
is absolute: far tails are noise, and `_log_scheme` takes over where they matter.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import sde
from fokker_planck._axis import Array, Indices
from fokker_planck._chain._advance import TOO_COARSE, TOO_SMALL, Transfer, advance, step
from fokker_planck._chain._lattice import MOST_NODES, Lattice, hull
from fokker_planck._chain._laws import Particles, SplineLaw, Start
from fokker_planck._chain._moves import Dynamics
from fokker_planck._chain._ripple import sizes_of
from fokker_planck._chain._runaway import EXPLODES, escaping
from fokker_planck._chain._screen import Screen
from fokker_planck._refinement import OutOfReach

MOST_WORK = 1.5e10  # in units of one particle spread in one dimension, about 4 ns
WORK_AT_ONCE = 2e8  # between two chances to show progress or to be interrupted
_COST = {1: 1, 2: 8, 3: 60}


class Frames(NamedTuple):
    """The channels, [step, channel, node], at some of the wanted steps."""

    lattice: Lattice
    steps: Indices
    values: Array
    escaped: Array  # [step, channel], the absolute mass that has run away so far
    inexact: float  # the relative error that quadrature may have built up


@dataclass
class SplineScheme:
    """`accuracy` is the relative error allowed to one step."""

    dynamics: Dynamics
    start: Start
    accuracy: float
    least_gap: float = 0.0
    inexact: float = 0.0

    def __post_init__(self) -> None:
        self.screen = Screen(self.dynamics)
        self.floor = self.accuracy / 30
        self.nodes_per_std = (135 / (0.2 * 6e5 * self.accuracy)) ** (1 / 8)  # that make a Gaussian smooth enough

    def frames(self, wanted: Indices, report: Callable[[int], None]) -> Iterator[Frames]:
        sizes, noise = self.dynamics.sizes, self.dynamics.noise
        mask = np.zeros(len(sizes))
        mask[wanted - 1] = 1
        law: Start | SplineLaw = self.start
        spacing = np.hypot(self.start.scale / 1.4, noise[0].min()) / self.nodes_per_std
        escaped, k, widen = np.zeros(sizes.shape[1]), 0, 1.0
        doomed = self._doomed_at_the_start()
        while k < len(sizes):
            end = self._stage_end(k)
            # Every law is smooth on the scale of the noise that was just added, so finer detail is round-off.
            least = noise[k:end].min() / self.nodes_per_std
            spacing = np.maximum(spacing, least / 2)
            source, lattice = self._plan(law, k, end, spacing, widen)
            limits = np.where(spacing > 0.51 * least, self.accuracy, np.inf)
            repeats = isinstance(source, SplineLaw) and source.lattice is lattice
            after, kept, lost, rough, status = self._stage(source, lattice, k, end if repeats else k + 1, mask, limits)
            if len(lost):
                so_far, taken = escaped + np.cumsum(lost, axis=0) * lattice.volume, mask[k : k + len(lost)] > 0
                if len(kept):
                    yield Frames(
                        lattice, k + 1 + np.flatnonzero(taken), kept, np.maximum(so_far[taken], doomed), self.inexact
                    )
                law, escaped, k, widen = SplineLaw(lattice, after), so_far[-1], k + len(lost), 1.0
                report(len(lost))
            if status == TOO_SMALL and not len(lost):
                widen *= 2
                continue
            factor = np.clip((0.2 * self.accuracy / (rough + 1e-300)) ** (1 / 8), 0.5, 4)
            if status == TOO_COARSE:
                factor = np.where(rough > 5e-5, 0.5, np.minimum(factor, 1.0 + bool(len(lost))))
            elif status == TOO_SMALL and isinstance(law, SplineLaw):
                factor = np.clip((0.2 * self.accuracy / (law.roughness(self.least_gap) + 1e-300)) ** (1 / 8), 0.5, 4)
            spacing = spacing * factor
            if len(lost) and k < len(sizes) and noise[k].min() > noise[k - 1].min():
                spacing = np.maximum(spacing, noise[k].min() / self.nodes_per_std / 1.3)

    def _doomed_at_the_start(self) -> float:
        """The mass that runs away at once, counted further into the tails than a lattice will reach."""
        points, weights, values, *_ = self.start.particles()
        lost = escaping(self.dynamics, points, self.dynamics.extreme_drifts(points), 0, np.ptp(self.start.box, axis=1))
        return float(lost @ (weights * abs(values[0]))) if len(lost) else 0.0

    def _stage_end(self, k: int) -> int:
        """A lattice is kept while the steps stay alike, and at most until their count has grown fourfold."""
        end = 4 * k + 12
        ahead = np.hstack([self.dynamics.sizes[k:end], self.dynamics.noise[k:end]])
        unlike = np.flatnonzero(np.any((ahead > 3 * ahead[0]) | (3 * ahead < ahead[0]), axis=1))
        return k + int(unlike[0] if len(unlike) else len(ahead))

    def _plan(
        self, law: Start | SplineLaw, k: int, end: int, spacing: Array, widen: float
    ) -> tuple[Start | SplineLaw, Lattice]:
        """A lattice for the next steps; and the law, moved onto that lattice if it can hold the law as it is now."""
        points = law.held(self.floor / widen**2, self.least_gap)
        now = np.stack([points.min(axis=1), points.max(axis=1)], axis=1)
        size, noise = self.dynamics.sizes[k], self.dynamics.noise[k].max()
        extremes = self.dynamics.extreme_drifts(points)
        _check_defined(points, extremes)
        if len(lost := escaping(self.dynamics, points, extremes, k, np.ptp(now, axis=1) + noise)):
            points, extremes = points[:, lost < 1], extremes[:, :, lost < 1]
            if not points.size:
                raise OutOfReach(f"{EXPLODES} (nothing is left after step {k + 1})")
        landing = np.concatenate(
            [points - eta * drift for eta in {size.min(), size.max()} for drift in extremes], axis=1
        )
        low, high = landing.min(axis=1), landing.max(axis=1)
        # Variances add, so a wide law gains much less than the reach of the noise.
        half, reach = (high - low) / 2, np.sqrt(-2 * np.log(self.floor)) * noise
        margin = widen * (np.hypot(half, reach) - half + 0.2 * reach + 2 * spacing)
        then = np.stack([low - margin, high + margin], axis=1)
        resolved = 1.7 * law.spacing if isinstance(law, SplineLaw) else 1.1 * law.scale / self.nodes_per_std
        if law.is_smooth and end > k + 1 and np.all(spacing < resolved):
            both = hull(now, then)
            if np.prod(np.ptp(both, axis=1) / np.ptp(then, axis=1)) < 1.5:
                # Room for later steps goes to the sides that are moving out, and is cheap in one dimension.
                room = np.minimum(abs(both - now) * (end - k) / 2, np.ptp(both, axis=1)[:, None] * 0.3 / len(both))
                lattice = Lattice.covering(both + room * [-1, 1], spacing)
                return law.on(lattice), lattice
        return law, Lattice.covering(then, spacing)

    def _stage(
        self, law: Start | SplineLaw, lattice: Lattice, k: int, end: int, mask: Array, limits: Array
    ) -> tuple[Array, Array, Array, Array, int]:
        """`advance` with particles dense enough that a shifted set gives the same step, at both ends of the stage."""
        sizes, noise, kinks = self.dynamics.sizes, self.dynamics.noise, self.dynamics.kinks
        density, previous = float(np.ceil(max(1.0, np.max(law.spacing / self.screen.finest(law.box))))), np.inf
        while True:
            pair = [
                law.particles(density, kinks, self.screen.cuts(law.box, density, shifted), shifted)
                for shifted in (False, True)
            ]
            plain, shifted = (self._transfer(particles, lattice, k, end) for particles in pair)
            work = _COST[len(lattice.shape)] * (len(plain.weights) * (len(plain.drifts) + 1) + 8 * lattice.size)
            if work * min(len(sizes) - k, 4 * (end - k)) > MOST_WORK:
                raise OutOfReach(f"the law at step {k + 1} has detail too fine to follow for this many steps")
            stop = min(end, k + 1 + int(min(WORK_AT_ONCE / work, MOST_NODES / lattice.size)))
            mismatch = self._mismatch(pair[0].values, pair[1].values, plain, shifted, k)
            # Where kinks cross, more particles gain little; what remains is then reported.
            last_try = density > 300 or (work > 3e6 and mismatch > previous / 12)
            if mismatch <= self.accuracy or last_try:
                result = advance(
                    pair[0].values,
                    plain,
                    sizes[k:stop],
                    noise[k:stop],
                    mask[k:stop],
                    limits,
                    self.floor,
                    self.least_gap,
                )
                if (taken := len(result[2])) > 1:
                    mismatch = max(mismatch, self._mismatch(result[0], result[0], plain, shifted, k + taken - 1) / 4)
                if mismatch <= self.accuracy or last_try:
                    # Most of a mismatch is ripple that the noise wipes out, but what a kink causes builds up, and
                    # one that only very many particles could reduce is all error.
                    stubborn = mismatch > self.accuracy or density > 6
                    self.inexact += taken * mismatch * (20 if stubborn else 0.2 if kinks or density > 2 else 0.02)
                    return result
            previous, density = mismatch, np.ceil(density * np.clip((mismatch / self.accuracy) ** (1 / 8), 1.3, 3))

    def _mismatch(self, values: Array, shifted_values: Array, plain: Transfer, shifted: Transfer, k: int) -> float:
        sizes, noise = self.dynamics.sizes[k], self.dynamics.noise[k]
        one, other = step(values, plain, sizes, noise)[0], step(shifted_values, shifted, sizes, noise)[0]
        return float(np.max(abs(one - other).sum(axis=1) / sizes_of(one, self.least_gap))) / 12

    def _transfer(self, particles: Particles, lattice: Lattice, k: int, end: int) -> Transfer:
        sizes, noise = self.dynamics.sizes[k:end], self.dynamics.noise[k:end]
        wavenumbers = np.minimum(sizes.max() * 2 / lattice.spacing, np.max(4 * sizes / noise))
        drifts, mixing, owner = self.dynamics.moves(particles.points, wavenumbers, self.accuracy)
        if self.dynamics.coupled:
            self.least_gap = max(
                self.least_gap, max(1e-7, 1e-14 / self.accuracy) * float(np.nanmax(abs(mixing[:, 1, 0])))
            )
        return Transfer(
            particles.shape,
            particles.cells,
            particles.weights / lattice.volume,
            escaping(self.dynamics, particles.points, drifts, k, np.ptp(lattice.box, axis=1) / 2),
            lattice.shape,
            lattice.spacing,
            lattice.cells(particles.points),
            drifts / lattice.spacing[:, None],
            np.nan_to_num(mixing, nan=0.0, posinf=0.0, neginf=0.0) if mixing.shape[-1] > 1 else mixing,
            owner,
        )


def _check_defined(points: Array, drifts: Array) -> None:
    undefined = points[:, np.isnan(drifts).any(axis=(0, 1))]
    if undefined.size:
        nearest = undefined[:, np.argmin(abs(undefined - points.mean(axis=1, keepdims=True)).sum(axis=0))]
        where = ", ".join(f"{x:.6g}" for x in nearest)
        raise sde.InputError(
            f"the gradient of the objective is undefined (NaN) at ({where}), which the chain can reach"
        )

"""How fast a law falls off far away: -log p(r u) ~ precision(u) r^2 / 2, read from the drift at a huge radius r.

At that radius a term with a bounded gradient is invisible, which is right, since by Girsanov's theorem it changes no
tail exponent. One variance recursion then covers all growth: a superquadratic potential has a huge stiffness, for which
it gives the exponent beta F at once.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

import sde
from fokker_planck._axis import Array
from fokker_planck._stationary import Stationary

Law = sde.Diffusion | sde.SGLD | sde.Gaussian | Stationary

FAR = 1e30
_RADII = np.array([1.0, 1.37, 1.91, 2.63, 3.7])  # several, so that oscillating growth is not taken for a limit
_SUPERLINEAR = 1e8  # a stiffness that only growth with the radius explains
_STAGES = 64  # of a schedule


@dataclass(frozen=True)
class FarField:
    """`precision` is [time, probe]. It is established on the probes in `sure`, and elsewhere only a guide.

    `covariance` [time, axis, axis] is given when the tail is Gaussian. `slack` is the relative error of both.
    """

    precision: Array
    sure: NDArray[np.bool_]
    covariance: Array | None = None
    slack: Array | float = 0.0


@cache
def directions(dimension: int) -> Array:
    """Unit vectors [axis, ray], the axes first; the second half is the first reversed in sign."""
    lattice = [v for v in itertools.product((1, -1, 0), repeat=min(dimension, 3)) if v > (0,) * len(v)]
    oblique = [v + (0,) * (dimension - len(v)) for v in lattice if np.count_nonzero(v) > 1]
    generic = np.random.default_rng(0).normal(size=(10 * (dimension - 1), dimension))
    rays = np.vstack([np.eye(dimension), *oblique, generic])
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    return np.vstack([rays, -rays]).T


def probes(dimension: int, radius: float) -> Array:
    """Points [axis, probe] on every ray at a few radii. Probes i and i + half are opposite."""
    return (directions(dimension)[:, :, None] * radius * _RADII).reshape(dimension, -1)


def on_probes(fields: Sequence[sde.Field], points: Array, t: Array | float = 0.0) -> Array:
    """[..., axis, probe], with a leading axis for the times if there are several."""
    return np.stack([field(*points, t=np.asarray(t)[..., None]) for field in fields], axis=-2)


def stiffness(drift: Array, points: Array) -> Array:
    """The inward drift over the radius."""
    return -np.where(points == 0, 0.0, drift * points).sum(axis=-2) / (points**2).sum(axis=0)


def far_field(law: Law, times: Array, points: Array) -> FarField:
    if isinstance(law, sde.Gaussian):
        return _gaussian(np.tile(np.diag(law.resized(len(points)).std ** 2), (len(times), 1, 1)), points)
    if isinstance(law, Stationary):
        return _at_rest(law.process, len(times), points)
    if isinstance(law, sde.SGLD):
        return _chain(law, times.astype(int), points)
    if law.autonomous:
        return _diffusion(law, times, points, 1)
    rough, fine = (_diffusion(law, times, points, stages) for stages in (_STAGES, 2 * _STAGES))
    change = np.nan_to_num(abs(rough.precision / fine.precision - 1), posinf=0).max(axis=1)
    return FarField(fine.precision, fine.sure, fine.covariance, 4 * change)


def _gaussian(covariance: Array, points: Array) -> FarField:
    variances = np.diagonal(covariance, 0, 1, 2)
    usable = (variances.min(axis=1) > 0) & np.isfinite(covariance.sum(axis=(1, 2)))
    covariance = np.where(usable[:, None, None], covariance, np.eye(len(points)))
    precision = np.einsum("ap,tab,bp->tp", points, np.linalg.pinv(covariance, 0), points) / (points**2).sum(axis=0)
    precision[~usable], covariance[~usable] = np.nan, np.nan
    return FarField(precision, np.ones(points.shape[1], bool), covariance)


def _linear_part(drift: Array, points: Array) -> Array | None:
    """The matrices A, [..., axis, axis], if the drift is A x on every probe."""
    on_axes = np.arange(len(points)) * len(_RADII)
    matrix = drift[..., on_axes] / points[0, 0]
    size = np.abs(matrix).max()
    linear = size < _SUPERLINEAR and np.all(abs(drift - matrix @ points) <= (1e-14 * size + 1e-20) * abs(points).max())
    return matrix if linear else None


def _start_variance(process: sde.Diffusion | sde.SGLD) -> Array:
    """A user's density lives in a box, so in the tails it counts as a point."""
    return process.initial.std**2 if isinstance(process.initial, sde.Gaussian) else np.zeros(process.dimension)


def _along_rays(variance: Array, points: Array) -> Array:
    squares = points**2 / (points**2).sum(axis=0)
    return 1 / np.where(squares == 0, 0.0, squares / variance[:, None]).sum(axis=0)


def _flow(matrix: Array, noise: Array, duration: Array) -> tuple[Array, Array]:
    """exp(A t) and the covariance that the noise builds up, by a Taylor step that is doubled; all are stacked."""
    doublings = int(np.log2(1 + np.abs(matrix).sum(axis=-1).max() * duration.max())) + 4
    step = (duration / 2**doublings)[:, None, None]
    term = flow = np.eye(matrix.shape[-1]) + 0 * step
    piece = added = term * noise[:, None, None] * step
    for order in range(1, 13):
        term, piece = matrix @ term * step / order, matrix @ piece * step / (order + 1)
        piece = piece + piece.mT
        flow, added = flow + term, added + piece
    for _ in range(doublings):
        flow, added = flow @ flow, added + flow @ added @ flow.mT
    return flow, added


def _recur(state: Array, step: Callable[[int, Array], Array], wanted: NDArray[np.int64]) -> Array:
    """The states after each wanted number of steps."""
    kept = dict.fromkeys(wanted.tolist(), state)
    for k in range(wanted.max()):
        state = step(k, state)
        if k + 1 in kept:
            kept[k + 1] = state
    return np.array([kept[k] for k in wanted.tolist()])


def _diffusion(process: sde.Diffusion, times: Array, points: Array, stages: int) -> FarField:
    ends = np.union1d(0.0, times)
    if stages > 1:
        ends = np.union1d(ends, ends[:-1, None] + np.diff(ends)[:, None] * np.arange(stages) / stages)
    if len(ends) == 1:
        return _gaussian(np.tile(np.diag(_start_variance(process)), (len(times), 1, 1)), points)
    durations, middles, wanted = np.diff(ends), (ends[1:] + ends[:-1]) / 2, np.searchsorted(ends, times)
    drift = on_probes(process.drift, points, middles if stages > 1 else middles[:1])
    noise = 2 / process.beta_at(middles)
    if process.dimension > 1 and (matrix := _linear_part(drift, points)) is not None:
        flow, added = _flow(matrix, noise, durations)
        start = np.diag(_start_variance(process))
        return _gaussian(_recur(start, lambda k, c: flow[k] @ c @ flow[k].T + added[k], wanted), points)
    pull = stiffness(drift, points)
    exponent = 2 * pull * durations[:, None]
    fade = np.exp(-exponent)
    added = (noise * durations)[:, None] * np.where(exponent == 0, 1.0, -np.expm1(-exponent) / exponent)
    start = _along_rays(_start_variance(process), points)
    variance = _recur(start, lambda k, v: np.where(v == 0, 0.0, fade[k] * v) + added[k], wanted)
    steep = (pull > _SUPERLINEAR).all(axis=0) & (process.potential is not None)
    on_axis = np.count_nonzero(points, axis=0) == 1
    sure = steep | (on_axis & _separable(process, drift[-1], points, middles[len(drift) - 1]))
    return FarField(1 / variance, sure & (pull > -_SUPERLINEAR).all(axis=0))


def _separable(process: sde.Diffusion, drift: Array, points: Array, t: float) -> bool:
    """Whether, far away, each component of the drift depends on its own coordinate alone."""
    if process.dimension == 1:
        return True
    alone = [
        field(*(points * own[:, None]), t=t) for field, own in zip(process.drift, np.eye(len(points)), strict=True)
    ]
    return bool(np.all(abs(drift - alone) <= 1e-14 * abs(drift) + 1e-20 * abs(points).max()))


def _at_rest(process: sde.Diffusion, count: int, points: Array) -> FarField:
    drift, beta = on_probes(process.drift, points), process.beta_at(np.zeros(1))
    matrix = _linear_part(drift, points)
    if matrix is not None and (slowest := -np.linalg.eigvals(matrix).real.max()) > 1e-12:
        return _gaussian(np.repeat(_flow(matrix, 2 / beta, np.array([100 / slowest]))[1], count, axis=0), points)
    gibbs = process.potential is not None or process.dimension == 1
    return FarField(np.tile(beta * stiffness(drift, points), (count, 1)), np.full(points.shape[1], gibbs))


def _chain(chain: sde.SGLD, steps: NDArray[np.int64], points: Array) -> FarField:
    """A mixture has the tail of its widest component, so each step takes the batch that stretches most."""
    data, eta, added = chain.data, chain.step_sizes, chain.noise**2
    if chain.batch_size == "full":
        objectives = [chain.objective.average(data.points, data.weights)]
    else:
        objectives = [chain.objective.at(row) for row in data.points[data.counts > 0]]
    drift = -np.array([on_probes(f.gradient(), points) for f in objectives]) - chain.weight_decay * points
    alike = np.all(np.ptp(drift, axis=0) <= 1e-14 * abs(drift).max() + 1e-20 * abs(points).max())
    if alike and (matrix := _linear_part(drift[0], points)) is not None:
        identity = np.eye(chain.dimension)

        def step(k: int, covariance: Array) -> Array:
            flow = identity + eta[k] * matrix
            return flow @ covariance @ flow.T + added[k] * identity

        return _gaussian(_recur(np.diag(_start_variance(chain)), step, steps), points)
    pull = stiffness(drift, points)
    extremes = np.array([pull.min(axis=0), pull.max(axis=0)])

    def stretch(k: int, variance: Array) -> Array:
        factor = 1 - eta[k] * extremes
        stays, crosses = (np.maximum(sign * factor, 0).max(axis=0) ** 2 * variance for sign in (1, -1))
        return np.maximum(stays, np.roll(crosses, len(variance) // 2)) + added[k]

    variance = _recur(_along_rays(_start_variance(chain), points), stretch, steps)
    attained = alike or chain.batch_size == 1 or chain.sampling == "with_replacement"
    sure = chain.dimension == 1 and attained and bool(np.all(abs(pull) < _SUPERLINEAR))
    return FarField(1 / variance, np.full(points.shape[1], sure))

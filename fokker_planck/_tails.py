"""Whether a divergence is infinite. Every box gives a finite number, so this is settled from the tails instead."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

import sde
from fokker_planck._axis import Array, Flags, mesh
from fokker_planck._far_field import FAR, Law, directions, far_field, on_probes, probes, stiffness
from fokker_planck._stationary import Stationary

_NEARER = (200.0, 10.0)  # radii for what overflows far away, and for Python functions; they raise doubt, no more
_ROUND_OFF = 1e-13
_MOST_NEW_ROWS = 50
_IN_DOUBT = "the tails of p may be too heavy for those of q, so the divergence may be infinite although no box shows it"


@dataclass(frozen=True)
class Tails:
    """For each time, whether the divergence is established to be infinite, or else may be."""

    infinite: Flags
    doubtful: Flags

    @property
    def reason(self) -> str:
        return _IN_DOUBT if self.doubtful.any() else ""


def tails(p: Law, q: Law, times: ArrayLike, divergence: sde.Divergence) -> Tails:
    """What the tails say of the divergence of p from q at each time or step."""
    times = np.asarray(times, dtype=float)
    infinite, doubtful = np.zeros((2, len(times)), bool)
    order = divergence.power
    if order is None or divergence.kind == "squared_hellinger":
        return Tails(infinite, doubtful)
    with np.errstate(all="ignore"):
        for at_start in (True, False):
            if (now := (times == 0) == at_start).any() and _singular(p, q, at_start, order):
                infinite[now] = True
        processes = [_process(law) for law in (p, q) if not isinstance(law, sde.Gaussian)]
        if order < 1 or infinite.all() or any(getattr(process, "domain", None) for process in processes):
            return Tails(infinite, doubtful)
        dimension = processes[0].dimension
        if order == 1:
            beyond, maybe = _kl(p, q, dimension)
            return Tails(infinite | beyond, ~infinite & ~np.bool_(beyond) & maybe & (times > 0))
        if not _within_bounded_drift(p, q, times):
            beyond_order, maybe_order = _renyi(p, q, times, dimension, order)
            infinite |= beyond_order
            doubtful = maybe_order & ~infinite
    return Tails(infinite, doubtful)


def infinite_at(p: Law, q: Law, times: ArrayLike, divergence: sde.Divergence) -> Flags:
    return tails(p, q, times, divergence).infinite


def _process(law: sde.Diffusion | sde.SGLD | Stationary) -> sde.Diffusion | sde.SGLD:
    return law.process if isinstance(law, Stationary) else law


def _is_formula(law: Law) -> bool:
    if isinstance(law, sde.Gaussian):
        return True
    process = _process(law)
    if isinstance(process, sde.SGLD):
        return process.objective.expression is not None
    return all(field.is_formula for field in process.drift)


def _singular(p: Law, q: Law, at_start: bool, order: float) -> bool:
    """Whether p has mass where q has none; for an order below 1, whether all of it is there."""
    first, second = (law if isinstance(law, sde.Gaussian) else getattr(law, "initial", None) for law in (p, q))
    if not at_start:
        first, second = (law if isinstance(law, sde.Gaussian) else None for law in (p, q))
    if first is second or first == second:
        return False
    atoms = [np.where(s.std == 0, s.mean, np.inf) if isinstance(s, sde.Gaussian) else np.inf for s in (first, second)]
    if np.any(atoms[0] != atoms[1]):
        return True
    if not isinstance(second, sde.Density):
        return False
    support = first.box if isinstance(first, sde.Density) else getattr(q, "domain", None)
    if support is None:
        return order >= 1
    nodes = mesh([np.linspace(low, high, 2 + round(1e5 ** (1 / len(support))))[1:-1] for low, high in support])
    occupied = first(*nodes) > 0 if isinstance(first, sde.Density) else np.True_
    inside = np.ones((), bool)
    for x, (low, high) in zip(nodes, second.box, strict=True):
        inside = inside & (low <= x) & (x <= high)
    return bool((occupied & ~inside).any() if order >= 1 else not (occupied & inside).any())


def _bounded(fields: Sequence[sde.Field], times: Array) -> bool:
    """Whether the fields stay bounded far away."""
    fields = [field.collected() for field in fields if not field.is_zero]
    if not fields:
        return True
    radius = FAR if all(field.is_formula for field in fields) else _NEARER[0]
    when = np.linspace(0, times.max(), 16) if any(field.uses_time for field in fields) else 0.0
    far, near = (abs(on_probes(fields, probes(fields[0].dimension, r), when)).max() for r in (radius, radius**0.3))
    return bool(far <= 5 * near < np.inf)


def _within_bounded_drift(p: Law, q: Law, times: Array) -> bool:
    """The usual case: one start, one noise, and drifts a bounded distance apart, so that every order is finite."""
    if isinstance(p, sde.Diffusion) and isinstance(q, sde.Diffusion):
        when = np.linspace(0, times.max(), 16)
        alike = p.initial == q.initial and np.array_equal(p.beta_at(when), q.beta_at(when))
        return alike and _bounded([a - b for a, b in zip(p.drift, q.drift, strict=True)], times)
    if not (isinstance(p, sde.SGLD) and isinstance(q, sde.SGLD)) or p.initial != q.initial:
        return False
    settings = ("step_sizes", "noise", "weight_decay", "batch_size", "sampling")
    if not all(np.array_equal(getattr(p, name), getattr(q, name)) for name in settings):
        return False
    if p.batch_size == "full":
        means = [chain.objective.average(chain.data.points, chain.data.weights) for chain in (p, q)]
        return _bounded((means[0] - means[1]).gradient(), times)
    # Every batch of p must be near one that q can draw: a row that q lacks is matched with the row it replaced.
    ours, theirs = _copies(p.data), _copies(q.data)
    keys = [(f.formula, f.space.constant_values) for f in (p.objective, q.objective)]
    same = keys[0] == keys[1]
    enough = 1 if p.sampling == "with_replacement" else p.batch_size
    new = [row for row, count in ours.items() if count and not (same and theirs.get(row, 0) >= min(count, enough))]
    match = max(theirs, key=lambda row: (theirs[row] > 0, theirs[row] - ours.get(row, 0)))
    gaps = ((p.objective.at(row) - q.objective.at(match)).gradient() for row in new)
    return len(new) <= _MOST_NEW_ROWS and all(_bounded(gap, times) for gap in gaps)


def _copies(data: sde.Dataset) -> dict[tuple[float, ...], float]:
    counts: dict[tuple[float, ...], float] = {}
    for row, count in zip(map(tuple, data.points.tolist()), data.counts.tolist(), strict=True):
        counts[row] = counts.get(row, 0) + count
    return counts


def _renyi(p: Law, q: Law, times: Array, dimension: int, order: float) -> tuple[Flags, Flags]:
    """The integral of p^a q^(1 - a) diverges where the precision of q reaches a/(a - 1) times that of p."""
    radii = (FAR, *_NEARER) if _is_formula(p) and _is_formula(q) else _NEARER
    infinite, doubtful = np.zeros((2, len(times)), bool)
    unknown = np.ones((1, 1), bool)
    for radius in radii:
        ours, theirs = (far_field(law, times, probes(dimension, radius)) for law in (p, q))
        ratio, sure = theirs.precision / ours.precision, ours.sure & theirs.sure
        if ours.covariance is not None and theirs.covariance is not None:
            usable = np.isfinite(ratio).all(axis=1)
            widest = np.linalg.eigvals(np.linalg.pinv(theirs.covariance[usable], 0) @ ours.covariance[usable])
            ratio[usable] = widest.real.max(axis=1, keepdims=True)
        excess = np.where(unknown, ratio * (order - 1) / order - 1, -1.0)
        slack = np.reshape(ours.slack + theirs.slack + _ROUND_OFF, (-1, 1))
        if radius == FAR:
            # Exactly at the threshold two normal laws give infinity; for others the lower-order terms decide.
            beyond = excess > (-slack if _is_normal(p) and _is_normal(q) else slack)
            by_ray = (beyond & (sure | (theirs.sure & (ratio > 1e6)))).reshape(
                len(times), directions(dimension).shape[1], -1
            )
            infinite = np.asarray(np.any(np.all(by_ray, axis=2), axis=1))
        doubtful |= (excess > -slack).any(axis=1)
        unknown = unknown & np.isnan(ratio) & (times > 0)[:, None]
        if not unknown.any():
            break
    return infinite, doubtful


def _is_normal(law: Law) -> bool:
    if isinstance(law, sde.Gaussian):
        return True
    process = _process(law)
    if not (isinstance(law, Stationary) or isinstance(process.initial, sde.Gaussian)):
        return False
    if isinstance(process, sde.SGLD):
        mean = process.objective.average(process.data.points, process.data.weights)
        return process.batch_size == "full" and mean.quadratic() is not None
    return process.autonomous and all(field.quadratic() is not None for field in process.drift)


def _kl(p: Law, q: Law, dimension: int) -> tuple[bool, bool]:
    """KL is about the mean of -log q. It is infinite only if p has a power tail, or q one like exp(-exp(x^2))."""
    if isinstance(p, Stationary) and _is_formula(p):
        points = probes(dimension, FAR)
        tail = far_field(p, np.ones(1), points)
        power = tail.precision[0] * (points**2).sum(axis=0)  # p falls like r^-power
        light = not isinstance(q, Stationary) and bool(np.all(power <= dimension + 2 + 1e-9))
        return light and bool(tail.sure.all()), bool(np.any(power <= dimension + 12))
    return False, _outgrows_gaussian(q) and not _outgrows_gaussian(p)


def _outgrows_gaussian(law: Law) -> bool:
    """Whether the inward drift grows like exp(c r^2) on some ray, so that its logarithm triples as r doubles."""
    process = None if isinstance(law, sde.Gaussian) else _process(law)
    if not isinstance(process, sde.Diffusion) or not any(map(_has_exponential, _bases(process))):
        return False
    rays = directions(process.dimension)
    points = (rays[:, :, None] * 2.0 ** np.arange(12)).reshape(len(rays), -1)
    logs = np.log(stiffness(on_probes(process.drift, points), points)).reshape(rays.shape[1], -1)
    return bool(np.any((logs[:, 1:] > 3 * logs[:, :-1]) & (logs[:, 1:] > 100) & np.isfinite(logs[:, 1:])))


def _bases(process: sde.Diffusion) -> list[sp.Expr]:
    fields = process.drift if process.potential is None else [process.potential]
    return [term.basis for field in fields for term in field.terms]


@lru_cache(maxsize=4096)
def _has_exponential(basis: sp.Expr) -> bool:
    return bool(basis.has(sp.exp, sp.cosh, sp.sinh))

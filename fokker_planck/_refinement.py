"""The refinement loop: solve on finer and finer levels until the error bars meet the tolerance, or say why not."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

import sde
from fokker_planck._axis import Array, Flags, Indices
from fokker_planck._error_models import ErrorModel
from fokker_planck._snapshot import Reading

ROUND_OFF = 2e-13  # relative to the scale: the least error ever claimed


class OutOfReach(Exception):
    """A level cannot be computed; the message says why."""


@dataclass(frozen=True)
class Estimate:
    """The best values of one observable, [time] or [time, point]; `reason` is empty when it converged."""

    values: Array
    error: Array
    scale: Array
    reason: str = ""

    def excess(self, rtol: float, atol: float) -> Array:
        """Each error as a multiple of what is allowed."""
        with np.errstate(all="ignore"):
            ratio = np.where(self.error == 0, 0.0, self.error / (atol + rtol * self.scale))
        return np.where(np.isnan(ratio), np.inf, ratio)

    def unmet(self, rtol: float, atol: float) -> Flags:
        """The times at which an error is over the tolerance."""
        return self.excess(rtol, atol).reshape(len(self.values), -1).max(axis=1, initial=0) > 1

    @classmethod
    def blank(cls, shape: tuple[int, ...]) -> Estimate:
        return cls(*np.zeros((3, *shape)))

    @classmethod
    def unknown(cls, shape: int | tuple[int, ...], reason: str) -> Estimate:
        return cls(np.full(shape, np.nan), np.full(shape, np.inf), np.zeros(shape), reason)

    def at(self, times: Flags | Indices) -> Estimate:
        return Estimate(self.values[times], self.error[times], self.scale[times], self.reason)

    def updated(self, times: Flags, part: Estimate, fresh: bool = False) -> Estimate:
        """With `part` put in at those times. If it is `fresh`, it answers for all that had not converged."""
        arrays = np.array([self.values, self.error, self.scale])
        arrays[:, times] = part.values, part.error, part.scale
        values, error, scale = arrays
        return Estimate(values, error, scale, part.reason or ("" if fresh else self.reason))

    def or_else(self, other: Estimate, rtol: float, atol: float) -> Estimate:
        """At each time the better of two estimates by different methods. If both fail and they disagree, it shows."""
        mine, theirs = self.excess(rtol, atol), other.excess(rtol, atol)
        take = (mine > 1) & ((other.error <= self.error) & ~np.isnan(other.values) | (theirs <= 1))
        values, error, scale = np.where(
            take, [other.values, other.error, other.scale], [self.values, self.error, self.scale]
        )
        failed = np.where(take, theirs, mine) > 1
        with np.errstate(invalid="ignore"):
            apart = abs(self.values - other.values)
            error = np.where(
                failed & (apart > self.error + other.error), apart + np.maximum(self.error, other.error), error
            )
        return Estimate(values, error, scale, (other.reason or self.reason) if failed.any() else "")


def refine(
    solve: Callable[[int], Sequence[Reading]],
    model: ErrorModel,
    *,
    rtol: float,
    atol: float,
    levels: int = 12,
    cancel: threading.Event | None = None,
) -> list[Estimate]:
    """Call `solve(0)`, `solve(1)`, ..., each of which returns one reading an observable, until all have converged.

    `solve` raises `OutOfReach` to end the refinement; that is passed on only if no level was computed.
    With `cancel`, the levels that the model needs at first are computed side by side, and Ctrl-C sets it.
    """
    history, obstacle = _first_levels(solve, model.needs, cancel)
    while True:
        columns = list(zip(*history, strict=True))
        estimates = [_estimate(readings, model) for readings in columns]
        unmet = [k for k, estimate in enumerate(estimates) if np.any(estimate.excess(rtol, atol) > 1)]
        stalled = {k: _stalled(columns[k], rtol, atol) for k in unmet}
        if all(stalled.values()) or obstacle or len(history) >= levels:
            break
        try:
            history.append(solve(len(history)))
        except OutOfReach as stop:
            obstacle = str(stop)
    for k in unmet:
        reason = stalled[k] or obstacle or "the values were still changing on the finest grid"
        estimates[k] = Estimate(estimates[k].values, estimates[k].error, estimates[k].scale, reason)
    return estimates


def _first_levels(
    solve: Callable[[int], Sequence[Reading]], count: int, cancel: threading.Event | None
) -> tuple[list[Sequence[Reading]], str]:
    def attempt(level: int) -> Sequence[Reading] | OutOfReach:
        try:
            return solve(level)
        except OutOfReach as stop:
            return stop

    # The finest goes first, since it takes as long as the others together.
    levels = range(count)
    outcomes = sde.run_in_threads(attempt, levels[::-1], cancel=cancel)[::-1] if cancel else map(attempt, levels)
    history: list[Sequence[Reading]] = []
    for outcome in outcomes:
        if isinstance(outcome, OutOfReach):
            if not history:
                raise outcome
            return history, str(outcome)
        history.append(outcome)
    return history, ""


def _estimate(readings: Sequence[Reading], model: ErrorModel) -> Estimate:
    last = readings[-1]
    with np.errstate(invalid="ignore", over="ignore"):
        noise = ROUND_OFF * last.scale
        values, error = model(np.array([reading.values for reading in readings]), noise)
        error = error + noise + last.doubt
        scale = np.maximum(last.scale - abs(last.values), 0) + abs(values)
    known = np.isfinite(values) & ~np.isnan(error)
    return Estimate(np.where(known, values, last.values), np.where(known, error, np.inf), np.where(known, scale, 0.0))


def _stalled(readings: Sequence[Reading], rtol: float, atol: float) -> str:
    """Why finer levels would not help; empty if they might."""
    last, previous = readings[-1], readings[max(len(readings) - 2, 0)]
    allowed = atol + rtol * last.scale
    # Doubt falls unevenly, as the ends of the box pass the nodes, so one level without progress proves nothing.
    earlier = np.max([reading.doubt for reading in readings[-3:-1] or readings], axis=0)
    with np.errstate(invalid="ignore", over="ignore"):
        if np.any((last.doubt > allowed) & (last.doubt >= 0.7 * earlier)):
            return last.cause or "an error that finer grids do not reduce"
        if len(readings) > 2 and np.any((last.doubt > 0) & (allowed == 0) & (readings[-3].scale == 0)):
            return last.cause or "an error that finer grids do not reduce"
        if np.any(ROUND_OFF * last.scale > allowed) and np.all(
            abs(last.values - previous.values) <= 1e-11 * last.scale
        ):
            return "the tolerance is below the round-off of double precision"
    return ""

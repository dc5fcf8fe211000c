"""The one entry to the grid engines: check the request, settle what needs no grid, and solve for the rest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import sde
from fokker_planck._axis import Array
from fokker_planck._diffusions import measure_diffusions
from fokker_planck._observables import Between, DensityAt, Fisher, Observable, Rate, label, underlying
from fokker_planck._refinement import Estimate
from fokker_planck._request import check_request
from fokker_planck._stationary import Stationary
from fokker_planck._tails import tails
from fokker_planck._time_zero import measure_at_start
lazy from fokker_planck._chain import measure_chain


def divergence(
    p: sde.Diffusion | sde.SGLD | Stationary,
    q: Any,
    times: ArrayLike,
    kind: str = "squared_hellinger",
    *,
    order: float | None = None,
    epsilon: float | None = None,
    rtol: float = 1e-4,
    atol: float = 0.0,
) -> sde.Curve:
    """The divergence of the law of `p` from that of `q`, at each of the `times` (step numbers, for a chain).

    `q` is a process of the same kind, an `sde.Gaussian` or a stationary law. `kind` is "squared_hellinger", "kl",
    "chi_square", "renyi" (with `order`), "total_variation", "hockey_stick" (with `epsilon`) or "fisher".
    If the tolerance cannot be met, it warns, and the curve says why.
    """
    fisher = kind == "fisher" and order is None and epsilon is None
    observable = Fisher() if fisher else Between(sde.Divergence(kind, order=order, epsilon=epsilon))
    return measure(p, q, times, [observable], rtol=rtol, atol=atol)[0].warned()


def measure(
    p: sde.Diffusion | sde.SGLD | Stationary,
    q: Any,
    times: ArrayLike,
    observables: Sequence[Observable],
    *,
    rtol: float = 1e-4,
    atol: float = 0.0,
) -> list[sde.Curve]:
    """One curve for each observable, from as few solves as possible. It does not warn: look at `converged`."""
    times = sde.check_times(p.process if isinstance(p, Stationary) else p, times)
    return [
        sde.Curve(times, estimate.values, estimate.error, not estimate.reason, label(observable), estimate.reason)
        for observable, estimate in zip(observables, estimates(p, q, times, observables, rtol, atol), strict=True)
    ]


def estimates(
    p: Any, q: Any, times: Array, observables: Sequence[Observable], rtol: float, atol: float
) -> list[Estimate]:
    """`measure` before it is wrapped in curves, for observables that have several values at a time too."""
    observables = check_request(p, q, observables, rtol, atol)
    distinct, order = np.unique(0 * times if isinstance(p, Stationary) else times, return_inverse=True)
    verdicts = [_finiteness(p, q, distinct, observable) for observable in observables]
    results = [
        Estimate.blank((len(distinct), len(o.points)) if isinstance(o, DensityAt) else (len(distinct),))
        for o in observables
    ]
    # An infinite integrand would drive the box outwards for ever, so only those finite at the same times share a solve.
    groups: dict[bytes, list[int]] = {}
    for k, (infinite, _) in enumerate(verdicts):
        groups.setdefault(infinite.tobytes(), []).append(k)
    for members in groups.values():
        finite, chosen = ~verdicts[members[0]][0], [observables[k] for k in members]
        for due in (finite & (distinct == 0), finite & (distinct > 0)):
            if due.any():
                for k, part in zip(members, _solve(p, q, distinct[due], chosen, rtol, atol), strict=True):
                    results[k] = results[k].updated(due, part)
    return [_with_tails(*row).at(order) for row in zip(results, verdicts, observables, strict=True)]


@contextmanager
def _interruptible() -> Iterator[None]:
    """Numba wraps an interrupt that arrives during a kernel in a SystemError."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__ or cause.__context__
        raise cause or error from None


@_interruptible()
def _solve(p: Any, q: Any, times: Array, observables: list[Any], rtol: float, atol: float) -> list[Estimate]:
    if times[0] == 0 and not isinstance(p, Stationary):
        return measure_at_start(p, q, observables, rtol, atol)
    if isinstance(p, sde.SGLD):
        return measure_chain(p, q, times.astype(np.int64), observables, rtol=rtol, atol=atol)
    return measure_diffusions(p, q, times, observables, rtol, atol)


def _finiteness(p: Any, q: Any, times: Array, observable: Observable) -> tuple[Any, Any]:
    """Where the observable is infinite, and the screen of the tails if there is one."""
    inner = underlying(observable)
    if not isinstance(inner, Between | Fisher):
        return np.zeros(len(times), bool), None
    kind = inner.divergence if isinstance(inner, Between) else sde.Divergence("kl")
    screen = tails(*((q, p) if inner.reverse else (p, q)), times, kind)
    if inner is observable or isinstance(observable, Rate):
        return screen.infinite, screen
    return np.logical_or.accumulate(screen.infinite & (times > 0)), screen


def _with_tails(estimate: Estimate, verdict: tuple[Any, Any], observable: Observable) -> Estimate:
    infinite, screen = verdict
    if screen is None:
        return estimate
    if isinstance(observable, Rate) and infinite.any():
        return estimate.updated(infinite, Estimate.unknown(infinite.sum(), "an infinite divergence has no rate"))
    estimate = replace(estimate, values=np.where(infinite, np.inf, estimate.values))
    if screen.doubtful.any():
        return replace(estimate, error=np.where(screen.doubtful, np.inf, estimate.error), reason=screen.reason)
    return estimate

"""Divergences between two processes, from their paths."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._curve import Curve
from .._diffusion import Diffusion
from .._divergences import Divergence
from .._errors import InputError
from .._formula import TIME
from .._sgld import SGLD
from .._starts import Gaussian
from .._times import check_times
from ._batch_pairs import MOST_ROWS_SUMMED, Overlap, batch_pair, overlap_of
from ._cells import Sample
from ._dynamics import Process, uses_all_data
from ._estimates import Accuracy, Estimate, Report, at_two_steps
from ._machine import Ensemble
from ._marginal import marginal_estimate
from ._pairs import Law, Pair, carrier, gaussian_pair, same_descent, same_objective, same_steps
from ._path_law import Terms, path_estimate
from ._plan import Plan

MAX_DIMENSION = 3
FEWEST_PATHS = 1000
_MOST_REFINED = 8


def divergence(
    p: Law,
    q: Law,
    times: ArrayLike,
    kind: str = "squared_hellinger",
    *,
    order: float | None = None,
    epsilon: float | None = None,
    paths: int = 100_000,
    dt: float | None = None,
    seed: int | None = 0,
    law: str = "marginal",
    confidence: float = 0.999,
    rtol: float = 0.5,
    atol: float = 0.0,
) -> Curve:
    """The divergence of p from q at each time, as accurate relative to its size when the two differ by 1e-8 as by 0.1.

    Both need the same start and noise. One may be an `sde.Gaussian`, the process that is stationary at it.
    `law="path"` gives the divergence between the laws of whole paths: an upper bound, in any dimension.
    At each time, `error` covers the sampling error at `confidence`, the binning and the time step.
    """
    measure, accuracy = Divergence(kind, order, epsilon), Accuracy(confidence, rtol, atol)
    if law not in ("marginal", "path"):
        raise InputError(f"law must be 'marginal' or 'path', not {law!r}")
    p, q = _comparable(p, q, times)
    process = carrier(p, q)
    if law == "marginal" and process.dimension > MAX_DIMENSION:
        raise InputError(
            f"the laws at one time are compared in at most {MAX_DIMENSION} dimensions, not {process.dimension}:"
            " law='path' gives an upper bound in any dimension"
        )
    plan = _stable(Plan.of(process, times, paths, dt, seed, even=True), p, q)
    if plan.paths < FEWEST_PATHS:
        raise InputError(f"a divergence needs at least {FEWEST_PATHS} paths, not {paths}")
    label = measure.label + (" of the path laws" if law == "path" else "")
    overlap = overlap_of(p, q)
    if _identical(p, q, overlap):
        return accuracy.curve(plan, [Estimate(0.0, 0.0, 0.0)] * len(plan.stops), label)
    tilted = law == "path" and overlap is None and measure.power is not None

    def pair(coarse: bool) -> Pair:
        sides = np.resize([0.0, 1.0], plan.paths)
        if overlap is None or not (isinstance(p, SGLD) and isinstance(q, SGLD)):
            return gaussian_pair(p, q, float(measure.power or 0) if tilted else sides, coarse=coarse)
        hide_row = law == "path" and q.batch_size == 1 and len(overlap.shared) <= MOST_ROWS_SUMMED
        return batch_pair(p, q, overlap, sides, hide_row=hide_row)

    def read(program: Pair, ensemble: Ensemble) -> Sample | Terms:
        if law == "marginal":
            return Sample(ensemble.points(), program.weights(ensemble))
        if tilted and program.energy:
            return Terms.of_energy(measure, ensemble.read(program.energy))
        return Terms.of_weights(measure, program.weights(ensemble))

    def readings(plan: Plan, coarse: bool, report: Report) -> Iterator[Any]:
        program = pair(coarse)
        for stop, ensemble in zip(plan.stops, plan.walk(program.tape, report, program.columns), strict=True):
            yield (read(program, ensemble), program.log_unreached(ensemble, measure.power or 1)) if stop else None

    def estimate(fine: Any, coarse: Any) -> Estimate:
        if fine is None:
            return Estimate(0.0, 0.0, 0.0)
        method = marginal_estimate if law == "marginal" else path_estimate
        found = method(measure, fine[0], coarse and coarse[0], accuracy.risk)
        if fine[1] > math.log(max(found.error, 1e-300) / 10):
            return found._replace(error=math.inf, doubt="at this order it depends on tails that no path reaches")
        return found

    return accuracy.curve(plan, at_two_steps(plan, readings, estimate, label), label).warned()


def _comparable(p: Law, q: Law, times: ArrayLike) -> tuple[Law, Law]:
    """The two laws, with a Gaussian in the process's dimension. Raises unless their paths have a likelihood ratio."""
    if isinstance(p, Gaussian) and isinstance(q, Gaussian):
        raise InputError("one of the two laws must be a process")
    for process in (p, q):
        if not isinstance(process, Gaussian):
            asked = check_times(process, times)
    process = carrier(p, q)
    p, q = (law.resized(process.dimension) if isinstance(law, Gaussian) else law for law in (p, q))
    other, remedy = p if process is q else q, "fokker_planck.divergence has no such limit"
    if isinstance(other, Gaussian):
        _check_stationary(other, process, remedy)
        return p, q
    if isinstance(other, SGLD) != isinstance(process, SGLD) or other.dimension != process.dimension:
        raise InputError("the two processes must be both diffusions or both chains, in the same dimension")
    if other.initial != process.initial:
        raise InputError(
            f"paths need the same start on both sides, not {other.initial} and {process.initial}: {remedy}"
        )
    if isinstance(p, SGLD) and isinstance(q, SGLD) and not same_steps(p.noise[: asked.max()], q.noise, 1e-13):
        raise InputError(f"paths need the same noise, from beta and the step sizes, on both sides: {remedy}")
    if isinstance(p, Diffusion) and isinstance(q, Diffusion):
        clock = np.linspace(0, asked.max(), 1009)
        if not same_steps(p.beta_at(clock), q.beta_at(clock), 1e-13):
            raise InputError(f"paths need the same beta on both sides: {remedy}")
        if (p.domain, p.boundary) != (q.domain, q.boundary):
            raise InputError("the two processes must have the same walls")
    return p, q


def _check_stationary(law: Gaussian, process: Process, remedy: str) -> None:
    if law != process.initial:
        raise InputError(f"paths need the same start on both sides, so {law} must be {process.initial}: {remedy}")
    if not law.std.all() or getattr(process, "domain", None):
        raise InputError("a fixed Gaussian needs a positive std and a process without walls")
    if isinstance(process, SGLD) and process.noise.max() > law.std.min():
        raise InputError(f"no chain with noise {process.noise.max():g} a step is stationary at {law}: {remedy}")


def _stable(plan: Plan, p: Law, q: Law) -> Plan:
    """A narrow fixed Gaussian pulls hard, so its process may need a shorter step than was asked for."""
    fixed = [law.std.min() for law in (p, q) if isinstance(law, Gaussian)]
    if plan.is_exact or not fixed:
        return plan
    ends = [plan.steps(stop, np.array([0, count - 1])) for stop, count in enumerate(plan.counts) if count]
    share = max((float(steps["noise"].max()) / fixed[0] for steps in ends), default=0.0) ** 2
    if (factor := max(1, math.ceil(4 * share))) > _MOST_REFINED:
        raise InputError(f"a fixed Gaussian of std {fixed[0]:g} needs a dt at least {factor} times smaller")
    return plan.with_steps(factor)


def _identical(p: Law, q: Law, overlap: Overlap | None) -> bool:
    """Paths alone could not tell this from a difference somewhere that none of them went."""
    if isinstance(p, SGLD) and isinstance(q, SGLD):
        if not (same_objective(p, q) and same_descent(p, q)):
            return False
        return (overlap is not None or (uses_all_data(p) and uses_all_data(q))) and Overlap.of(p, q).share == 0
    if isinstance(p, Diffusion) and isinstance(q, Diffusion):
        if p.potential is not None and q.potential is not None:
            gap = (p.potential - q.potential).collected()
            return gap.is_formula and all(term.basis.free_symbols <= {TIME, *term.parameters} for term in gap.terms)
        return all((ours - theirs).collected().is_zero for ours, theirs in zip(p.drift, q.drift, strict=True))
    return False

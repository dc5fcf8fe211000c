"""Observables of diffusions: try the engines in turn, each on what the ones before it left unconverged."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import sde
from fokker_planck._accumulation import accumulate
from fokker_planck._axis import Array
from fokker_planck._diagnosis import Diagnosis
from fokker_planck._job import Job
from fokker_planck._lattice import solve_on_lattice
from fokker_planck._logarithmic import solve_in_logarithms, suits_logarithms
from fokker_planck._observables import Accumulated, Mean, Observable, Readable, underlying
from fokker_planck._problem import Problem
from fokker_planck._refinement import Estimate, OutOfReach
from fokker_planck._starts import known
from fokker_planck._stationary import Stationary
from fokker_planck._stencil import solve_with_stencil

LEAST_RTOL = 1e-11
ENGINES: list[tuple[Callable[[Job], bool], Callable[[Job], list[Estimate]]]] = [
    (lambda job: job.diagnosis.smooth, solve_with_stencil),
    # Logarithms are the quicker for linear drifts and for very far tails, and the lattice for the rest.
    (lambda job: suits_logarithms(job) and not job.problem.linear, partial(solve_on_lattice, effort=0.04)),
    (suits_logarithms, solve_in_logarithms),
    (lambda job: True, solve_on_lattice),
]


def measure_diffusions(
    p: sde.Diffusion, q: Any, times: Array, observables: Sequence[Observable], rtol: float, atol: float
) -> list[Estimate]:
    """One estimate an observable, at increasing `times`."""
    if rtol < LEAST_RTOL and atol == 0:
        best = measure_diffusions(p, q, times, observables, LEAST_RTOL, 0.0)
        reason = "the tolerance is below the round-off of double precision"
        return [replace(e, reason=e.reason or reason) if e.unmet(rtol, 0.0).any() else e for e in best]
    diagnoses = [Diagnosis(problem) for problem in _formulations(p, q, observables)]
    integrals = [observable for observable in observables if isinstance(observable, Accumulated)]
    readable = [observable for observable in observables if not isinstance(observable, Accumulated)]
    with sde.progress(3, "Solving the Fokker-Planck equation") as advance:
        solve = partial(_by_any_engine, diagnoses, advance)
        direct = iter(solve(times, readable, rtol, atol) if readable else [])
        summed = iter(accumulate(solve, diagnoses[0], times, integrals, rtol, atol) if integrals else [])
    return [next(summed if isinstance(observable, Accumulated) else direct) for observable in observables]


def _formulations(p: Any, q: Any, observables: Sequence[Observable]) -> list[Problem]:
    """A fixed law can be evolved beside p, which suits a small gap, or only evaluated, which suits a large one."""
    if isinstance(p, Stationary):
        other = None if q is None else _stationary_at(q, p.process)
        return [Problem(p.process, other, begins=(p, q.resized(p.dimension) if isinstance(q, sde.Gaussian) else q))]
    if q is None or isinstance(q, sde.Diffusion):
        return [Problem(p, q)]
    if isinstance(q, sde.Gaussian):
        q = q.resized(p.dimension)
        if not q.std.all():
            raise sde.InputError("a fixed law to compare with needs a positive std")
    fixed = known(q, p)
    evolved, evaluated = Problem(p, _stationary_at(q, p), fixed, (None, q)), Problem(p, None, fixed)
    if p.domain is not None or any(isinstance(inner := underlying(o), Mean) and inner.of != "p" for o in observables):
        return [evolved]
    close = q == p.initial if isinstance(q, sde.Gaussian) else np.all(known(p.initial, p).width > fixed.width / 8)
    return [evolved, evaluated] if close else [evaluated, evolved]


def _stationary_at(law: Any, p: sde.Diffusion) -> sde.Diffusion:
    if not isinstance(law, sde.Gaussian):
        return law.process
    if p.boundary == "periodic":
        raise sde.InputError("a fixed Gaussian is not a law on a periodic domain: compare with fp.stationary(...)")
    law = law.resized(p.dimension)
    beta, potential = float(p.beta_at(0.0)), sde.Field(p.dimension)
    for k, (mean, std) in enumerate(zip(law.mean, law.std, strict=True)):
        square = sde.Field.from_expression(
            (sde.coordinate(k) - sde.parameter(0)) ** 2, p.dimension, {(float(mean),): Fraction(1)}
        )
        potential += square * (1 / (2 * beta * std**2))
    return sde.Langevin(potential, {"x": p.dimension}, beta=beta, initial=law, domain=p.domain, boundary=p.boundary)


def _by_any_engine(
    diagnoses: list[Diagnosis],
    advance: Callable[[float], None],
    times: Array,
    observables: Sequence[Readable],
    rtol: float,
    atol: float,
) -> list[Estimate]:
    results: list[Estimate | None] = [None] * len(observables)
    obstacle = ""
    for (suits, engine), diagnosis in product(ENGINES, diagnoses):
        unmet = [np.ones(len(times), bool) if result is None else result.unmet(rtol, atol) for result in results]
        chosen, due = [k for k, flags in enumerate(unmet) if flags.any()], np.any(unmet, axis=0)
        if not chosen:
            break
        job = Job(diagnosis.problem, diagnosis, times[due], [observables[k] for k in chosen], rtol, atol, advance)
        if not suits(job):
            continue
        try:
            found = engine(job)
        except OutOfReach as stop:
            obstacle = str(stop)
            continue
        for k, estimate in zip(chosen, found, strict=True):
            earlier = results[k] or Estimate.unknown((len(times), *estimate.values.shape[1:]), "")
            results[k] = earlier.updated(due, earlier.at(due).or_else(estimate, rtol, atol), fresh=True)
    if any(result is None for result in results):
        raise sde.InputError(f"no grid can serve this problem: {obstacle}. Use sde.simulate or sde.divergence instead")
    return [result for result in results if result is not None]

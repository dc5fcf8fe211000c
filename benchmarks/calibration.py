"""Does `error` cover the truth? Run the grid engine on random problems whose answers are known independently.

    python benchmarks/calibration.py --count 1020          # seeds 0 to 1019; a seed fixes the whole problem
    python benchmarks/calibration.py --first 57 --count 1  # one problem, with the call that reproduces it

Exits with 1 if an error bar misses, a call fails, or fewer than 95% of the problems converge.
"""

import argparse
import signal
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from known_answers import chains, exact, nonconvex, variations
from known_answers.pairs import Quantity
from known_answers.problem import Problem

import fokker_planck as fp
import sde

REFLECTING, PERIODIC = (partial(nonconvex.walls, boundary=boundary) for boundary in ("reflecting", "periodic"))


def _line(line: Callable) -> Callable:
    return partial(nonconvex.on_the_line, line=line)


def _plane(line: Callable, rotated: bool = False) -> Callable:
    return partial(nonconvex.product, dimension=2, rotated=rotated, line=line)


FAMILIES = {
    "linear 1-D": partial(exact.linear, dimension=1),
    "linear 2-D": partial(exact.linear, dimension=2),
    "linear 3-D": partial(exact.linear, dimension=3),
    "schedules": exact.scheduled,
    "Benes": exact.benes,
    "Benes, cold": partial(exact.benes, cold=True),
    "far apart": exact.far_apart,
    "far integrand": exact.far_integrand,
    "two temperatures": exact.two_temperatures,
    "hidden infinity": exact.hidden_infinity,
    "absolute value": exact.absolute,
    "equilibrium": exact.equilibrium,
    "non-convex": _line(nonconvex.plain),
    "narrow feature": _line(nonconvex.narrow_feature),
    "kinks": _line(nonconvex.kinks),
    "narrow start": _line(nonconvex.narrow_start),
    "wide start": _line(nonconvex.wide_start),
    "metastable": _line(nonconvex.metastable),
    "cold": _line(nonconvex.cold),
    "reflecting": _line(REFLECTING),
    "periodic": _line(PERIODIC),
    "tilted circle": nonconvex.tilted_circle,
    "changed clock": nonconvex.changed_clock,
    "product 2-D": partial(nonconvex.product, dimension=2, rotated=False),
    "rotated 2-D": partial(nonconvex.product, dimension=2, rotated=True),
    "rotated 3-D": partial(nonconvex.product, dimension=3, rotated=True),
    "chain, mixture": partial(chains.finite_mixture, dimension=1),
    "chain, mixture 2-D": partial(chains.finite_mixture, dimension=2),
    "chain, curved": partial(chains.curved, dimension=1, kinked=False),
    "chain, curved 2-D": partial(chains.curved, dimension=2, kinked=False),
    "chain, kinks": partial(chains.curved, dimension=1, kinked=True),
    "chain, full batch": chains.full_batch,
    "chain, narrow feature": partial(chains.curved, dimension=1, kinked=False, bumped=True),
    "against a Gaussian": exact.against_a_gaussian,
    "against a Laplace law": partial(exact.absolute, at_rest=True),
    "against a Gibbs law": variations.against_gibbs,
    "own start": variations.own_start,
    "Python functions": variations.functions,
    "gap, Fisher, entropy": variations.other_functionals,
    "rates": variations.rate,
    "time integrals": variations.integral,
    "kinks 2-D": _plane(nonconvex.kinks),
    "oblique kinks 2-D": _plane(nonconvex.kinks, rotated=True),
    "narrow feature 2-D": _plane(nonconvex.narrow_feature),
    "reflecting 2-D": _plane(REFLECTING),
}
COSTLY = (
    "linear 3-D",
    "rotated 3-D",
    "far apart",
    "far integrand",
    "kinks 2-D",
    "oblique kinks 2-D",
    "narrow feature 2-D",
)
ROUND = [*FAMILIES] * 2 + [family for family in FAMILIES if family not in COSTLY] * 3
TOLERANCES = {1: [1e-2, 1e-3, 1e-4, 1e-4, 1e-5, 1e-6], 2: [1e-2, 1e-3, 1e-4, 1e-5], 3: [1e-2, 1e-3, 1e-4]}


@dataclass(frozen=True)
class Trial:
    """`used` is the largest true error over `error`, after the reference's own uncertainty is forgiven."""

    seed: int
    family: str
    call: str
    outcome: str  # "ok", "unconverged", "miss" or "failed"
    note: str
    used: float
    pessimism: float  # error / true error, or NaN where the true error is below what the reference resolves
    seconds: float


def draw(seed: int) -> tuple[str, Problem, float, np.ndarray, np.ndarray]:
    """The seed's problem, tolerance, answer and uncertainty. It is redrawn until the reference beats rtol/20."""
    family, rng = ROUND[seed % len(ROUND)], np.random.default_rng(seed)
    while True:
        problem = FAMILIES[family](rng)
        rtol = float(rng.choice(TOLERANCES[problem.dimension]))
        with np.errstate(all="ignore"):
            rough, truth = (np.array([pair.value(problem.quantity) for pair in problem.pairs(i)]) for i in (0, 1))
            doubt = np.where(np.isinf(truth), 0.0, 3 * np.abs(truth - rough) + 1e-11 * np.abs(truth))
        if np.all(doubt <= rtol / 20 * np.abs(truth)) and np.all(np.abs(truth) > 1e-40):
            return family, problem, rtol, truth, doubt


def _source(build: partial) -> str:
    arguments = [_source(a) if isinstance(a, partial) else repr(a) for a in build.args]
    arguments += [f"{key}={value!r}" for key, value in build.keywords.items()]
    return f"{build.func.__name__}({', '.join(arguments)})"


def _observable(quantity: Quantity) -> fp.Observable:
    if quantity.formula:
        observable = fp.Mean(quantity.formula, of="gap" if quantity.kind == "gap" else "p")
    elif quantity.kind in ("fisher", "entropy"):
        observable = fp.Fisher() if quantity.kind == "fisher" else fp.Entropy()
    else:
        observable = fp.Between(sde.Divergence(quantity.kind, quantity.order, quantity.epsilon))
    return (
        {"rate": fp.Rate, "integral": fp.Accumulated}[quantity.calculus](observable)
        if quantity.calculus
        else observable
    )


def _give_up(*_: object) -> None:
    raise TimeoutError


def run(seed: int, limit: float = 0.0) -> Trial:
    """With a `limit`, a call that takes more CPU seconds is stopped, and counts as not converged."""
    family, problem, rtol, truth, doubt = draw(seed)
    quantity, times = problem.quantity, problem.times
    options = {key: value for key, value in vars(quantity).items() if value and key != "corner"}
    call = f"p = {_source(problem.p)}\nq = {_source(problem.q)}\n{times.tolist()} {options} {rtol=}"
    began = time.process_time()
    try:
        if limit:
            signal.signal(signal.SIGPROF, _give_up)
            signal.setitimer(signal.ITIMER_PROF, limit)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", sde.ConvergenceWarning)
            if quantity.kind == "mean" and not quantity.calculus:
                curve = fp.solve(problem.p(), times, rtol=rtol).expect(quantity.formula)
            else:
                curve = fp.measure(problem.p(), problem.q(), times, [_observable(quantity)], rtol=rtol)[0]
    except Exception as error:  # any failure is a finding, and the run goes on
        if limit and signal.getitimer(signal.ITIMER_PROF)[0] == 0:  # compiled code may have wrapped the TimeoutError
            return Trial(seed, family, call, "unconverged", "stopped at the time limit", np.nan, np.nan, limit)
        return Trial(seed, family, call, "failed", repr(error), np.nan, np.nan, time.process_time() - began)
    finally:
        if limit:
            signal.setitimer(signal.ITIMER_PROF, 0)
    seconds = time.process_time() - began
    with np.errstate(all="ignore"):
        wrong = np.where(curve.values == truth, 0.0, np.abs(curve.values - truth))
        used = np.max(np.where((wrong <= doubt) | np.isinf(curve.error), 0.0, (wrong - doubt) / curve.error))
        pessimism = curve.error[-1] / wrong[-1] if wrong[-1] > doubt[-1] and curve.converged else np.nan
    outcome = "miss" if not used <= 1 else "ok" if curve.converged else "unconverged"
    note = f"true {truth} got {curve.values} error {curve.error} {curve.reason}"
    return Trial(seed, family, call, outcome, note, float(used), float(pessimism), seconds)


def table(trials: list[Trial]) -> str:
    lines = [
        "| family | problems | misses | failures | converged | worst true error / `error` | median bar / true error |"
    ]
    lines.append("| --- " * 7 + "|")
    groups = {family: [trial for trial in trials if trial.family == family] for family in FAMILIES}
    for name, group in (groups | {"**all**": trials}).items():
        if group:
            outcomes = [trial.outcome for trial in group]
            resolved = [trial.pessimism for trial in group if np.isfinite(trial.pessimism)]
            cells = [name, len(group), *map(outcomes.count, ("miss", "failed", "ok"))]
            cells += [
                f"{np.nanmax([0, *(t.used for t in group)]):.2g}",
                f"{np.median(resolved):.0f}" if resolved else "-",
            ]
            lines.append("| " + " | ".join(map(str, cells)) + " |")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1020, help="the number of seeds")
    parser.add_argument("--match", default="", help="keep only the families whose name contains this")
    parser.add_argument("--slow", type=float, default=10.0, help="list the calls that take more CPU seconds")
    parser.add_argument("--limit", type=float, default=0.0, help="stop a call after this many CPU seconds")
    options = parser.parse_args()
    trials = []
    for seed in range(options.first, options.first + options.count):
        if options.match in ROUND[seed % len(ROUND)]:
            trials.append(trial := run(seed, options.limit))
            if trial.outcome != "ok" or trial.seconds > options.slow or options.count == 1:
                print(f"seed {seed}, {trial.family}: {trial.outcome}, {trial.seconds:.2f} s")
                print(f"{trial.call}\n{trial.note}\n", flush=True)
    print(table(trials))
    outcomes = [trial.outcome for trial in trials]
    return int("miss" in outcomes or "failed" in outcomes or outcomes.count("ok") < 0.95 * len(trials))


if __name__ == "__main__":
    sys.exit(main())

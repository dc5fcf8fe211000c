"""How often do the simulator's bars cover the truth? Random problems whose answers are known independently.

    python benchmarks/path_coverage.py --count 900          # seeds 0 to 899; a seed fixes the whole problem
    python benchmarks/path_coverage.py --first 57 --count 1  # one problem

Exits with 1 if there are more misses than the stated confidence makes plausible.
"""

import argparse
import sys
import warnings
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from calibration import FAMILIES
from scipy import stats

import sde

# Paths need one start and one temperature, a horizon that steps can reach, and an infinity that shows in a sample.
NAMES = (
    *("linear 1-D", "linear 2-D", "linear 3-D", "schedules", "Benes", "Benes, cold", "far integrand", "absolute value"),
    *("non-convex", "narrow feature", "kinks", "narrow start", "wide start", "cold", "reflecting", "periodic"),
    *("tilted circle", "changed clock", "product 2-D", "rotated 2-D", "rotated 3-D", "chain, mixture"),
    *("chain, mixture 2-D", "chain, curved", "chain, curved 2-D", "chain, kinks", "chain, full batch"),
    *("chain, narrow feature", "own start", "oblique kinks 2-D"),
)


@dataclass(frozen=True)
class Trial:
    """One entry a time: the true error over `error`, and `error` over the truth. Empty if the call was refused."""

    family: str
    used: np.ndarray
    width: np.ndarray
    converged: bool
    note: str


def run(seed: int, confidence: float = 0.999) -> Trial:
    family, rng = NAMES[seed % len(NAMES)], np.random.default_rng(seed)
    while True:
        problem = FAMILIES[family](rng)
        with np.errstate(all="ignore"):
            rough, truth = (np.array([pair.value(problem.quantity) for pair in problem.pairs(i)]) for i in (0, 1))
            if np.all(np.abs(truth - rough) <= 1e-4 * truth) and np.all((truth > 1e-40) & (truth < np.inf)):
                break
    quantity, times = problem.quantity, problem.times
    budget = {"paths": int(rng.choice([3000, 10_000, 40_000])), "dt": min(0.02, times[-1] / rng.choice([30, 200]))}
    call = f"seed {seed}, {family}: {quantity} at {times} with {budget}"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", sde.ConvergenceWarning)
            if quantity.kind == "mean":
                curve = sde.simulate(problem.p(), times, seed=seed, **budget).expect(
                    quantity.formula, confidence=confidence
                )
            else:
                options = {"order": quantity.order, "epsilon": quantity.epsilon, "confidence": confidence}
                curve = sde.divergence(problem.p(), problem.q(), times, quantity.kind, seed=seed, **options, **budget)
    except sde.InputError as refusal:
        return Trial(family, np.zeros(0), np.zeros(0), False, f"{call}: {refusal}")
    with np.errstate(all="ignore"):
        used = np.where(np.isinf(curve.error), 0.0, np.abs(curve.values - truth) / curve.error)
    note = f"{call}\n  true {truth}, got {curve.values} ± {curve.error} {curve.reason}"
    return Trial(family, used, curve.error / truth, curve.converged, note)


def table(trials: list[Trial]) -> str:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.family].append(trial)
    lines = ["| family | problems | refused | converged | values | misses | worst true error / `error` | median bar |"]
    lines.append("| --- " * 8 + "|")
    for name, group in (groups | {"**all**": trials}).items():
        used, width = (np.concatenate([getattr(trial, column) for trial in group]) for column in ("used", "width"))
        cells = [name, len(group), sum(not len(trial.used) for trial in group), sum(trial.converged for trial in group)]
        cells += [
            len(used),
            np.sum(~(used <= 1)),
            f"{used.max(initial=0):.2f}",
            f"{np.median(width):.0%}" if len(width) else "-",
        ]
        lines.append("| " + " | ".join(map(str, cells)) + " |")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=900, help="the number of seeds")
    parser.add_argument("--match", default="", help="keep only the families whose name contains this")
    parser.add_argument("--confidence", type=float, default=0.999)
    options = parser.parse_args()
    trials = []
    for seed in range(options.first, options.first + options.count):
        if options.match in NAMES[seed % len(NAMES)]:
            trials.append(trial := run(seed, options.confidence))
            if not (trial.used <= 1).all() or options.count == 1:
                print(trial.note, flush=True)
    print(table(trials))
    used = np.concatenate([trial.used for trial in trials])
    return int(np.sum(~(used <= 1)) > stats.binom.ppf(0.999, len(used), 1 - options.confidence))


if __name__ == "__main__":
    sys.exit(main())

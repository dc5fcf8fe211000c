"""Pairs of chains that take the simulator's less common routes, against the grid engine's exact laws."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fokker_planck as fp
import sde

CAUCHY = sde.Objective("log(1 + (w - z)^2)")
DATA, SMALLER = sde.Dataset([-0.5, 0.3, 1.2], [4, 3, 3]), sde.Dataset([-0.5, 0.3, 1.2], [4, 3, 2])
NEIGHBOUR, SUBSETS = DATA.replace(0, [2.0]), {"sampling": "without_replacement"}


def chain(data, objective=CAUCHY, **options):
    options = {"noise": 0.15, "step_sizes": np.full(20, 0.05), "initial": sde.Gaussian(0, 0.5), **options}
    return sde.SGLD(objective, data, **options)


PAIRS = {
    "moving prior": (chain(DATA), chain(np.zeros((1, 0)), sde.Objective("0", ["w"], ()))),
    "batch sizes": (chain(DATA), chain(NEIGHBOUR, batch_size=3)),
    "full batches": (chain(DATA, batch_size="full"), chain(NEIGHBOUR, batch_size="full")),
    "objectives": (
        chain(DATA, batch_size=2),
        chain(NEIGHBOUR, sde.Objective(f"{CAUCHY.formula} + w/10"), batch_size=2),
    ),
    "sizes of data": (chain(DATA, batch_size=3), chain(SMALLER, batch_size=3)),
    "subsets": (chain(DATA, batch_size=9, **SUBSETS), chain(NEIGHBOUR, batch_size=9, **SUBSETS)),
    "subsets of unequal data": (chain(DATA, batch_size=3, **SUBSETS), chain(SMALLER, batch_size=3, **SUBSETS)),
    "weight decays": (chain(DATA, weight_decay=0.3), chain(DATA)),
    "step sizes": (chain(DATA), chain(DATA, step_sizes=np.full(30, 0.07))),
    "nothing shared": (chain([0.0]), chain([1.0])),
}


@pytest.mark.parametrize("name", PAIRS)
def test_engines_agree(name):
    paths, grid = (engine.divergence(*PAIRS[name], [20], kind="kl") for engine in (sde, fp))
    assert abs(paths.values[0] - grid.values[0]) <= paths.error[0] + grid.error[0]
    assert paths.error[0] < 0.3 * grid.values[0]
    bound = sde.divergence(*PAIRS[name], [20], kind="kl", law="path", paths=5000)
    assert bound.values[0] + bound.error[0] > grid.values[0]


def test_one_random_problem_of_each_family_is_covered():
    script = Path(__file__).parents[2] / "benchmarks" / "path_coverage.py"
    report = subprocess.run(
        [sys.executable, script, "--count", "27"], capture_output=True, text=True, check=True
    ).stdout
    problems, _, converged, values, misses = map(int, report.splitlines()[-1].split("|")[2:7])
    assert (problems, misses) == (27, 0)
    assert converged >= 15
    assert values >= 35

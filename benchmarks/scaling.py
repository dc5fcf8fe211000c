"""Time and peak memory of each job at its usual size and at ten times that: python benchmarks/scaling.py [WORD]

Each call is warm and starts from a new scenario. With a WORD, only the rows that contain it are run.
"""

import sys
import time
import tracemalloc

import numpy as np

import fokker_planck as fp
import sde
import verification

USUAL = {"n": 1000, "rows": 3, "steps": 100, "time": 2, "paths": 10_000, "times": 20}
OBJECTIVE = "log(1 + (w - z)^2) + cos(3*w)/7"


def checking(claim):
    def job(n, rows, steps, time, times, **_):
        document = {
            "model": {"objective": OBJECTIVE, "loss": "tanh(w - z)^2"},
            "data": {"points": np.linspace(-0.7, 1.4, rows)[:, None].tolist(), "counts": [n // rows] * rows},
            "dynamics": {"beta": 3, "sigma0": 0.6, "weight_decay": 0.2, "step_size": 0.02},
        }
        document["dynamics"] |= {"time": time, "steps": steps, "checkpoints": times}
        (check,) = verification.verify(verification.Scenario.from_dict(document), [claim]).checks
        assert check.verdict == "holds", check.reason

    return job


def plane(tilt):
    potential = f"log(1 + x^2) + (y - sin(x))^2/2 + x^2/5 + {tilt}*cos(x - y)"
    return sde.Langevin(potential, ["x", "y"], beta=3, initial=sde.Gaussian(0.2, 0.6))


def on_grid(time, times, **_):
    assert fp.divergence(plane(0), plane(0.001), np.linspace(0, time, times + 1)).converged


def from_paths(paths, times, **_):
    sde.divergence(plane(0), plane(0.001), np.linspace(0, 2, times + 1), paths=paths, dt=0.01, atol=np.inf)


def simulating(paths, steps, times, **_):
    sde.simulate(plane(0), np.linspace(0, 2, times + 1), paths=paths, dt=0.2 / steps)


JOBS = [
    ("`prop1.hellinger`", checking("prop1.hellinger"), ["n", "rows", "time", "times"]),
    ("`lemma2`", checking("lemma2"), ["n", "rows", "steps"]),
    ("`prop1`", checking("prop1"), ["n", "rows"]),
    ("`prop2`", checking("prop2"), ["n", "rows"]),
    ("`fp.divergence` in 2-D", on_grid, ["time", "times"]),
    ("`sde.divergence` in 2-D", from_paths, ["paths", "times"]),
    ("`sde.simulate` in 2-D", simulating, ["paths", "steps", "times"]),
]


def measured(job, sizes):
    seconds = []
    while len(seconds) < 1 or (len(seconds) < 5 and sum(seconds) < 2):
        began = time.perf_counter()
        job(**sizes)
        seconds.append(time.perf_counter() - began)
    tracemalloc.start()
    job(**sizes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak / 1e6


def main(word=""):
    print("| job | size | seconds | at ten times | MB | at ten times |\n" + "| --- " * 6 + "|")
    for name, job, keys in JOBS:
        if keys := [key for key in keys if word in f"{name} {key}"]:
            job(**USUAL)
            seconds, memory = measured(job, USUAL)
        for key in keys:
            longer, larger = measured(job, USUAL | {key: 10 * USUAL[key]})
            cells = f"{seconds:.2g} | {longer:.2g} | {memory:.1f} | {larger:.1f}"
            print(f"| {name} | {key} = {USUAL[key]:,} | {cells} |", flush=True)
    if word in "prop1.hellinger n":
        for n in (10**2, 10**8):
            print(f"prop1.hellinger at n = {n:,}: {measured(JOBS[0][1], USUAL | {'n': n})[0]:.2g} s")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Seconds for the exact law of a chain: squared Hellinger between neighbours at every step, at the default tolerance.

python benchmarks/chains.py
"""

import time

import numpy as np

import fokker_planck as fp
import sde

WELL = sde.Objective("(w^2 - 1)^2/4 + sin(w - z)")
PLANE = sde.Objective("(x^2 - 1)^2/4 + (y - x/2)^2/2 + sin(x + y - z)", ["x", "y"])
FEW = sde.Dataset([-0.5, 0.3, 1.2], [40, 30, 30])
MANY = sde.Dataset(np.random.default_rng(0).normal(size=150))
CASES = {
    "1-D, 3 rows, 200 steps": (WELL, FEW, 200, 1),
    "the same with n = 1e8": (WELL, sde.Dataset(FEW.points, FEW.counts * 10**6), 200, 1),
    "the same with 2,000 steps": (WELL, FEW, 2000, 1),
    "1-D, 150 rows, batches of 32": (WELL, MANY, 200, 32),
    "1-D with kinks, 3 rows": (sde.Objective("abs(w - z)"), FEW, 200, 1),
    "2-D, 3 rows, 200 steps": (PLANE, FEW, 200, 1),
    "2-D, 150 rows, batches of 32": (PLANE, MANY, 200, 32),
}

for name, (objective, data, steps, batch_size) in CASES.items():
    k, seconds = np.arange(1, steps + 1), []
    while len(seconds) < 2 or (len(seconds) < 6 and seconds[-1] < 1):
        began = time.perf_counter()
        settings = {"step_sizes": 0.02 / np.sqrt(k), "initial": sde.Gaussian(0, 0.5), "batch_size": batch_size}
        p, q = (sde.SGLD(objective, each, beta=4, **settings) for each in (data, data.replace(0, [2.0])))
        curve = fp.divergence(p, q, k)
        seconds.append(time.perf_counter() - began)
    print(f"{name:32}{min(seconds):8.3f} s   relative bar {np.max(curve.error / curve.values):.0e}", flush=True)

"""Time the search for constants, and the search for worst cases: python benchmarks/constants_and_search.py"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import verification

VECTORS = {"variables": {"w": 30}, "features": {"x": 30, "y": 1}}
CONSTANTS = [  # objective, its names, distinct rows, columns
    ("(w^2 - 1)^2/4 + sin(w - z)", {}, 3, 1),
    ("log(1 + (w - z)^2)", {}, 3, 1),
    ("log(1 + (w - z)^2)", {}, 50, 1),
    ("log(1 + (w - z)^2)", {}, 500, 1),
    ("log(1 + dot(w - z, w - z))", {"variables": {"w": 2}, "features": {"z": 2}}, 3, 2),
    ("softplus(-y*dot(w, x))", VECTORS, 569, 31),
]
CONJECTURE = verification.Claim("kl <= beta L^2 t/(5 n^2)", "kl(S, S') <= beta * L^2 * t / (5 * n^2)")


def timed(job: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def time_constants() -> None:
    print("| objective | distinct rows | ms for L, on new data | status |\n| --- | --- | --- | --- |")
    random = np.random.default_rng(0)
    for objective, names, rows, columns in CONSTANTS:
        runs = []
        for _ in range(5):
            data = {"points": random.normal(size=(rows, columns)).tolist()}
            document = {"model": {"objective": objective} | names, "data": data}
            scenario = verification.Scenario.from_dict(document | {"dynamics": {"beta": 1, "sigma0": 1, "time": 1}})
            runs.append(timed(partial(verification.find_constant, scenario, "L")))
        statuses = ", ".join(sorted({constant.status for _, constant in runs}))
        print(f"| `{objective}` | {rows} | {1e3 * np.median([seconds for seconds, _ in runs]):.0f} | {statuses} |")


def time_searches() -> None:
    print("\n| claim | seconds | instances | ratio | verdict |\n| --- | --- | --- | --- | --- |")
    for claim in ("prop1.hellinger", "lemma5.rate", CONJECTURE):
        seconds, worst = timed(partial(verification.search, claim))
        print(
            f"| {worst.check.claim} | {seconds:.1f} | {worst.instances} | {worst.ratio:.5f} | {worst.check.verdict} |"
        )


if __name__ == "__main__":
    time_constants()
    time_searches()

"""Time the reading of data files and the writing of reports: python benchmarks/files.py"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import verification

SCENARIO = """
model = { features = ["x", "y"], objective = "log(1 + (w*x - y)^2)" }
data = { file = "data.csv" }
dynamics = { beta = 4, sigma0 = 0.5, time = 1 }
"""


def timed(job, function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    print(f"| {job} | {time.perf_counter() - start:.2f} |", flush=True)
    return result


def main(folder):
    results = verification.verify(verification.load("iris"), ["prop1.hellinger", "prop2.kl"])
    results.save(folder / "warm", pdf=True)
    (folder / "scenario.toml").write_text(SCENARIO)
    print("| job | seconds |\n| --- | --- |")
    for rows in (10**4, 10**5, 10**6):
        np.savetxt(folder / "data.csv", np.random.default_rng(0).normal(size=(rows, 2)), fmt="%.6f", delimiter=",")
        scenario = timed(f"load a CSV file of {rows:,} rows", verification.load, folder / "scenario.toml")
        timed("and find its default neighbour", getattr, scenario, "neighbour")
    checks = [replace(check, scenario=f"copy {copy}") for copy in range(45) for check in results]
    for pdf in (False, True):
        job = f"write a report with {len(checks)} figures{', as PDF too' * pdf}"
        timed(job, verification.Results(checks).save, folder / "report", pdf=pdf)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))

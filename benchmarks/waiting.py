"""What a user waits for at the shell and in a notebook, each in a fresh process: python benchmarks/waiting.py"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("sgld-verify"))
NOTEBOOKS = Path(__file__).parent.parent / "notebooks"
IMPORTS = "import numba, scipy.linalg, scipy.special, sympy, matplotlib.pyplot"
EXECUTE = "import sys, nbclient, nbformat; nbclient.NotebookClient(nbformat.read(sys.argv[1], 4)).execute()"
SCENARIO = """
model = { objective = "log(1 + (w - z)^2) + cos(3*w)/7", loss = "tanh(w - z)^2" }
data = { points = [[-0.7], [0.2], [0.9], [1.4]], counts = [10, 25, 5, 20] }
dynamics = { beta = 3, sigma0 = 0.6, time = 2, steps = 100, step_size = 0.02 }
"""


def seconds(command, repeats, **environment):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
        times.append(time.perf_counter() - began)
    return min(times)


def main():
    Path("new.toml").write_text(SCENARIO)
    one_claim = [COMMAND, "run", "new.toml", "--claim", "prop1.hellinger"]
    sweep = [COMMAND, "sweep", "new.toml", "--vary", "n=1e2,1e4,1e6,1e8", "--claim", "prop1.hellinger", "--out", "n"]
    jobs = [
        ("`--help`", [COMMAND, "--help"], 5, {}),
        ("`list`", [COMMAND, "list"], 5, {}),
        ("one claim on a new scenario", one_claim, 3, {}),
        ("the same, first after installing", one_claim, 1, {"NUMBA_CACHE_DIR": "empty-1"}),
        ("the nine headline claims on it", [COMMAND, "run", "new.toml"], 2, {}),
        ("a sweep of one claim over four sizes", sweep, 1, {}),
        ("all built-in scenarios", [COMMAND, "run"], 2, {}),
        ("the same, first after installing", [COMMAND, "run"], 1, {"NUMBA_CACHE_DIR": "empty-2"}),
        ("`audit`", [COMMAND, "audit"], 2, {}),
    ]
    jobs += [(path.name, [sys.executable, "-c", EXECUTE, path], 1, {}) for path in sorted(NOTEBOOKS.glob("*.ipynb"))]
    unit = seconds([sys.executable, "-c", IMPORTS], 5)
    print("| job | seconds | times the imports |\n| --- | --- | --- |")
    print(f"| importing Numba, SciPy, SymPy and Matplotlib | {unit:.2f} | 1 |")
    for job, command, repeats, environment in jobs:
        taken = seconds(command, repeats, **environment)
        print(f"| {job} | {taken:.2f} | {taken / unit:.2g} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main()

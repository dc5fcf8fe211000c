"""Time the Fokker-Planck solver beside its peers, each in a fresh process. Needs py-pde, fplanck and jax.

    python benchmarks/grids.py                       # everything, as a Markdown table
    python benchmarks/grids.py FP2 --only ours scipy-8th-order

Each workload is the squared Hellinger distance between F and F + 0.01 sin(x + ...) at t = 0, 0.1, ..., from
N(0, 0.25 I) at beta = 4. We are given only the tolerance, and our time is the whole warm call: building the processes
with a new constant, choosing box and grids, every check, and the error bar. "Error" is relative, at the last time.
"""

import argparse
import json
import subprocess
import sys
import time

from peers.fokker_planck_peers import BETA, PEERS, Workload, hellinger

WORKLOADS = {
    "FP1": Workload(1, 4.0, 3.2, 4.08302349887e-5, 1e-6),
    "FP2": Workload(2, 2.0, 3.2, 3.33147020842e-5, 1e-5),
    "FP3": Workload(3, 1.0, 2.8, 2.9205611e-5, 1e-4),
}
TERMS = ["(x^2 - 1)^2/4", "(y - x/2)^2/2", "(z - y/2)^2/2"]
SIZE = 0.01


def ours(work):
    import fokker_planck as fp
    import sde

    variables, formula = ["x", "y", "z"][: work.dimension], " + ".join(TERMS[: work.dimension])

    def run(number):
        options = {"variables": variables, "beta": BETA, "initial": sde.Gaussian(0.0, 0.5)}
        constants = {"a": SIZE * (1 + 1e-13 * number)}
        p = sde.Langevin(formula, **options)
        q = sde.Langevin(f"{formula} + a*sin({' + '.join(variables)})", constants=constants, **options)
        curve = fp.divergence(p, q, work.times, rtol=work.rtol)
        assert curve.converged
        return curve.values[-1], curve.error[-1] / curve.values[-1]

    return run


def measure(runner, name):
    """One cold call, then the best of the warm ones that fit in a second, and of three at least."""
    work = WORKLOADS[name]
    if runner == "ours":
        rtol, run = None, ours(work)
    else:
        rtol, prepare = PEERS[runner][work.dimension]
        solve = prepare(work)

        def run(_):
            return hellinger(solve(0.0), solve(SIZE))[-1], None

    seconds = []
    while len(seconds) < 4 or sum(seconds[1:]) < 1:
        began = time.perf_counter()
        value, bar = run(len(seconds))
        seconds.append(time.perf_counter() - began)
    return {"seconds": min(seconds[1:]), "rtol": rtol or work.rtol, "error": abs(value / work.answer - 1), "bar": bar}


def in_fresh_process(runner, name):
    command = [sys.executable, __file__, name, "--only", runner, "--in-process"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--only", nargs="+", choices=["ours", *PEERS], default=["ours", *PEERS])
    parser.add_argument("--rounds", type=int, default=1, help="take turns this often, and keep the best time of each")
    parser.add_argument("--in-process", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.in_process:
        print(json.dumps(measure(options.only[0], options.workloads[0])))
        return
    print("| workload | solver | tolerance | time (ms) | times ours | error | error bar |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for name in options.workloads:
        rounds = [[in_fresh_process(runner, name) for runner in options.only] for _ in range(options.rounds)]
        our_seconds = None
        for runner, *results in zip(options.only, *rounds, strict=True):
            result = min(results, key=lambda result: result["seconds"])
            our_seconds = result["seconds"] if runner == "ours" else our_seconds
            ratio = f"{result['seconds'] / our_seconds:.3g}" if our_seconds else ""
            bar = f"{result['bar']:.1e}" if result["bar"] else "none"
            cells = [
                name,
                runner,
                f"{result['rtol']:g}",
                f"{1e3 * result['seconds']:.3g}",
                ratio,
                f"{result['error']:.1e}",
                bar,
            ]
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()

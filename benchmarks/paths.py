"""Time the simulator beside its peers, each in a fresh process. Needs jax, diffrax and blackjax.

    python benchmarks/paths.py                       # everything, as a Markdown table
    python benchmarks/paths.py S1 --only ours numba

Our time is the whole call: building the process, drawing the start, and every check. A peer is handed its start.
"First call" is what the first call takes beyond a warm one: compiling for a peer, and for us parsing the formula and
loading the cached kernel. The mean and variance of the end states show that all ran the same process.
"""

import argparse
import json
import subprocess
import sys
import time

import numpy as np
from peers import simulators
from peers.simulators import Workload

WORKLOADS = {
    "S1": Workload(100_000, 1000, 1, 1e-3, 4.0),
    "S2": Workload(100_000, 1000, 2, 1e-3, 4.0),
    "S3-b1": Workload(1000, 2000, 30, 0.01, 100.0, batch=1),
    "S3-b32": Workload(1000, 2000, 30, 0.01, 100.0, batch=32),
}
POTENTIALS = {1: "(x^2 - 1)^2/4", 2: "log(cosh(x - y)) + cos(2*x)/2 + (x^2 + y^2)/10"}


def ours(work):
    import sde

    features, labels = simulators.tumours()
    start, data, simulate = sde.Gaussian(0.0, 0.5), np.column_stack([features, 2 * labels - 1]), sde.simulate

    def run(_):
        if not work.batch:
            process = sde.Langevin(
                POTENTIALS[work.dimension], ["x", "y"][: work.dimension], beta=work.beta, initial=start
            )
            return simulate(process, [work.steps * work.dt], paths=work.paths, dt=work.dt).states[0]
        objective = sde.Objective("softplus(-y*dot(w, x))", {"w": 30}, {"x": 30, "y": 1})
        sizes = np.full(work.steps, work.dt)
        chain = sde.SGLD(objective, data, beta=work.beta, step_sizes=sizes, batch_size=work.batch, initial=start)
        return simulate(chain, [work.steps], paths=work.paths).states[0]

    return run


RUNNERS = {
    "ours": ours,
    "numba": simulators.numba_threads,
    "jax": simulators.jax_scan,
    "diffrax": simulators.diffrax_euler,
    "blackjax": simulators.blackjax_sgld,
}


def measure(runner, workload):
    """One cold call, then the best of up to five warm ones."""
    work = WORKLOADS[workload]
    run = RUNNERS[runner](work)
    starts = 0.5 * np.random.default_rng(0).standard_normal((work.paths, work.dimension))
    seconds = []
    while len(seconds) < 2 or (len(seconds) < 6 and sum(seconds) < 8):
        began = time.perf_counter()
        ends = run(starts)
        seconds.append(time.perf_counter() - began)
    warm = min(seconds[1:])
    return {
        "warm": warm,
        "first": max(seconds[0] - warm, 0.0),
        "mean": ends.mean(),
        "variance": ends.var(axis=0).mean(),
    }


def new_formulas():
    """The wait for the first paths of a formula not seen before, once the kernel is loaded."""
    import sde

    start, (features, labels) = sde.Gaussian(0.0, 0.5), simulators.tumours()
    sde.simulate(sde.Langevin("x^2", beta=1, initial=start), [1], paths=8)

    def network(units):
        hidden = " + ".join(f"a[{unit}]*tanh(dot(u{unit}, x))" for unit in range(units))
        variables = {"a": units} | {f"u{unit}": 30 for unit in range(units)}
        objective = sde.Objective(f"softplus(-y*({hidden}))", variables, {"x": 30, "y": 1})
        return sde.SGLD(
            objective, np.column_stack([features, 2 * labels - 1]), beta=100, step_sizes=[0.01], initial=start
        )

    for name, build in {
        "S2's potential": lambda: sde.Langevin(POTENTIALS[2], ["x", "y"], beta=4, initial=start),
        "a network of 124 weights": lambda: network(4),
        "a network of 992 weights": lambda: network(32),
    }.items():
        began = time.perf_counter()
        sde.simulate(build(), [1], paths=8)
        print(f"first paths for {name}: {time.perf_counter() - began:.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--only", nargs="+", default=list(RUNNERS), choices=list(RUNNERS))
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(json.dumps(measure(options.only[0], options.workloads[0])))
        return
    print(
        "| workload | simulator | ns a path-step | against ours | first call, s | mean | variance |\n"
        + "| --- " * 7
        + "|"
    )
    for workload in options.workloads:
        work, fastest = WORKLOADS[workload], None
        for runner in dict.fromkeys(["ours", *options.only]):
            if runner != ("diffrax" if work.batch else "blackjax"):
                found = json.loads(
                    subprocess.check_output([sys.executable, __file__, workload, "--only", runner, "--child"])
                )
                fastest = fastest or found["warm"]
                print(
                    f"| {workload} | {runner} | {1e9 * found['warm'] / (work.paths * work.steps):.3g}"
                    f" | {found['warm'] / fastest:.1f}× | {found['first']:.2f}"
                    f" | {found['mean']:.3f} | {found['variance']:.3f} |",
                    flush=True,
                )
    print()
    new_formulas()


if __name__ == "__main__":
    main()

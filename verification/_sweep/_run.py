"""Running a sweep: one task a point, on any executor, each kept as it finishes so that the sweep can resume."""

import itertools
import math
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

lazy from loky import ProcessPoolExecutor

import sde
import verification
from verification import _json, _limits
from verification._results import Check, Results
from verification._sweep._result import Sweep, describe
from verification._sweep._store import Store
lazy from verification import Claim, Scenario

Task = Callable[[], list[Check]]

_SECONDS_TO_START_WORKERS = 3.0
_IDLE_SECONDS = 30  # after which a worker ends, so none outlives a sweep that was killed


def sweep(
    scenario: Scenario,
    vary: Mapping[str, Iterable[Any]],
    claims: Sequence[str | Claim] | None = None,
    *,
    rtol: float = 1e-4,
    seed: int = 0,
    all_claims: bool = False,
    executor: Executor | None = None,
    directory: str | Path | None = None,
) -> Sweep:
    """Check claims at every combination of the values in `vary`.

    A key is dotted, such as "dynamics.beta", or is "n", which rescales the counts. `executor` is any
    `concurrent.futures` executor; by default a sweep that is not over within seconds moves to local processes.
    With a `directory`, finished points are kept in it and are not computed again.
    """
    axes = _axes(vary)
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    options = {"rtol": rtol, "seed": seed, "all_claims": all_claims}
    for point in points:  # a bad value is refused now, not hours into the sweep
        scenario.with_values(point)
    tasks: list[Task] = [partial(_check, scenario, point, claims, options) for point in points]
    store = Store(directory, scenario, claims, options)
    done = {index: checks for index, point in enumerate(points) if (checks := store.read(point)) is not None}
    waiting = {index: task for index, task in enumerate(tasks) if index not in done}
    with sde.progress(len(waiting), "sweep") as advance:
        for index, checks in _run_locally(waiting) if executor is None else _run_on(executor, waiting):
            store.write(points[index], checks)
            done[index] = checks
            advance(1)
    labelled = [
        replace(check, scenario=f"{scenario.name} [{describe(point)}]", details=check.details | {"varied": point})
        for index, point in enumerate(points)
        for check in done[index]
    ]
    return Sweep(Results(labelled, [scenario], seed, rtol), axes)


def _axes(vary: Mapping[str, Iterable[Any]]) -> dict[str, list[Any]]:
    if not vary:
        raise sde.InputError('nothing to vary: give a key and its values, as in {"n": [10, 100, 1000]}')
    axes = {}
    for key, values in vary.items():
        listed = isinstance(values, Iterable) and not isinstance(values, str)
        first = _json.plain(list(itertools.islice(values, _limits.SWEEP_POINTS + 1))) if listed else []
        if not first or not all(isinstance(value, int | float | str) for value in first):
            raise sde.InputError(f"{key} needs a list of one or more numbers or formulas to vary over")
        axes[key] = list(dict.fromkeys(first))
    if math.prod(map(len, axes.values())) > _limits.SWEEP_POINTS:
        raise sde.InputError(f"the sweep is over the limit of {_limits.SWEEP_POINTS:,} points: use fewer values")
    return axes


def _check(
    scenario: Scenario, point: dict[str, Any], claims: Sequence[str | Claim] | None, options: dict[str, Any]
) -> list[Check]:
    return verification.verify(scenario.with_values(point), claims, **options).checks


def _run_on(executor: Executor, tasks: dict[int, Task], cancel: bool = True) -> Iterator[tuple[int, list[Check]]]:
    futures = {executor.submit(task): index for index, task in tasks.items()}
    failure = None
    try:
        for future in as_completed(futures):
            error = future.exception()
            if isinstance(error, sde.InputError | BrokenExecutor):
                raise error
            if error is None:
                yield futures[future], future.result()
            failure = failure or error
    finally:
        for future in futures if cancel else ():
            future.cancel()
    if failure:  # only now, so that the other points are kept
        raise failure


def _run_locally(tasks: dict[int, Task]) -> Iterator[tuple[int, list[Check]]]:
    """Work in this process until the rest is seen to be worth the start of others."""
    tasks = dict(tasks)
    seconds: list[float] = []
    while tasks:
        workers = min(sde.thread_count(), len(tasks))
        # The first point pays for imports and compilation, and says little about the others.
        if len(seconds) > 1 and min(seconds[-2:]) * len(tasks) * (1 - 1 / workers) > _SECONDS_TO_START_WORKERS:
            yield from _run_in_processes(tasks, workers)
            return
        index, start = next(iter(tasks)), time.perf_counter()
        yield index, tasks.pop(index)()
        seconds.append(time.perf_counter() - start)


def _run_in_processes(tasks: dict[int, Task], workers: int) -> Iterator[tuple[int, list[Check]]]:
    # Unlike the standard pool, loky's needs no `if __name__ == "__main__"` in the caller, and takes lambdas.
    threads = str(sde.thread_count() // workers)
    pool = ProcessPoolExecutor(
        workers,
        timeout=_IDLE_SECONDS,
        initializer=partial(signal.signal, signal.SIGINT, signal.SIG_IGN),  # Ctrl-C is for this process to handle
        env={"NUMBA_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads},
    )
    try:
        yield from _run_on(pool, tasks, cancel=False)  # killing the workers ends the rest; loky cannot do both
    finally:
        pool.shutdown(kill_workers=True)

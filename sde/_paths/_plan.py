"""What is to be simulated: the steps between the times asked for, the paths and the seed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import positive_number
from .._errors import InputError
from .._sgld import SGLD
from .._times import check_times
from ._dynamics import Process
from ._machine import Ensemble, Escape, Steps, Tape
from ._starts import draw_starts

MAX_NUMBERS = 10**9  # Held at once: 8 GB.
MAX_STEPS = 10**10
MAX_OPERATIONS = 10**9  # In one step, which Ctrl-C cannot interrupt.
_STEPS_AT_ONCE = 4096


class PathError(InputError):
    """A simulated path exploded, or reached a point where its drift is undefined."""


@dataclass(frozen=True)
class Plan:
    """Each gap between consecutive `stops` is cut into `counts` equal steps, so no time is interpolated."""

    process: Process
    times: NDArray[Any]
    stops: NDArray[Any]
    counts: NDArray[np.int64]
    paths: int
    seed: np.random.SeedSequence
    group: int = 1  # Each run of this many paths sees the same batches.

    @classmethod
    def of(
        cls, process: Process, times: ArrayLike, paths: int, dt: float | None, seed: int | None, *, even: bool = False
    ) -> Plan:
        """With `even`, a diffusion's steps can be joined in pairs."""
        asked = check_times(process, times)
        stops = np.unique(asked)
        gaps = np.diff(stops, prepend=0)
        if not isinstance(process, SGLD):
            dt = min(0.01, stops[-1] / 1000 or 1.0) if dt is None else positive_number(dt, "dt")
            if float(stops[-1]) > MAX_STEPS * dt:
                raise InputError(f"dt = {dt:g} takes more than the limit of {MAX_STEPS:.0e} steps to t = {stops[-1]:g}")
            gaps = (1 + even) * np.ceil(gaps / ((1 + even) * dt) * (1 - 1e-9))
        elif dt is not None:
            positive_number(dt, "dt")  # A chain has its own step sizes, but one call may serve both kinds.
        paths = _whole(paths, "paths", 1)
        check_size(paths, process.dimension + 16)
        entropy = np.random.SeedSequence(None if seed is None else _whole(seed, "seed", 0))
        return cls(process, asked, stops, gaps.astype(np.int64), paths, entropy)

    @property
    def is_exact(self) -> bool:
        """A chain is simulated as it is defined, with no time-step bias."""
        return isinstance(self.process, SGLD)

    @property
    def work(self) -> float:
        """Path-steps."""
        return self.paths * float(self.counts.sum())

    @property
    def places(self) -> NDArray[np.intp]:
        """For each time asked for, its place among the stops."""
        return np.searchsorted(self.stops, self.times)

    def with_steps(self, factor: float) -> Plan:
        return replace(self, counts=(self.counts * factor).astype(np.int64))

    def child_seed(self, key: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed.entropy, spawn_key=(*self.seed.spawn_key, key))

    @cached_property
    def starts(self) -> NDArray[np.float64]:
        return draw_starts(self.process, self.paths, np.random.default_rng(self.child_seed(0)))

    def walk(
        self, tape: Tape, report: Callable[[float], object], columns: Callable[[Steps], Steps] = lambda steps: {}
    ) -> Iterator[Ensemble]:
        """The paths at each stop in turn. `columns` adds to the schedule whatever else the tape reads."""
        check_size(self.paths, len(tape.initial))
        if tape.program.cost > MAX_OPERATIONS:
            raise InputError(f"one step takes over the limit of {MAX_OPERATIONS:.0e} operations: use a smaller batch")
        ensemble = Ensemble(tape, self.starts, self.child_seed(1), self.group)
        for stop, count in enumerate(self.counts):
            for first in range(0, count, _STEPS_AT_ONCE):
                steps = self.steps(stop, np.arange(first, min(first + _STEPS_AT_ONCE, count)))
                try:
                    ensemble.advance({**steps, **columns(steps)}, report)
                except Escape as escape:
                    raise PathError(self._explain(escape)) from None
            yield ensemble

    def steps(self, stop: int, indices: NDArray[Any]) -> Steps:
        """The schedule of some of the steps that lead to a stop. "number" counts steps from 1."""
        before = self.counts[:stop].sum() + indices
        if isinstance(self.process, SGLD):
            time, size, noise = 0.0 * before, self.process.step_sizes[before], self.process.noise[before]
        else:
            begin = self.stops[stop - 1] if stop else 0.0
            size = np.full(len(indices), (self.stops[stop] - begin) / self.counts[stop])
            time = begin + indices * size
            noise = np.sqrt(2 * size / self.process.beta_at(time + size / 2))
        return {"number": before + 1, "time": time, "size": size, "noise": noise}

    def _explain(self, escape: Escape) -> str:
        shown = np.argsort(-np.abs(escape.before), kind="stable")[:3]
        point = ", ".join(f"{self.process.variables[axis]} = {escape.before[axis]:.6g}" for axis in sorted(shown))
        when = f"step {escape.step['number']:.0f}" + ("" if self.is_exact else f" (t = {escape.step['time']:.6g})")
        if np.isnan(escape.after).any() and np.abs(escape.before).max() < 1e10:
            return f"the drift is undefined (NaN) at {point}, which path {escape.path} reached before {when}"
        remedy = "the step size is too large" if self.is_exact else "dt is too large, or the process itself explodes"
        return f"path {escape.path} blows up at {when}, from {point}: the drift there is too steep, so {remedy}"


def check_size(paths: int, numbers_a_path: int) -> None:
    if paths * numbers_a_path > MAX_NUMBERS:
        raise InputError(
            f"{paths:,} paths of {numbers_a_path:,} numbers each need more memory than the limit of"
            f" {8 * MAX_NUMBERS // 10**9} GB: ask for fewer paths or times"
        )


def _whole(value: Any, name: str, least: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float | np.number)
        or not value >= least
        or float(value) % 1
    ):
        raise InputError(f"{name} must be a whole number from {least}, not {value!r}")
    return int(value)

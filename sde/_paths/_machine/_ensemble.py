"""Many paths advancing together, in blocks that are shared out among the threads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._threads import run_in_threads, thread_count
from ._intrinsics import WIDTH
from ._kernel import ESCAPED, advance
from ._program import Program
from ._random import WORDS, seed_streams
from ._tape import Points, Tape, Value

type Steps = Mapping[str, NDArray[Any]]  # Columns with one entry a step. "time" is always among them.

_TASK = 50_000_000  # Instructions times paths in one task: some milliseconds, so that Ctrl-C is soon seen.
_WORTH_A_THREAD = 1_000_000
_CACHED_NUMBERS = 2**14
_DATA_BOUND = 2000  # Instructions a step. Longer steps loop over data, which small blocks do nearly as fast.


@dataclass
class Escape(Exception):
    """A path left the finite numbers, in the step whose entries of the schedule are `step`."""

    path: int
    step: dict[str, float]
    before: Points
    after: Points


def _block_size(program: Program, paths: int) -> int:
    """A power of two, as large as stays in the cache and leaves two blocks a thread."""
    fitting = min(512, _CACHED_NUMBERS // program.register_count, _TASK // program.cost, paths // (2 * thread_count()))
    least = 2 * WIDTH if program.cost > _DATA_BOUND else 8 * WIDTH
    return min(max(least, 1 << fitting.bit_length() >> 1), -(-paths // WIDTH) * WIDTH)


class Ensemble:
    """Every operation is exact lane by lane, so no path depends on the size of a block or on the threads."""

    def __init__(self, tape: Tape, starts: Points, seed: np.random.SeedSequence | None, group: int = 1) -> None:
        """A program that draws nothing needs no seed."""
        self._tape, self._program = tape, tape.program
        self._paths, self._dimension = starts.shape
        self._lanes = _block_size(self._program, self._paths)
        self._blocks = -(-self._paths // self._lanes)
        self._states = np.zeros((self._blocks, len(tape.initial), self._lanes))
        self._slots = {register: slot for slot, register in enumerate(tape.initial)}
        self._states[:, : self._dimension] = self._in_blocks(starts).transpose(0, 2, 1)
        for register, initial in tape.initial.items():
            if initial is not None:
                self._states[:, self._slots[register]] = self._in_blocks(initial)
        self._streams = np.zeros((self._blocks, 2 * WORDS, self._lanes), np.uint64)
        if seed is not None:
            self._streams[:] = self._in_blocks(seed_streams(seed, self._paths, group)).transpose(0, 2, 1)
        self._spare_normal = False

    def _in_blocks(self, values: ArrayLike) -> NDArray[Any]:
        """Spare lanes repeat the last path, so that they cannot explode unless it does."""
        if not (array := np.asarray(values)).ndim:
            return array
        spare = np.repeat(array[-1:], self._blocks * self._lanes - self._paths, axis=0)
        return np.concatenate([array, spare]).reshape(self._blocks, self._lanes, *array.shape[1:])

    def read(self, variable: Value) -> Points:
        return self.read_all([variable])[0]

    def read_all(self, variables: Sequence[Value]) -> Points:
        """[variable, path]"""
        slots = [self._slots[variable.register] for variable in variables]
        return self._states.transpose(1, 0, 2)[slots].reshape(len(slots), -1)[:, : self._paths]

    def points(self) -> Points:
        """[path, coordinate]"""
        return self._states[:, : self._dimension].transpose(0, 2, 1).copy().reshape(-1, self._dimension)[: self._paths]

    def advance(self, steps: Steps, report: Callable[[float], object]) -> None:
        """Take the steps, and `report` the path-steps done as they are. Raises `Escape`."""
        count = len(steps["time"])
        schedule = np.column_stack([*(steps[name] for name in self._tape.columns), np.zeros(count)])
        block_cost = self._program.cost * self._lanes
        stride = 1 if self._tape.callbacks else max(1, _TASK // block_cost)
        for first in range(0, count, stride):
            rows = schedule[first : first + stride]
            self._call_back(float(steps["time"][first]))
            shared = max(-(-self._blocks // (4 * thread_count())), _WORTH_A_THREAD // (block_cost * len(rows)))
            size = max(1, min(shared, _TASK // (block_cost * len(rows))))
            tasks = [slice(block, min(block + size, self._blocks)) for block in range(0, self._blocks, size)]
            outcomes = run_in_threads(partial(self._task, rows, report), tasks)
            for task, (finished, _) in zip(tasks, outcomes, strict=True):
                if task.start + finished < task.stop:
                    raise self._replay(task.start + finished, rows, {name: steps[name][first:] for name in steps})
            self._spare_normal = outcomes[0][1]

    def _call_back(self, time: float) -> None:
        if self._tape.callbacks:
            coordinates = np.ascontiguousarray(self.points().T)
            for variable, function in self._tape.callbacks:
                self._states[:, self._slots[variable.register]] = self._in_blocks(function(coordinates, time))

    def _task(self, rows: Points, report: Callable[[float], object], blocks: slice) -> tuple[int, bool]:
        outcome = self._run(rows, blocks, guarded=True)
        report(len(rows) * self._paths * (blocks.stop - blocks.start) / self._blocks)
        return outcome

    def _run(self, rows: Points, blocks: slice, *, guarded: bool) -> tuple[int, bool]:
        code, numbers, data, register_count, most_picks, _ = self._program
        block = self._states[blocks], self._streams[blocks], self._spare_normal
        return advance(code, numbers, data, rows, *block, self._dimension, register_count, most_picks, guarded)

    def _replay(self, block: int, rows: Points, steps: Steps) -> Escape:
        """Go through an exploding block again, step by step, to find where it first goes wrong."""
        coordinates = self._states[block, : self._dimension]
        for index in range(len(rows)):
            before = coordinates.copy()
            _, self._spare_normal = self._run(rows[index : index + 1], slice(block, block + 1), guarded=False)
            if (lost := ~(np.abs(coordinates) < ESCAPED).all(axis=0)).any():
                break
        lane = int(np.argmax(lost))
        step = {name: float(column[index]) for name, column in steps.items()}
        return Escape(block * self._lanes + lane, step, before[:, lane], coordinates[:, lane])

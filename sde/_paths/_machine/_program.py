"""From a list of instructions on unlimited registers to the arrays that the kernel runs."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._operations import Op

_DRAWS = (Op.UNIFORM, Op.NORMAL)  # Kept even if unused, so that a path's random numbers do not depend on the formula.


@dataclass(slots=True)
class Instruction:
    op: Op
    out: int | None
    inputs: list[int] = field(default_factory=list)
    i: int = 0
    j: int = 0
    k: int = 0
    p: float = 0.0
    q: float = 0.0
    r: float = 0.0

    @property
    def registers(self) -> list[int]:
        return self.inputs if self.out is None else [self.out, *self.inputs]


class Program(NamedTuple):
    code: NDArray[np.int64]
    numbers: NDArray[np.float64]
    data: NDArray[np.float64]
    register_count: int
    most_picks: int
    cost: int  # Instructions run in a step.


def assemble(instructions: list[Instruction], kept: list[int], data: NDArray[np.float64]) -> Program:
    """`kept` are the registers that last from step to step. They come first, in that order."""
    lines = _needed(instructions, kept)
    starts, ends = ([at for at, line in enumerate(lines) if line.op == op] for op in (Op.LOOP, Op.END))
    spans = list(zip(starts, ends, strict=True))
    place = _allocate(lines, kept, spans)
    words: list[int] = []
    for line in lines:
        a, b, c = [*map(place.get, line.inputs), 0, 0, 0][:3]
        words += (
            line.op.value,
            0 if line.out is None else place[line.out],
            a or 0,
            b or 0,
            c or 0,
            line.i,
            line.j,
            line.k,
        )
    code = np.array(words, np.int64).reshape(-1, 8)
    for start, end in spans:
        code[end, 6] = start + 1
    return Program(
        code,
        np.array([(line.p, line.q, line.r) for line in lines]).reshape(-1, 3),
        data,
        max(place.values()) + 1,
        max((line.i for line in lines if line.op == Op.DISTINCT), default=0),
        len(lines) + sum((end - start) * lines[end].i for start, end in spans),
    )


def _needed(instructions: list[Instruction], kept: list[int]) -> list[Instruction]:
    """Drop whatever no kept register depends on, such as the value of a potential whose gradient is wanted."""
    sources: dict[int | None, list[int]] = defaultdict(list)
    for line in instructions:
        sources[line.out] += line.inputs
    live: set[int | None] = set()
    pending = [None, *kept]
    while pending:
        if (register := pending.pop()) not in live:
            live.add(register)
            pending += sources[register]
    return [line for line in instructions if line.out in live or line.op in _DRAWS]


def _allocate(lines: list[Instruction], kept: list[int], spans: list[tuple[int, int]]) -> dict[int, int]:
    """Reuse a register after its last use, so that a block stays in the cache."""
    first: dict[int, int] = {}
    last: dict[int, int] = {}
    for at, line in enumerate(lines):
        for register in line.registers:
            first.setdefault(register, at)
            last[register] = at
    for start, end in spans:  # What a loop reads from outside must last through all its rounds.
        last.update({register: end for register, at in last.items() if first[register] < start < at < end})
    place = {register: index for index, register in enumerate(kept)}
    released = defaultdict(list)
    for register in last.keys() - place.keys():
        released[last[register]].append(register)
    free: list[int] = []
    size = len(kept)
    for at, line in enumerate(lines):
        if line.out is not None and line.out not in place:
            if not free:
                free, size = [size], size + 1
            place[line.out] = free.pop()
        # Released only now: a loop whose output overlaps an input does not vectorise.
        free += [place[register] for register in released[at]]
    return place

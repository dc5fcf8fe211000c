"""The one compiled kernel. It runs a program for a step, over a block of paths that stays in the processor's cache.

An instruction is one vectorised loop over the block, so choosing it costs little and no formula needs compiling.
"""

import math
from typing import Any

import numpy as np

from ..._compiled import compiled
from . import _elementary as elementary
from ._intrinsics import WIDTH, add_multiple, address, dot, fma, inlined
from ._operations import Op
from ._random import WORDS, fill_distinct, fill_normals, next_word, uniform

ESCAPED = 1e100  # A coordinate beyond this has exploded.


@inlined
def _aligned(size: int) -> Any:
    """Zeros that start on a cache line, since a vector load across two lines costs double."""
    memory = np.zeros(size + WIDTH)
    return memory[(-np.int64(memory.ctypes.data) // 8) % WIDTH :]


@inlined
def _function(op: int, out: Any, a: Any, b: Any, turns: int, lanes: int) -> None:
    if op == Op.SIGMOID:
        for n in range(lanes):
            out[n] = elementary.sigmoid(a[n])
    elif op == Op.TANH:
        for n in range(lanes):
            out[n] = elementary.tanh(a[n])
    elif op == Op.SIN:
        large = 0
        for n in range(lanes):
            large += abs(a[n]) > elementary.LARGEST_ANGLE
            out[n] = elementary.turned_sin(a[n], turns)
        for n in range(lanes if large else 0):
            if abs(a[n]) > elementary.LARGEST_ANGLE:
                out[n] = math.cos(a[n]) if turns else math.sin(a[n])
    elif op == Op.EXP:
        for n in range(lanes):
            out[n] = elementary.exp(a[n])
    elif op == Op.EXPM1:
        for n in range(lanes):
            out[n] = elementary.expm1(a[n])
    elif op == Op.LOG:
        for n in range(lanes):
            out[n] = elementary.log(a[n])
    elif op == Op.LOG1P:
        for n in range(lanes):
            out[n] = elementary.log1p(a[n])
    elif op == Op.SQRT:
        for n in range(lanes):
            out[n] = math.sqrt(a[n])
    elif op == Op.ABS:
        for n in range(lanes):
            out[n] = abs(a[n])
    elif op == Op.SIGN:
        for n in range(lanes):
            out[n] = math.copysign(1.0, a[n]) if abs(a[n]) > 0 else a[n]
    elif op == Op.FLOOR:
        for n in range(lanes):
            out[n] = np.floor(a[n])
    elif op == Op.MAXIMUM:
        for n in range(lanes):
            out[n] = a[n] if (a[n] > b[n]) | (a[n] != a[n]) else b[n]
    elif op == Op.POWER:
        for n in range(lanes):
            out[n] = math.pow(a[n], b[n])
    elif op == Op.ATAN:
        for n in range(lanes):
            out[n] = math.atan(a[n])
    elif op == Op.ERF:
        for n in range(lanes):
            out[n] = math.erf(a[n])


@inlined
def _search(out: Any, a: Any, edges: Any, size: int, lanes: int) -> None:
    for n in range(lanes):
        low, span = 0, size
        while span > 1:
            half = span >> 1
            low += half * (edges[low + half - 1] <= a[n])
            span -= half
        out[n] = low + (edges[low] <= a[n])


@compiled(error_model="numpy")
def advance(
    code: Any,
    numbers: Any,
    data: Any,
    schedule: Any,
    states: Any,
    streams: Any,
    spare_normal: bool,
    dimension: int,
    register_count: int,
    most_picks: int,
    guarded: bool,
) -> tuple[int, bool]:
    """Run the program once for each row of `schedule`, on states[block, register, lane] and streams[block, word, lane].

    Register `dimension` holds the second normal of a Box-Muller pair if `spare_normal`. Returns how many blocks were
    finished, and `spare_normal` after them. If `guarded`, a block that explodes is left as it was, and ends the call.
    """
    blocks, kept, lanes = states.shape
    registers = _aligned(register_count * lanes)
    words = _aligned(2 * WORDS * lanes).view(np.uint64)
    pitch = (dimension + 2 * WIDTH - 1) // WIDTH * WIDTH
    packed, gradients = _aligned(pitch * lanes), _aligned(2 * pitch * lanes)
    picks = np.zeros(most_picks * lanes)
    seen = np.zeros(4 << int(math.log2(most_picks + 1)), np.int64)
    generators, spare = address(words, 0), address(registers, dimension * lanes)
    choices = address(words, WORDS * lanes)
    has_spare = spare_normal

    for block in range(blocks):
        state, stream = address(states, block * kept * lanes), address(streams, block * 2 * WORDS * lanes)
        every = address(registers, 0)
        for n in range(kept * lanes):
            every[n] = state[n]
        for n in range(2 * WORDS * lanes):
            generators[n] = stream[n]
        has_spare = spare_normal

        for step in range(len(schedule)):
            at = count = 0
            while at < len(code):
                line, number = address(code, 8 * at), address(numbers, 3 * at)
                op, i, j, k, p = line[0], line[5], line[6], line[7], number[0]
                out, a = address(registers, line[1] * lanes), address(registers, line[2] * lanes)
                b = address(registers, line[3] * lanes)
                at += 1
                if op == Op.ADD_PRODUCT:
                    for n in range(lanes):
                        out[n] = fma(p * a[n], b[n], out[n])
                elif op == Op.MULTIPLY:
                    for n in range(lanes):
                        out[n] = a[n] * b[n]
                elif op == Op.ADD:
                    for n in range(lanes):
                        out[n] = fma(p, a[n], out[n])
                elif op == Op.AFFINE:
                    r = number[2]
                    for n in range(lanes):
                        out[n] = fma(p, a[n], r)
                elif op == Op.COMBINE:
                    q = number[1]
                    for n in range(lanes):
                        out[n] = fma(p, a[n], q * b[n])
                elif op == Op.DIVIDE:
                    for n in range(lanes):
                        out[n] = a[n] / b[n]
                elif op == Op.SELECT:
                    c = address(registers, line[4] * lanes)
                    for n in range(lanes):
                        chosen, other = b[n], c[n]
                        out[n] = chosen if a[n] > 0 else other
                elif op == Op.FILL or op == Op.SCHEDULED or op == Op.COUNT or op == Op.ROW:
                    if op == Op.SCHEDULED:
                        p = schedule[step, i]
                    elif op == Op.COUNT:
                        p = float(count)
                    elif op == Op.ROW:
                        p = data[i + j * count]
                    for n in range(lanes):
                        out[n] = p
                elif op == Op.NORMAL:
                    if has_spare:
                        for n in range(lanes):
                            out[n] = spare[n]
                    else:
                        fill_normals(generators, lanes, out, spare)
                    has_spare = not has_spare
                elif op == Op.UNIFORM:
                    for n in range(lanes):
                        out[n] = uniform(next_word(choices, lanes, n))
                elif op == Op.DISTINCT:
                    fill_distinct(choices, lanes, p, i, address(picks, 0), seen)
                elif op == Op.PICK:
                    a = address(picks, (count + i) * lanes)
                    for n in range(lanes):
                        out[n] = a[n]
                elif op == Op.RECORD:
                    for n in range(lanes):
                        out[count * lanes + n] = a[n]
                elif op == Op.END:
                    count += 1
                    if count < i:
                        at = j
                    else:
                        count = 0
                elif op == Op.GATHER:
                    column = address(data, i)
                    for n in range(lanes):
                        out[n] = column[j * int(a[n])]
                elif op == Op.SEARCH:
                    _search(out, a, address(data, i), j, lanes)
                elif op == Op.PACK:
                    for coordinate in range(i):
                        a, out = address(registers, coordinate * lanes), address(packed, coordinate)
                        for n in range(lanes):
                            out[n * pitch] = a[n]
                elif op == Op.DOT:
                    for n in range(lanes):
                        out[n] = dot(address(packed, n * pitch + k), address(data, i + WIDTH * j * int(a[n])), j)
                elif op == Op.ADD_ROW:
                    bank = int(number[1]) * pitch * lanes
                    for n in range(lanes):
                        row = address(data, i + WIDTH * j * int(a[n]))
                        add_multiple(address(gradients, bank + n * pitch + k), p * b[n], row, j)
                elif op == Op.UNPACK:
                    a = address(gradients, int(number[1]) * pitch * lanes + k)
                    for n in range(lanes):
                        out[n] = a[n * pitch]
                elif op == Op.CLEAR:
                    a = address(gradients, int(number[1]) * pitch * lanes)
                    for n in range(lanes * pitch):
                        a[n] = 0.0
                else:
                    _function(op, out, a, b, i, lanes)

        escaped = 0
        for n in range(dimension * lanes):
            escaped += not abs(every[n]) < ESCAPED
        if escaped and guarded:
            return block, spare_normal
        for n in range(kept * lanes):
            state[n] = every[n]
        for n in range(2 * WORDS * lanes):
            stream[n] = generators[n]
    return blocks, has_spare

"""Central differences of order 12 on a flat array whose rows are separated by ghost nodes.

A state is [law, node]: p, and for a pair the gap p - q. Unsigned indices let LLVM vectorise the loops.
"""

from __future__ import annotations

from math import comb
from typing import NamedTuple

import numba
import numpy as np
from numba import uint64

from fokker_planck._axis import Array, Indices

REACH = 6
_MIDDLE = comb(2 * REACH, REACH)
_ROUGH = np.array([(-1) ** k * comb(2 * REACH, REACH + k) for k in range(REACH + 1)], dtype=float)
_FIRST = -_ROUGH[1:] / _MIDDLE / np.arange(1, REACH + 1)
_SECOND = 2 * _FIRST / np.arange(1, REACH + 1)
NOISE_SHARE = 1 / 8192  # the shortest wave has a 12th difference of 4096 times its height
BLOCK = 1024  # nodes worked on together, to stay in the first-level cache

kernel = numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "nsz", "arcp"}, error_model="numpy")


class Layout(NamedTuple):
    shape: Indices
    strides: Indices
    spacing: Array
    inside: Array  # 1 at the nodes and 0 at the ghosts
    wraps: Indices  # [axis, (ghost, node), copy], for periodic axes
    scratch: Array  # [1 + axis, node], with room for a stencil before and after


class Coefficients(NamedTuple):
    """Those of p, and those of p minus those of q."""

    drift: Array  # [law, axis, node]
    diffusion: Array  # [law]
    damping: Array  # [axis]: of the 12th differences, as a multiple of the diffusion


@kernel
def apply_generator(layout: Layout, coefficients: Coefficients, unit: float, state: Array, out: Array) -> None:
    """out = d(state)/dt, where the gap is held as a multiple of `unit`."""
    size, dimension = state.shape[1], len(layout.shape)
    halo = REACH * layout.strides[0]
    for law in range(len(state)):
        for row in range(dimension + 1):
            target = layout.scratch[row, halo : halo + size]
            if row == 0:
                _scale(coefficients.diffusion, unit, state, law, target)
            else:
                _carry(coefficients.drift[0, row - 1], coefficients.drift[law, row - 1], unit, state, law, target)
        for axis in range(dimension):
            _wrap(layout.wraps[axis], layout.scratch[0], halo)
            _wrap(layout.wraps[axis], layout.scratch[axis + 1], halo)
        for first in range(0, size, BLOCK):
            block = out[law, first : first + BLOCK]
            block[:] = 0.0
            for axis in range(dimension):
                _differences(layout, axis, coefficients.damping[axis], halo + first, block)
            inside = layout.inside[first : first + BLOCK]
            for i in range(len(block)):
                block[i] *= inside[i]


@kernel
def _scale(diffusion: Array, unit: float, state: Array, law: int, target: Array) -> None:
    own, from_p = (diffusion[0] - diffusion[1], diffusion[1] / unit) if law else (diffusion[0], 0.0)
    p, values = state[0], state[law]
    for i in range(len(target)):
        target[i] = own * values[i] + from_p * p[i]


@kernel
def _carry(drift: Array, difference: Array, unit: float, state: Array, law: int, target: Array) -> None:
    p, gap, inverse = state[0], state[law], 1 / unit
    if law == 0:
        for i in range(len(target)):
            target[i] = drift[i] * p[i]
    else:
        for i in range(len(target)):
            target[i] = drift[i] * gap[i] + difference[i] * (inverse * p[i] - gap[i])


@kernel
def _wrap(wraps: Indices, values: Array, halo: int) -> None:
    for k in range(wraps.shape[1]):
        values[halo + wraps[0, k]] = values[halo + wraps[1, k]]


@kernel
def _differences(layout: Layout, axis: int, damping: float, first: int, out: Array) -> None:
    spread, carried, stride = layout.scratch[0], layout.scratch[axis + 1], uint64(layout.strides[axis])
    slope = 1 / layout.spacing[axis]
    centre = -2 * _SECOND.sum() * slope**2 - damping * _ROUGH[0]
    for i in range(uint64(len(out))):
        here = uint64(first) + i
        curvature, flow = centre * spread[here], 0.0
        for k in range(REACH):
            step, weight = uint64(k + 1) * stride, _SECOND[k] * slope**2 - damping * _ROUGH[k + 1]
            curvature += weight * (spread[here + step] + spread[here - step])
            flow += _FIRST[k] * (carried[here + step] - carried[here - step])
        out[i] += curvature - slope * flow


@kernel
def roughness(layout: Layout, values: Array, local: Array) -> Array:
    """The sum of the absolute 12th differences along each axis. Node by node, they are added to `local`."""
    size, halo = len(values), REACH * layout.strides[0]
    totals, padded, inside = np.zeros(len(layout.shape)), layout.scratch[0], layout.inside
    target = padded[halo : halo + size]
    for i in range(size):
        target[i] = values[i]
    for axis in range(len(layout.shape)):
        _wrap(layout.wraps[axis], padded, halo)
        total, stride = 0.0, uint64(layout.strides[axis])
        for i in range(uint64(size)):
            here = uint64(halo) + i
            difference = _ROUGH[0] * padded[here]
            for k in range(REACH):
                step = uint64(k + 1) * stride
                difference += _ROUGH[k + 1] * (padded[here + step] + padded[here - step])
            amount = abs(difference) * inside[i]
            local[i] += amount
            total += amount
        totals[axis] = total
    return totals


@kernel
def noise_floors(layout: Layout, states: Array, of_gap: bool) -> Array:
    """[time, node]: the size of what the stencil does not resolve, in p or in the gap."""
    floors = np.zeros((len(states), states.shape[2]))
    for k, floor in enumerate(floors):
        values = states[k, int(of_gap)]
        roughness(layout, values, floor)
        squares = negative = 0.0
        for i in range(len(values)):
            squares += values[i] * values[i]
            negative += values[i] * values[i] if values[i] < 0 else 0.0
        everywhere = max(1e-16 * np.sqrt(squares), 0.0 if of_gap else 0.1 * np.sqrt(negative / len(values)), 1e-290)
        for i in range(len(floor)):
            floor[i] = NOISE_SHARE * floor[i] + everywhere + (0.0 if of_gap else max(-values[i], 0.0))
    return floors


@kernel
def profiles(layout: Layout, values: Array) -> tuple[Array, Array]:
    """The sums [axis, node] over the other axes: of the absolute values, and of the values."""
    shape, strides, last = layout.shape, layout.strides, len(layout.shape) - 1
    sizes, sums = np.zeros((len(shape), shape.max())), np.zeros((len(shape), shape.max()))
    row_sizes, row_sums = sizes[last], sums[last]
    for line in range(shape[:last].prod()):
        i, j = divmod(line, shape[1]) if last == 2 else (line, 0)
        first, size, total = uint64(i * strides[0] + j * strides[last - 1]), 0.0, 0.0
        for k in range(uint64(shape[last])):
            value = values[first + k]
            row_sizes[k] += abs(value)
            row_sums[k] += value
            size += abs(value)
            total += value
        for axis in range(last):
            sizes[axis, j if axis else i] += size
            sums[axis, j if axis else i] += total
    return sizes, sums


@kernel
def resample(lines: Array, places: Array, closed: bool, turn: float) -> Array:
    """Interpolate [before, node, after] at `places`, which count nodes. Beyond the ends it is zero, or `closed` up.

    A nonzero `turn` is a period, in nodes: the values at all the places that many nodes apart are added.
    """
    count, offsets = lines.shape[1], np.arange(1 - REACH, REACH + 1)
    out = np.zeros((len(lines), len(places), lines.shape[2]))
    for target, first in enumerate(places):
        place = (first + REACH) % turn - REACH if turn else first
        while True:
            below = int(np.floor(place))
            for offset in offsets:
                weight, source = 1.0, (below + offset) % count if closed else below + offset
                if 0 <= source < count:
                    for other in offsets:
                        weight *= (place - below - other) / (offset - other) if other != offset else 1.0
                    for before in range(len(lines)):
                        for after in range(lines.shape[2]):
                            out[before, target, after] += weight * lines[before, source, after]
            place += turn
            if not turn or place > count + REACH:
                break
    return out

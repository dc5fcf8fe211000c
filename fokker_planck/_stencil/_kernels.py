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
                spread, carried = layout.scratch[0], layout.scratch[axis + 1]
                _differences(spread, carried, halo + first, layout.strides[axis], layout.spacing[axis], block)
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
def _differences(spread: Array, carried: Array, first: int, stride: int, spacing: float, out: Array) -> None:
    second, slope, centre = 1 / spacing**2, 1 / spacing, -2 * _SECOND.sum()
    for i in range(uint64(len(out))):
        here = uint64(first) + i
        curvature, flow = centre * spread[here], 0.0
        for k in range(REACH):
            step = uint64(k + 1) * uint64(stride)
            curvature += _SECOND[k] * (spread[here + step] + spread[here - step])
            flow += _FIRST[k] * (carried[here + step] - carried[here - step])
        out[i] += second * curvature - slope * flow


@kernel
def roughness(layout: Layout, states: Array, local: Array) -> Array:
    """The sums [state, axis] of the absolute 12th differences. `local` [state, node] gets their sum over the axes."""
    size, halo = states.shape[1], REACH * layout.strides[0]
    totals = np.zeros((len(states), len(layout.shape)))
    values, inside = layout.scratch[0], layout.inside
    for row in range(len(states)):
        target, state, out = values[halo : halo + size], states[row], local[row]
        for i in range(size):
            target[i], out[i] = state[i], 0.0
        for axis in range(len(layout.shape)):
            _wrap(layout.wraps[axis], values, halo)
            total, stride = 0.0, uint64(layout.strides[axis])
            for i in range(uint64(size)):
                here = uint64(halo) + i
                difference = _ROUGH[0] * values[here]
                for k in range(1, REACH + 1):
                    difference += _ROUGH[k] * (values[here + uint64(k) * stride] + values[here - uint64(k) * stride])
                amount = abs(difference) * inside[i]
                out[i] += amount
                total += amount
            totals[row, axis] = total
    return totals


@kernel
def profiles(layout: Layout, state: Array) -> tuple[Array, Array]:
    """For each law, the sums [law, axis, node] of |values| over the other axes, and the signed total [law]."""
    shape, strides, last = layout.shape, layout.strides, len(layout.shape) - 1
    sums, totals = np.zeros((len(state), len(shape), shape.max())), np.zeros(len(state))
    for law in range(len(state)):
        along_row = sums[law, last]
        for line in range(shape[:last].prod()):
            i, j = divmod(line, shape[1]) if last == 2 else (line, 0)
            row = state[law, i * strides[0] + j * strides[last - 1] :]
            size = signed = 0.0
            for k in range(shape[last]):
                along_row[k] += abs(row[k])
                size += abs(row[k])
                signed += row[k]
            totals[law] += signed
            if last > 0:
                sums[law, 0, i] += size
            if last > 1:
                sums[law, 1, j] += size
    return sums, totals

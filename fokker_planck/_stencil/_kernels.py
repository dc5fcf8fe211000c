"""Central differences of order 12 on a flat array whose rows are separated by ghost nodes.

A state is [law, node]: p, and for a pair the gap p - q. Unsigned indices let LLVM vectorise the loops.
"""

from math import comb
from typing import NamedTuple

import numpy as np
from numba import uint64
from numba.cpython.unsafe.tuple import tuple_setitem

import sde
from fokker_planck._axis import Array, Indices
from fokker_planck._stencil._lanes import add_stencil

REACH = 6
_MIDDLE = comb(2 * REACH, REACH)
_ROUGH = np.array([(-1) ** k * comb(2 * REACH, REACH + k) for k in range(REACH + 1)], dtype=float)
_FIRST = -_ROUGH[1:] / _MIDDLE / np.arange(1, REACH + 1)
_SECOND = 2 * _FIRST / np.arange(1, REACH + 1)
_EVEN, _ODD = (-2 * float(_SECOND.sum()), *_SECOND.tolist()), tuple((-_FIRST).tolist())
NOISE_SHARE = 1 / 8192  # the shortest wave has a 12th difference of 4096 times its height
BLOCK = 1024  # nodes worked on together, to stay in the first-level cache

kernel = sde.compiled(fastmath={"contract", "reassoc", "nsz", "arcp"}, error_model="numpy")


class Layout(NamedTuple):
    shape: Indices
    strides: Indices
    spacing: Array
    inside: Array  # 1 at the nodes and 0 at the ghosts
    wraps: Indices  # [axis, (ghost, node), copy], for periodic axes
    scratch: Array  # [1 + axis, node], with room for a stencil before and after
    halo: int  # the length of that room


class Coefficients(NamedTuple):
    """Those of p, and those of p minus those of q."""

    drift: Array  # [law, axis, node]
    diffusion: Array  # [law]
    damping: Array  # [axis]: of the 12th differences, as a multiple of the diffusion


@kernel
def apply_generator(layout: Layout, coefficients: Coefficients, unit: float, state: Array, out: Array) -> None:
    """out = d(state)/dt, where the gap is held as a multiple of `unit`."""
    size, dimension, halo = uint64(state.shape[1]), len(layout.shape), uint64(layout.halo)
    scratch, wraps, (drift, diffusion, damping), inverse = layout.scratch, layout.wraps, coefficients, 1 / unit
    for law in range(len(state)):
        own, from_p = (diffusion[0] - diffusion[1], diffusion[1] * inverse) if law else (diffusion[0], 0.0)
        for i in range(size):
            scratch[0, halo + i] = own * state[law, i] + from_p * state[0, i]
        for axis in range(dimension):
            if law:
                for i in range(size):
                    q = inverse * state[0, i] - state[1, i]
                    scratch[axis + 1, halo + i] = drift[0, axis, i] * state[1, i] + drift[1, axis, i] * q
            else:
                for i in range(size):
                    scratch[axis + 1, halo + i] = drift[0, axis, i] * state[0, i]
            for k in range(wraps.shape[2]):
                ghost, node = layout.halo + wraps[axis, 0, k], layout.halo + wraps[axis, 1, k]
                scratch[0, ghost], scratch[axis + 1, ghost] = scratch[0, node], scratch[axis + 1, node]
        result = out[law]
        for first in range(0, len(result), BLOCK):
            last = min(first + BLOCK, len(result))
            for i in range(uint64(first), uint64(last)):
                result[i] = 0.0
            for axis in range(dimension):
                even, odd = _weights(1 / layout.spacing[axis], damping[axis])
                add_stencil(result, (first, last), scratch, axis + 1, layout.halo, layout.strides[axis], even, odd)
            for i in range(uint64(first), uint64(last)):
                result[i] *= layout.inside[i]


@kernel
def _weights(slope: float, damping: float) -> tuple[tuple[float, ...], tuple[float, ...]]:
    even, odd = _EVEN, _ODD
    for k in range(REACH + 1):
        even = tuple_setitem(even, k, _EVEN[k] * slope**2 - damping * _ROUGH[k])
    for k in range(REACH):
        odd = tuple_setitem(odd, k, _ODD[k] * slope)
    return even, odd


@kernel
def roughness(layout: Layout, values: Array, local: Array) -> Array:
    """The sum of the absolute 12th differences along each axis. Node by node, they are added to `local`."""
    size, halo = len(values), layout.halo
    totals, padded, inside = np.zeros(len(layout.shape)), layout.scratch[0], layout.inside
    target = padded[halo : halo + size]
    for i in range(size):
        target[i] = values[i]
    for axis in range(len(layout.shape)):
        for k in range(layout.wraps.shape[2]):
            padded[halo + layout.wraps[axis, 0, k]] = padded[halo + layout.wraps[axis, 1, k]]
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

"""Telling a law from the error of its spline: a ripple that alternates in sign from node to node and fades outwards."""

import numpy as np
from numpy.typing import NDArray

import sde
from fokker_planck._axis import Array, Indices

_ALIAS = 6e5  # (2 pi - 1)^8, by which the eighth difference of a density exceeds the error of its spline
_NO_RIPPLE = 1000.0  # floors, above which a value counts whatever the signs of its neighbours


@sde.compiled(fastmath={"contract"})
def _eighth_differences(u: Array, stride: int) -> Array:
    """Lines of the flat array run into each other here, which is harmless since the values vanish at both ends."""
    out, s = np.zeros(len(u)), np.uint64(stride)
    s2, s3, s4 = s + s, s + s + s, s + s + s + s
    for i in range(s4, np.uint64(len(u)) - s4):
        far = u[i - s4] + u[i + s4] - 8 * (u[i - s3] + u[i + s3])
        out[i] = far + 28 * (u[i - s2] + u[i + s2]) - 56 * (u[i - s] + u[i + s]) + 70 * u[i]
    return out


@sde.compiled(fastmath={"contract", "reassoc"})
def _absolute_sum(u: Array) -> float:
    total = 0.0
    for i in range(len(u)):
        total += abs(u[i])
    return total


@sde.compiled()
def sizes_of(values: Array, least_gap: float) -> Array:
    """The sum of |values| for each channel. A gap under `least_gap` of the law is round-off, and counts as that."""
    sizes = np.zeros(len(values))
    for channel in range(len(values)):
        sizes[channel] = max(_absolute_sum(values[channel]), least_gap * sizes[0], 1e-300)
    return sizes


@sde.compiled()
def roughness(values: Array, shape: Indices, sizes: Array) -> Array:
    """For each axis, the relative error of splines through values[channel, node]."""
    worst = np.zeros(len(shape))
    for axis in range(len(shape)):
        for channel in range(len(values)):
            total = _absolute_sum(_eighth_differences(values[channel], np.prod(shape[axis + 1 :])))
            worst[axis] = max(worst[axis], total / (sizes[channel] * _ALIAS))
    return worst


@sde.compiled()
def ripple(densities: Array, shape: Indices, floor: float) -> Array:
    """The size of the ripple at each node of densities[step, node]; at least `floor` times the mean density."""
    noise = np.empty_like(densities)
    for row in range(len(densities)):
        u, out = densities[row], noise[row]
        least = floor * _absolute_sum(u) / len(u)
        for i in range(len(u)):
            out[i] = max(least, -1.5 * u[i])
        for axis in range(len(shape)):
            s = np.uint64(np.prod(shape[axis + 1 :]))
            change = _eighth_differences(u, np.int64(s))
            for i in range(s, np.uint64(len(u)) - s):
                # A steep but true tail has large differences too, all of one sign.
                before, here, after = change[i - s], change[i], change[i + s]
                size = max(min(abs(here), abs(before) + abs(after)), min(abs(before), abs(after))) / 200
                out[i] = max(out[i], size if min(here * before, here * after) < 0 else 0.0)
    return noise


@sde.compiled()
def occupied(values: Array, shape: Indices, floors: Array) -> NDArray[np.bool_]:
    """The nodes at which a channel is over its floor, ripple aside."""
    mask = np.zeros(values.shape[1], np.bool_)
    for channel in range(len(values)):
        u = values[channel]
        for i in range(len(u)):
            held, stride = abs(u[i]) > floors[channel], len(u)
            for count in shape:
                stride //= count
                held = held and u[max(i - stride, 0)] * u[i] > 0 and u[min(i + stride, len(u) - 1)] * u[i] > 0
            mask[i] |= held or abs(u[i]) > _NO_RIPPLE * floors[channel]
    return mask


@sde.compiled()
def reaches_edge(values: Array, shape: Indices, floors: Array) -> bool:
    """Whether a channel is well over its floor on a face of the lattice, ripple aside."""
    for axis, count in enumerate(shape):
        for channel in range(len(values)):
            u = values[channel].reshape(-1, count, np.prod(shape[axis + 1 :]))
            for edge, inward in ((0, 1), (count - 1, -1)):
                for i in range(len(u)):
                    for j in range(u.shape[2]):
                        value = u[i, edge, j]
                        smooth = value * u[i, edge + inward, j] > 0 and value * u[i, edge + 2 * inward, j] > 0
                        if abs(value) > floors[channel] * (3 if smooth else _NO_RIPPLE):
                            return True
    return False

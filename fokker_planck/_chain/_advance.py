"""The inner loop: steps of a chain on one lattice, for as long as that lattice suits the law."""

from typing import NamedTuple

import numpy as np

import sde
from fokker_planck._axis import Array, Indices
from fokker_planck._chain._ripple import reaches_edge, roughness, sizes_of
from fokker_planck._chain._splines import PAD, blur_taps, correlate_axis, gather, sharpen, spread

FINISHED, TOO_COARSE, TOO_SMALL = range(3)


class Transfer(NamedTuple):
    """Quadrature particles of a law, and where a step sends them on a lattice. The last index is the particle."""

    source_shape: Indices
    source_cells: Array  # [axis, ...] where the law is read; empty when its values are already one a particle
    weights: Array  # of the quadrature, over the volume of a cell of the target
    escaping: Array  # the share of each particle that runs away to infinity; empty for none
    shape: Indices
    spacing: Array
    cells: Array  # [axis, ...]
    drifts: Array  # [move, axis, ...] in cells
    mixing: Array  # [move, to channel, from channel, ... or 1]
    owner: Indices  # [move], the row of step sizes that applies


@sde.compiled(fastmath={"contract"})
def step(values: Array, transfer: Transfer, sizes: Array, noise: Array) -> tuple[Array, Array, Array]:
    """One step of values[channel, node], and each channel's absolute mass that missed the lattice or escaped."""
    channels, shape, weights = len(values), transfer.shape, transfer.weights
    if transfer.source_cells.size:
        values = gather(sharpen(values, transfer.source_shape, PAD), transfer.source_shape, transfer.source_cells)
    held = values * weights
    missed, escaped = np.zeros(channels), np.zeros(channels)
    for i, share in enumerate(transfer.escaping):
        for channel in range(channels):
            escaped[channel] += share * abs(held[channel, i])
            held[channel, i] *= 1 - share
    work, masses = np.zeros((channels, np.prod(shape + 2 * PAD))), np.empty_like(held)
    for move in range(len(transfer.mixing)):
        mixing = transfer.mixing[move]
        masses[:] = 0
        for to in range(channels):
            for channel in range(channels):
                if mixing.shape[2] > 1:
                    for i in range(len(weights)):
                        masses[to, i] += mixing[to, channel, i] * held[channel, i]
                elif mixing[to, channel, 0] != 0:
                    chance = mixing[to, channel, 0]
                    for i in range(len(weights)):
                        masses[to, i] += chance * held[channel, i]
        missed += spread(work, shape, transfer.cells, transfer.drifts[move], sizes[transfer.owner[move]], masses)
    if noise[0] == noise[-1]:
        return _blurred(work, shape, noise[0] / transfer.spacing), missed, escaped
    first, last = _blurred(work[:1], shape, noise[0] / transfer.spacing), work[1:]
    return np.vstack((first, _blurred(last, shape, noise[-1] / transfer.spacing))), missed, escaped


@sde.compiled()
def _blurred(work: Array, shape: Indices, noise: Array) -> Array:
    current = shape + 2 * PAD
    for axis in range(len(shape)):
        work = correlate_axis(work, current, axis, blur_taps(noise[axis]), -PAD)
        current[axis] = shape[axis]
    return work


@sde.compiled()
def advance(
    values: Array,
    transfer: Transfer,
    sizes: Array,
    noise: Array,
    wanted: Array,
    limits: Array,
    floor: float,
    least_gap: float,
) -> tuple[Array, Array, Array, Array, int]:
    """Take the steps in sizes[step, owner] and noise[step, channel], stopping before one that the lattice cannot hold.

    That is one whose roughness exceeds `limits`, or which puts over `floor` times the mean value on the edge.
    Returns the last values, those after each wanted step, the mass escaping at each step taken, the last roughness
    seen, and why it stopped.
    """
    nodes = np.prod(transfer.shape)
    kept, escaped = np.empty((int(wanted.sum()), len(values), nodes)), np.zeros((len(sizes), len(values)))
    rough, count = np.zeros(len(limits)), 0
    for k in range(len(sizes)):
        after, missed, escaped[k] = step(values, transfer, sizes[k], noise[k])
        totals = sizes_of(after, least_gap)
        floors = totals * (floor / nodes)
        if np.any(missed > floor * totals) or reaches_edge(after, transfer.shape, floors):
            return values, kept[:count], escaped[:k], rough, TOO_SMALL
        rough = roughness(after, transfer.shape, totals)
        if np.any(rough > limits):
            return values, kept[:count], escaped[:k], rough, TOO_COARSE
        if wanted[k]:
            kept[count], count = after, count + 1
        # Nodes that hold nothing to speak of are skipped by the next step.
        for i in range(nodes):
            if abs(after[0, i]) < 1e-3 * floors[0] and abs(after[-1, i]) < 1e-3 * floors[-1]:
                after[0, i] = after[-1, i] = 0.0
        values = after
    return values, kept[:count], escaped, rough, FINISHED

"""Splines of degree 7 on a lattice: spreading particles onto it, reading it between nodes, and filtering it.

Positions are in cells. Spreading is the adjoint of interpolation, so it keeps the first eight moments of a particle,
and a wave of k radians a cell suffers a relative error of (k / (2 pi - k))^8.
"""

from math import comb, factorial

import numpy as np
from numpy.typing import NDArray

import sde

from ._vectors import WIDTH, add_scaled, evaluate_polynomials

Array = NDArray[np.float64]

PAD = 8  # cells around a lattice that catch the spill; cutting it off before filtering would be unstable
BEFORE = 3  # nodes of a stencil that lie before the cell of its particle


def _piece(node: int, power: int) -> float:
    """The coefficient of x^power in the weight that a particle x into its cell gives to that node of its stencil."""
    total = sum((-1) ** j * comb(8, j) * (7 - node - j) ** (7 - power) for j in range(8 - node))
    return float(comb(7, power) * total / factorial(7))


PIECES = np.array([[_piece(node, power) for node in range(WIDTH)] for power in range(WIDTH)])


def _inverse_of_sampling(reach: int = 60) -> Array:
    """The taps that turn values at the nodes into spline coefficients: one two-sided exponential a pole."""
    taps = np.ones(1)
    for pole in np.roots(PIECES[0, :-1]).real:
        if abs(pole) < 1:
            taps = np.convolve(taps, pole ** np.abs(np.arange(-reach, reach + 1)))
    taps = taps[2 * reach : -2 * reach]
    return taps / taps.sum()


SHARPEN = _inverse_of_sampling()
SLOPE = np.convolve(SHARPEN, PIECES[1, :-1][::-1])[::-1].copy()
_SHARPEN_TWICE = np.convolve(SHARPEN, SHARPEN)[56:-56]
_HERMITE_NODES, _HERMITE_WEIGHTS = np.polynomial.hermite_e.hermegauss(20)


@sde.compiled(fastmath={"contract"})
def spread(work: Array, shape: NDArray[np.int64], cells: Array, drift: Array, step: float, masses: Array) -> Array:
    """Add masses[channel, particle] at cells - step * drift (both [axis, particle]) to the padded work[channel, node].

    Returns, for each channel, the absolute mass that fell outside.
    """
    dimension, channels, size = len(shape), len(work), work.shape[1]
    weights = np.empty(3 * WIDTH)
    row = shape[-1] + 2 * PAD
    plane = row * (shape[-2] + 2 * PAD) if dimension == 3 else 0
    outside = np.zeros(channels)
    for i in range(cells.shape[1]):
        if masses[0, i] == 0 and masses[channels - 1, i] == 0:
            continue
        corner = 0
        for axis in range(dimension):
            # The whole cells are set aside first, so that a tiny move keeps its digits.
            whole = np.floor(cells[axis, i])
            moved = (cells[axis, i] - whole) - step * drift[axis, i]
            crossed = np.floor(moved)
            first = whole + crossed + (PAD - BEFORE)
            if not 0 <= first <= shape[axis] + 2 * PAD - WIDTH:
                corner = -1
                break
            corner = corner * (shape[axis] + 2 * PAD) + int(first)
            evaluate_polynomials(weights, WIDTH * axis, PIECES, moved - crossed)
        for channel in range(channels):
            mass, at = masses[channel, i], channel * size + corner
            if corner < 0:
                outside[channel] += abs(mass)
            elif mass == 0:
                continue
            elif dimension == 1:
                add_scaled(work, at, weights, 0, mass)
            elif dimension == 2:
                for a in range(WIDTH):
                    add_scaled(work, at + a * row, weights, WIDTH, mass * weights[a])
            else:
                for a in range(WIDTH):
                    for b in range(WIDTH):
                        share = mass * weights[a] * weights[WIDTH + b]
                        add_scaled(work, at + a * plane + b * row, weights, 2 * WIDTH, share)
    return outside


@sde.compiled(fastmath={"contract", "reassoc"})
def gather(coefficients: Array, shape: NDArray[np.int64], cells: Array) -> Array:
    """The splines with the padded coefficients[channel, node] at cells[axis, point]; zero beyond the padding."""
    dimension, size = len(shape), coefficients.shape[1]
    weights, line = np.empty(3 * WIDTH), np.empty(WIDTH)
    row = shape[-1] + 2 * PAD
    plane = row * (shape[-2] + 2 * PAD) if dimension == 3 else 0
    values = np.zeros((len(coefficients), cells.shape[1]))
    for i in range(cells.shape[1]):
        corner = 0
        weights[: 2 * WIDTH] = 1.0
        for axis in range(dimension):
            whole = np.floor(cells[axis, i])
            first = whole + (PAD - BEFORE)
            if not 0 <= first <= shape[axis] + 2 * PAD - WIDTH:
                corner = -1
                break
            corner = corner * (shape[axis] + 2 * PAD) + int(first)
            evaluate_polynomials(weights, WIDTH * (axis + 3 - dimension), PIECES, cells[axis, i] - whole)
        for channel in range(len(coefficients) if corner >= 0 else 0):
            for c in range(WIDTH):
                line[c] = 0.0
            for a in range(WIDTH if dimension == 3 else 1):
                for b in range(WIDTH if dimension >= 2 else 1):
                    at = channel * size + corner + a * plane + b * row
                    add_scaled(line, 0, coefficients, at, weights[a] * weights[WIDTH + b])
            total = 0.0
            for c in range(WIDTH):
                total += line[c] * weights[2 * WIDTH + c]
            values[channel, i] = total
    return values


@sde.compiled(fastmath={"contract", "reassoc"})
def correlate(values: Array, taps: Array, grow: int) -> Array:
    """Slide the centred taps along the middle axis of values[outer, node, inner], which gains `grow` nodes a side."""
    outer, count, inner = values.shape
    reach = len(taps) // 2
    out = np.zeros((outer, count + 2 * grow, inner))
    source, target = values.reshape(-1), out.reshape(-1)
    for o in range(outer):
        for i in range(count + 2 * grow):
            low, high = max(0, i - grow - reach), min(count, i - grow + reach + 1)
            # Unsigned indices spare the test for a negative one, which would keep the loops scalar.
            tap, length = np.uint64(low - i + grow + reach), np.uint64(max(high - low, 0))
            read, write = np.uint64((o * count + low) * inner), np.uint64((o * (count + 2 * grow) + i) * inner)
            if inner == 1:
                total = 0.0
                for j in range(length):
                    total += taps[tap + j] * source[read + j]
                target[write] = total
            else:
                for j in range(length):
                    weight, start = taps[tap + j], read + j * np.uint64(inner)
                    for c in range(np.uint64(inner)):
                        target[write + c] += weight * source[start + c]
    return out


@sde.compiled()
def correlate_axis(values: Array, shape: NDArray[np.int64], axis: int, taps: Array, grow: int) -> Array:
    """`correlate` along one axis of values[row, node], whose nodes have the given shape."""
    blocks = values.reshape(-1, shape[axis], np.prod(shape[axis + 1 :]))
    return correlate(blocks, taps, grow).reshape(len(values), -1)


@sde.compiled()
def sharpen(values: Array, shape: NDArray[np.int64], grow: int) -> Array:
    """Node values to padded spline coefficients (grow = PAD), or spread masses to node masses (grow = -PAD)."""
    current = shape + PAD - grow
    for axis in range(len(shape)):
        values = correlate_axis(values, current, axis, SHARPEN, grow)
        current[axis] += 2 * grow
    return values


@sde.compiled()
def blur_taps(noise: float) -> Array:
    """The taps that turn spread masses into node masses and add Gaussian noise of that many cells."""
    reach = int(9 * noise) + WIDTH
    if noise >= 1.4:
        kernel, inverse = np.exp(-0.5 * (np.arange(-reach, reach + 1) / noise) ** 2), SHARPEN
    else:
        # The lattice cannot sample so narrow a Gaussian, so it too is spread, as quadrature particles.
        kernel, inverse, weights = np.zeros(2 * reach + 1), _SHARPEN_TWICE, np.empty(WIDTH)
        for j in range(len(_HERMITE_NODES)):
            whole = np.floor(noise * _HERMITE_NODES[j])
            evaluate_polynomials(weights, 0, PIECES, noise * _HERMITE_NODES[j] - whole)
            add_scaled(kernel, reach + int(whole) - BEFORE, weights, 0, _HERMITE_WEIGHTS[j])
    taps = correlate(kernel.reshape(1, -1, 1), inverse, max(len(inverse) // 2 - WIDTH, 0)).reshape(-1)
    return taps / taps.sum()

"""Time steps for a generator that does not depend on time: exp(t L) applied in a Krylov space.

Each vector is made orthogonal to the four before it only, which is nearly as good as to all of them. The residual
is known exactly all the same, and a step lasts for as long as its integral stays within the tolerance.
"""

from collections.abc import Callable

import numpy as np

from fokker_planck._axis import Array
from fokker_planck._stencil._frame import Frame
from fokker_planck._stencil._kernels import BLOCK, Coefficients, Layout, apply_generator, kernel
from fokker_planck._stencil._lanes import aligned

DEPTH = 4
MOST_VECTORS = {1: 40, 2: 40, 3: 30}
MOST_SUBSTEPS = 2000
LEAST_TOLERANCE = 2e-15


class KrylovSteps:
    def __init__(self, frame: Frame, rate: float) -> None:
        """`rate` is the error allowed in a unit of time."""
        self.frame, self.rate = frame, rate
        self.coefficients = frame.coefficients(0.0)
        vectors, (laws, size) = MOST_VECTORS[frame.dimension] + 1, frame.state_shape
        self.basis = aligned(np.empty, vectors * laws, size).reshape(vectors, laws, size)
        self.evaluations, self.full_reach = 0, 0.0

    def step(self, t: float, state: Array, until: float) -> tuple[float, Callable[[Array], Array]]:
        """How far one step gets from `t`, and the states [time, law, node] at any times within it."""
        span, most = until - t, len(self.basis) - 1
        self.evaluations = most
        if span < self.full_reach:
            self.evaluations = min(self.evaluations, 5 + int(most * (span / self.full_reach) ** 0.7))
        basis = self.basis[: self.evaluations + 1]
        band, lengths, units = _expand(self.frame.layout, self.coefficients, state, basis, span)
        substep, marks, reach = _follow(band, lengths, self.rate, span)
        self.full_reach = reach * (most / self.evaluations) ** (1 / 0.7)
        end = until if reach >= span else t + reach
        return end, lambda times: _states(basis, band, units, substep, marks, times - t)


@kernel
def _expand(
    layout: Layout, coefficients: Coefficients, state: Array, basis: Array, span: float
) -> tuple[Array, Array, Array]:
    """Fill `basis`, so that L basis[j] is the sum of band[k, j] basis[j + 1 - k]. Each law has a unit of its own."""
    laws, count = len(state), len(basis) - 1
    apply_generator(layout, coefficients, 1.0, state, basis[1])
    units = np.array([_length(state[law]) for law in range(laws)])
    if laws == 2:  # a gap that starts from zero is measured against what it is about to become
        brief = min(span, layout.spacing.min() ** 2 / coefficients.diffusion[0])
        units[1] = max(units[1], brief * _length(basis[1, 1]), 1e-140)
    for law in range(laws):
        for i in range(state.shape[1]):
            basis[0, law, i] = state[law, i] / units[law]
            basis[1, law, i] /= units[law]
    flat = basis.reshape(count + 1, -1)
    band, lengths = np.zeros((DEPTH + 1, count)), np.ones(count + 1)
    lengths[0] = _length(flat[0])
    for j in range(count):
        if j:
            apply_generator(layout, coefficients, units[-1] / units[0], basis[j], basis[j + 1])
        new, a, b, c, d = flat[j + 1], flat[j], flat[max(j - 1, 0)], flat[max(j - 2, 0)], flat[max(j - 3, 0)]
        whole = on_a = on_b = on_c = on_d = 0.0
        for i in range(len(new)):
            whole += new[i] * new[i]
            on_a += new[i] * a[i]
            on_b += new[i] * b[i]
            on_c += new[i] * c[i]
            on_d += new[i] * d[i]
        # Scaling by the length before the projection saves a pass; `lengths` holds what is left.
        band[0, j] = max(np.sqrt(whole), 1e-140)
        for k, product in enumerate((on_a, on_b, on_c, on_d)):
            band[k + 1, j] = product / lengths[j - k] ** 2 if k <= j else 0.0
        on_a, on_b, on_c, on_d, shrink, left = band[1, j], band[2, j], band[3, j], band[4, j], 1 / band[0, j], 0.0
        for i in range(len(new)):
            value = shrink * (new[i] - on_a * a[i] - on_b * b[i] - on_c * c[i] - on_d * d[i])
            new[i] = value
            left += value * value
        lengths[j + 1] = np.sqrt(left)
        if lengths[j + 1] * band[0, j] * span < 1e-17:
            return band[:, : j + 1].copy(), lengths[: j + 2], units
    return band, lengths, units


@kernel
def _follow(band: Array, lengths: Array, rate: float, span: float) -> tuple[float, Array, float]:
    """Step the small system for as long as the error per unit time is at most `rate`: the step, the states, the end."""
    count, norm = band.shape[1], 0.0
    for j in range(count):
        column = 0.0
        for k in range(min(j + 2, DEPTH + 1)):
            column += abs(band[k, j]) * lengths[j + 1 - k] / lengths[j]
        norm = max(norm, column)
    substep = span / np.ceil(max(span * norm / 2, 1.0))
    while True:
        steps, propagator = (
            int(min(np.round(span / substep), MOST_SUBSTEPS)),
            _taylor(band, np.eye(count), np.full(count, substep), substep),
        )
        marks = np.empty((steps + 1, count))
        marks[0] = 0.0
        marks[0, 0], error, residual, taken = 1.0, 0.0, 0.0, 0
        while taken < steps:
            size = 0.0  # if it is large, the sum over the basis cancels
            for i in range(count):
                value = 0.0
                for j in range(count):
                    value += propagator[i, j] * marks[taken, j]
                marks[taken + 1, i] = value
                size += abs(value) * lengths[i]
            previous, residual = residual, abs(marks[taken + 1, -1]) * band[0, -1] * lengths[-1]
            error += substep * max(previous, residual)
            if not error + 1e-17 * size <= max(rate * substep * (taken + 1), LEAST_TOLERANCE):
                break
            taken += 1
        if taken or not substep > 1e-200:
            return substep, marks[: taken + 1], span if taken >= span / substep - 0.5 else taken * substep
        substep /= 4


@kernel
def _taylor(band: Array, starts: Array, times: Array, substep: float) -> Array:
    """Each column of `starts` advanced by its own time. `substep` times the norm of the small system is at most 2."""
    count, columns = starts.shape
    total, term, following = (
        starts.copy(),
        np.zeros((count + DEPTH + 1, columns)),
        np.zeros((count + DEPTH + 1, columns)),
    )
    term[1 : count + 1] = starts
    size, reach = 1.0, 2 * np.abs(times).max() / substep  # against the first order, which is all of a new gap
    for order in range(1, 24):
        for i in range(count):
            last = count - 1
            under, own, a = band[0, max(i - 1, 0)], band[1, i], band[2, min(i + 1, last)]
            b, c = band[3, min(i + 2, last)], band[4, min(i + 3, last)]
            for k in range(columns):
                slope = (
                    under * term[i, k]
                    + own * term[i + 1, k]
                    + a * term[i + 2, k]
                    + b * term[i + 3, k]
                    + c * term[i + 4, k]
                )
                following[i + 1, k] = value = slope * times[k] * (1 / order)
                total[i, k] += value
        term, following, size = following, term, size * reach / (order + 1)
        if size < 1e-16:
            break
    return total


@kernel
def _states(basis: Array, band: Array, units: Array, substep: float, marks: Array, elapsed: Array) -> Array:
    nearest = np.minimum((elapsed / substep + 0.5).astype(np.int64), len(marks) - 1)
    weights = _taylor(band, np.ascontiguousarray(marks[nearest].T), elapsed - nearest * substep, substep)
    states = np.zeros((len(elapsed), basis.shape[1], basis.shape[2]))
    for law in range(basis.shape[1]):
        for first in range(0, basis.shape[2], BLOCK):
            for k in range(len(elapsed)):
                out = states[k, law, first : first + BLOCK]
                for j in range(len(weights)):
                    vector, weight = basis[j, law, first : first + BLOCK], weights[j, k] * units[law]
                    for i in range(len(out)):
                        out[i] += weight * vector[i]
    return states


@kernel
def _length(vector: Array) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += vector[i] * vector[i]
    return np.sqrt(total)

"""Time steps for a generator that does not depend on time: exp(t L) applied in a Krylov space.

Each vector is made orthogonal to the two before it only, so the projected generator is tridiagonal. The residual
is known exactly all the same, and a step lasts for as long as its integral stays within the tolerance.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fokker_planck._axis import Array
from fokker_planck._stencil._frame import Frame
from fokker_planck._stencil._kernels import BLOCK, Coefficients, Layout, apply_generator, kernel

MOST_SUBSTEPS = 1500
LEAST_TOLERANCE = 2e-15


class KrylovSteps:
    def __init__(self, frame: Frame, tolerance: float, horizon: float) -> None:
        self.frame, self.tolerance, self.horizon = frame, tolerance, horizon
        self.coefficients = frame.coefficients(0.0)
        self.evaluations = 24 if frame.dimension == 3 else 32
        self.basis = np.empty((self.evaluations + 1, *frame.state_shape))

    def step(self, t: float, state: Array) -> tuple[float, Callable[[Array], Array]]:
        """How far one step gets from `t`, and the states [time, law, node] at any times within it."""
        rate, span = self.tolerance / self.horizon, self.horizon - t
        diagonals, units, substep, marks, reach = _expand(
            self.frame.layout, self.coefficients, state, self.basis, rate, span
        )
        end = self.horizon if reach >= span else t + reach
        return end, lambda times: _states(self.basis, diagonals, units, substep, marks, times - t)


@kernel
def _expand(
    layout: Layout, coefficients: Coefficients, state: Array, basis: Array, rate: float, span: float
) -> tuple[Array, Array, float, Array, float]:
    """Fill `basis`; then follow the small system for as long as the error per unit time is at most `rate`."""
    laws, most = len(state), len(basis) - 1
    apply_generator(layout, coefficients, 1.0, state, basis[1])
    units = np.array([np.sqrt(_dot(state[law], state[law])) for law in range(laws)])
    if laws == 2:  # a gap that starts from zero is measured against what it is about to become
        brief = min(span, layout.spacing.min() ** 2 / coefficients.diffusion[0])
        units[1] = max(units[1], brief * np.sqrt(_dot(basis[1, 1], basis[1, 1])), 1e-140)
    for law in range(laws):
        _update(basis[0, law], 0.0, state[law], 1 / units[law], state[law], 0.0)
        _update(basis[1, law], 1 / units[law], state[law], 0.0, state[law], 0.0)
    flat = basis.reshape(most + 1, -1)
    # The vectors are left unnormalised, to save a pass; `lengths` makes up for it.
    diagonals, lengths = np.zeros((3, most)), np.ones(most + 1)
    lengths[0] = np.sqrt(_dot(flat[0], flat[0]))
    for j in range(most):
        if j:
            apply_generator(layout, coefficients, units[-1] / units[0], basis[j], basis[j + 1])
        before = max(j - 1, 0)
        on_this, on_last = _dots(flat[j + 1], flat[j], flat[before])
        on_this, on_last = on_this / lengths[j] ** 2, on_last / lengths[before] ** 2 if j else 0.0
        shrink = 1 / max(abs(on_this) + np.sqrt(abs(on_last * diagonals[2, before])), 1e-3 / span)
        lengths[j + 1] = np.sqrt(
            _update(flat[j + 1], shrink, flat[j], -shrink * on_this, flat[before], -shrink * on_last)
        )
        diagonals[0, j], diagonals[1, j], diagonals[2, j] = on_last, on_this, 1 / shrink
        # The first term of the series for the residual tells when a short span needs no more vectors.
        leading = lengths[j + 1] * np.prod(diagonals[2, : j + 1] * span / np.arange(1, j + 2))
        if leading <= 0.1 * rate * span or lengths[j + 1] < 1e-140:
            most = j + 1
            break
    diagonals = diagonals[:, :most].copy()
    substep, marks, reach = _follow(diagonals, lengths[: most + 1], rate, span)
    return diagonals, units, substep, marks, reach


@kernel
def _follow(diagonals: Array, lengths: Array, rate: float, span: float) -> tuple[float, Array, float]:
    count = diagonals.shape[1]
    ratios = lengths[1:] / lengths[:-1]
    norm = (
        np.max(np.abs(diagonals[1]) + diagonals[2] * ratios) + np.max(np.abs(diagonals[0, 1:]) / ratios[:-1])
        if count > 1
        else abs(diagonals[1, 0])
    )
    substep = span / np.ceil(max(span * norm / 2, 1.0))
    while True:
        steps = int(min(np.round(span / substep), MOST_SUBSTEPS))
        marks = np.zeros((steps + 1, count))
        marks[0, 0], error, residual, taken = 1.0, 0.0, 0.0, 0
        while taken < steps:
            _taylor(diagonals, marks[taken], substep, marks[taken + 1])
            previous, residual = residual, abs(marks[taken + 1, -1]) * diagonals[2, -1] * lengths[-1]
            error += substep * max(previous, residual)
            size = np.sum(np.abs(marks[taken + 1]) * lengths[:-1])  # if it is large, the sum cancels
            if not error + 1e-17 * size <= max(rate * substep * (taken + 1), LEAST_TOLERANCE):
                break
            taken += 1
        if taken or not substep > 1e-200:
            return substep, marks[: taken + 1], span if taken >= span / substep - 0.5 else taken * substep
        substep /= 4


@kernel
def _taylor(diagonals: Array, start: Array, time: float, out: Array) -> None:
    count = len(start)
    term, following = np.zeros(count + 2), np.zeros(count + 2)
    for j in range(count):
        term[j + 1] = out[j] = start[j]
    for order in range(1, 24):
        factor = time / order
        following[1] = 0.0
        for j in range(count - 1):
            following[j + 2] = diagonals[2, j] * term[j + 1]
        for j in range(count - 1):
            following[j + 1] += diagonals[0, j + 1] * term[j + 2]
        for j in range(count):
            term[j + 1] = factor * (following[j + 1] + diagonals[1, j] * term[j + 1])
            out[j] += term[j + 1]


@kernel
def _states(basis: Array, diagonals: Array, units: Array, substep: float, marks: Array, elapsed: Array) -> Array:
    weights = np.empty((len(elapsed), marks.shape[1]))
    for k, time in enumerate(elapsed):
        mark = min(int(time / substep), len(marks) - 1)
        _taylor(diagonals, marks[mark], time - mark * substep, weights[k])
    states = np.zeros((len(elapsed), basis.shape[1], basis.shape[2]))
    for law in range(basis.shape[1]):
        for first in range(0, basis.shape[2], BLOCK):
            for k in range(len(elapsed)):
                out = states[k, law, first : first + BLOCK]
                for j in range(marks.shape[1]):
                    vector, weight = basis[j, law, first : first + BLOCK], weights[k, j] * units[law]
                    for i in range(len(out)):
                        out[i] += weight * vector[i]
    return states


@kernel
def _dot(a: Array, b: Array) -> float:
    return _dots(a, b, b)[0]


@kernel
def _dots(a: Array, b: Array, c: Array) -> tuple[float, float]:
    with_b = with_c = 0.0
    for i in range(len(a)):
        with_b += a[i] * b[i]
        with_c += a[i] * c[i]
    return with_b, with_c


@kernel
def _update(out: Array, own: float, a: Array, of_a: float, b: Array, of_b: float) -> float:
    """out = own out + of_a a + of_b b; returns its squared length."""
    total = 0.0
    for i in range(len(out)):
        value = (own * out[i] if own else 0.0) + of_a * a[i] + of_b * b[i]
        out[i] = value
        total += value * value
    return total

"""Implicit Euler steps of a jump process on a lattice, one axis after another.

Each solve is an elimination without a subtraction (that of Grassmann, Taksar and Heyman). Masses then stay positive
and keep their relative accuracy in the far tails and for steps of any length. The gap p - q is carried through the
same elimination, by the differences of its coefficients.

Masses are [law, flat node], where the laws are p alone, or p, q and the gap. Jump rates are [axis, up or down, law,
flat node], with the rates of p minus those of q in the place of the gap.
"""

import numba
import numpy as np

import sde
from fokker_planck._axis import Array, Indices

TRICKLE = 1e-300  # added at every node, since subnormal numbers are slow
RUNG = 1e-100  # deep masses are a mantissa between this and 1, times this to a whole power
EMPTY = 1e15  # the power for a mass of zero

kernel = sde.compiled(fastmath={"contract"}, error_model="numpy")


@kernel
def advance(
    masses: Array, deep: Array, rates: Array, shape: Indices, steps: Array, counts: Indices, out: Array, deep_out: Array
) -> None:
    """Take `counts[k]` steps of length `steps[k]`, for each k in turn, and leave the masses after them in `out[k]`.

    `deep` is [law, mantissa or power, node] for p and q, or empty if they are known not to underflow.
    """
    factors = np.empty((len(shape), 3, len(masses), masses.shape[1]))
    factored = 0.0
    for k in range(len(steps)):
        if abs(steps[k] - factored) > 1e-13 * steps[k]:
            factored = steps[k]
            for axis in range(len(shape)):
                _factor(rates[axis], steps[k], shape[axis], shape[axis + 1 :].prod(), factors[axis])
        for _ in range(counts[k]):
            for axis in range(len(shape)):
                stride = shape[axis + 1 :].prod()
                if len(masses) == 1:
                    _sweep(masses[0], factors[axis], stride)
                elif stride == 1:
                    _sweep_pair_in_line(masses, factors[axis])
                else:
                    _sweep_pair(masses, factors[axis], stride)
                for law in range(len(deep)):
                    _sweep_deep(deep[law, 0], deep[law, 1], factors[axis, :, law], stride)
        _copy(masses.reshape(-1), out[k].reshape(-1))
        _copy(deep.reshape(-1), deep_out[k].reshape(-1))


@kernel
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _factor(rates: Array, step: float, count: int, stride: int, factors: Array) -> None:
    """factors[0] passes mass on to the next node, [1] is one over the pivot, and [2] takes mass back from the next."""
    laws, size = rates.shape[1:]
    up, down = rates[0], rates[1]
    for block in range(0, size, count * stride):
        for first in range(block, block + stride):
            excess_p, excess_q, excess_gap = 1.0, 1.0, 0.0
            for i in range(first, first + count * stride, stride):
                after = (
                    min(i + stride, size - 1) if i < first + (count - 1) * stride else first
                )  # no jump down from `first`
                inverse = 1 / (excess_p + step * up[0, i])
                factors[0, 0, i], factors[1, 0, i] = step * up[0, i] * inverse, inverse
                factors[2, 0, i] = step * down[0, after] * inverse
                if laws > 1:
                    other = 1 / (excess_q + step * up[1, i])
                    onward, back = step * up[1, i] * other, step * down[1, after] * other
                    change = excess_gap + step * up[2, i]
                    factors[0, 1, i], factors[1, 1, i], factors[2, 1, i] = onward, other, back
                    factors[0, 2, i] = (step * up[2, i] * excess_q * other - onward * excess_gap) * inverse
                    factors[1, 2, i] = -change * inverse * other
                    factors[2, 2, i] = (step * down[2, after] - back * change) * inverse
                    excess_gap = step * down[2, after] * excess_p * inverse - step * down[1, after] * factors[0, 2, i]
                    excess_q = 1 + back * excess_q
                excess_p = 1 + factors[2, 0, i] * excess_p


@kernel
def _sweep(p: Array, factors: Array, stride: int) -> None:
    onward, inverse, back = factors[0, 0], factors[1, 0], factors[2, 0]
    size, gap = numba.uint64(len(p)), numba.uint64(stride)
    if stride == 1:
        carried = 0.0
        for i in range(size):
            p[i] = carried = onward[i - gap] * carried + (p[i] + TRICKLE) if i else p[i]
        for j in range(size):
            i = size - gap - j
            p[i] = carried = back[i] * carried + inverse[i] * p[i]
        return
    for i in range(gap, size):
        p[i] += onward[i - gap] * p[i - gap] + TRICKLE
    for j in range(size):
        i = size - numba.uint64(1) - j
        p[i] = inverse[i] * p[i] + (back[i] * p[i + gap] if j >= gap else 0.0)


@kernel
def _sweep_pair_in_line(masses: Array, factors: Array) -> None:
    """Along the last axis. The factors vanish at the end of a line, so all the lines make one recurrence."""
    onward, inverse, back = factors[0], factors[1], factors[2]
    size = numba.uint64(masses.shape[1])
    p, q, gap = masses[0, 0], masses[1, 0], masses[2, 0]
    for last in range(size - numba.uint64(1)):
        i = last + numba.uint64(1)
        masses[2, i] = gap = onward[0, last] * gap + (onward[2, last] * q + (masses[2, i] + TRICKLE))
        masses[1, i] = q = onward[1, last] * q + (masses[1, i] + TRICKLE)
        masses[0, i] = p = onward[0, last] * p + (masses[0, i] + TRICKLE)
    for j in range(size):
        i = size - numba.uint64(1) - j
        own = inverse[0, i] * masses[2, i] + inverse[2, i] * masses[1, i]
        masses[2, i] = gap = back[0, i] * gap + (back[2, i] * q + own)
        masses[1, i] = q = back[1, i] * q + inverse[1, i] * masses[1, i]
        masses[0, i] = p = back[0, i] * p + inverse[0, i] * masses[0, i]


@kernel
def _sweep_pair(masses: Array, factors: Array, stride: int) -> None:
    """Along another axis, a whole slab of nodes at a time."""
    size = masses.shape[1]
    for first in range(stride, size, stride):
        here, before = slice(first, first + stride), slice(first - stride, first)
        _add(masses[2, here], factors[0, 2, before], masses[1, before])
        for law, source in ((0, 0), (1, 1), (2, 0)):
            _add(masses[law, here], factors[0, source, before], masses[law, before])
    p, q, gap = masses[0], masses[1], masses[2]
    of_p, of_q, of_gap = factors[1, 0], factors[1, 1], factors[1, 2]
    for i in range(size):
        p[i], q[i], gap[i] = of_p[i] * p[i], of_q[i] * q[i], of_p[i] * gap[i] + of_gap[i] * q[i]
    for first in range(size - 2 * stride, -1, -stride):
        here, after = slice(first, first + stride), slice(first + stride, first + 2 * stride)
        _add(masses[2, here], factors[2, 2, here], masses[1, after])
        for law, source in ((0, 0), (1, 1), (2, 0)):
            _add(masses[law, here], factors[2, source, here], masses[law, after])


@sde.compiled(fastmath={"contract"}, inline="always")
def _add(target: Array, factors: Array, source: Array) -> None:
    for i in range(len(target)):
        target[i] += factors[i] * source[i] + TRICKLE


@kernel
def _sweep_deep(mantissas: Array, powers: Array, factors: Array, stride: int) -> None:
    size, gap = numba.uint64(len(mantissas)), numba.uint64(stride)
    for i in range(gap, size):
        mantissas[i], powers[i] = _sum(
            mantissas[i], powers[i], factors[0, i - gap] * mantissas[i - gap], powers[i - gap]
        )
    for j in range(size):
        i = size - numba.uint64(1) - j
        after = i + gap if j >= gap else i
        mantissas[i], powers[i] = _sum(
            factors[1, i] * mantissas[i], powers[i], factors[2, i] * mantissas[after], powers[after]
        )


@sde.compiled(inline="always")
def _sum(first: float, first_power: float, second: float, second_power: float) -> tuple[float, float]:
    total, power = first + second, first_power
    if first_power != second_power and second != 0:
        if first_power > second_power:
            first, second, power = second, first, second_power
        total = first + (second * RUNG if abs(first_power - second_power) == 1 else 0.0)
    if total < RUNG:
        return total / RUNG, power + 1
    if total > 1:
        return total * RUNG, power - 1
    return total, power

"""Elementary functions without branches or library calls, so that loops over them vectorise.

Each reduces its argument to a short interval and sums a Taylor series there. They are good to a few units in the
last place over the whole range, and pass infinities and NaN on. Every `if` below compiles to a select.
"""

import math

import numpy as np

from ._intrinsics import bits_of, float_of, fma, inlined, polynomial

LARGEST_ANGLE = 1e9  # Beyond this, three parts of pi/2 are not enough to reduce an angle.

_ROUNDER = 1.5 * 2.0**52  # Adding it rounds to an integer, which lands in the low bits.
_LN2, _LN2_REST = math.log(2), 2.3190468138462996e-17
_HALF_PI = (math.pi / 2, 6.123233995736766e-17, -1.4973849048591698e-33)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))

_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, 1, -1))
_ATANH_SERIES = tuple(2 / k for k in range(19, 1, -2))
_SIN_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(7, 0, -1))
_COS_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in range(8, 0, -1))


@inlined
def _clamp(x: float, low: float, high: float) -> float:
    x = low if x < low else x  # Written so that NaN stays NaN.
    return high if x > high else x


@inlined
def _power_of_two(exponent: int) -> float:
    return float_of((exponent + 1023) << 52)


@inlined
def _split_exp(x: float) -> tuple[int, float]:
    """k and e with exp(x) = 2^k (1 + e)."""
    rounded = fma(x, 1 / _LN2, _ROUNDER)
    k = rounded - _ROUNDER
    r = fma(k, -_LN2_REST, fma(k, -_LN2, x))
    return bits_of(rounded) - bits_of(_ROUNDER), fma(r * r, polynomial(_EXP_SERIES, r), r)


@inlined
def exp(x: float) -> float:
    k, excess = _split_exp(_clamp(x, -750.0, 710.0))
    half = k >> 1  # Two factors reach the subnormals and infinity.
    return (1 + excess) * _power_of_two(half) * _power_of_two(k - half)


@inlined
def expm1(x: float) -> float:
    k, excess = _split_exp(_clamp(x, -40.0, 710.0))
    half = _power_of_two(k - 1)
    return x if abs(x) < 1e-17 else 2 * fma(half, excess, half - 0.5)


@inlined
def tanh(x: float) -> float:
    k, excess = _split_exp(_clamp(2 * x, -40.0, 40.0))
    scale = _power_of_two(k)
    grown = fma(scale, excess, scale - 1)
    return grown / (grown + 2)


@inlined
def sigmoid(x: float) -> float:
    small = exp(-abs(x))
    return (small if x < 0 else 1.0) / (1 + small)


@inlined
def log_of_normal(x: float) -> float:
    """The logarithm of a positive, finite number that is not subnormal."""
    k = (bits_of(x) - _SQRT_HALF_BITS) >> 52
    f = float_of(bits_of(x) - (k << 52)) - 1
    exponent = float_of(k + bits_of(_ROUNDER)) - _ROUNDER
    s = f / (2 + f)  # log(1 + f) = 2 atanh(s), and 2 s = f - s f.
    return fma(exponent, _LN2, fma(s, fma(s * s, polynomial(_ATANH_SERIES, s * s), -f), f))


@inlined
def log(x: float) -> float:
    tiny = x < 2.0**-1022
    value = log_of_normal(x * (2.0**54 if tiny else 1.0)) - (54 * _LN2 if tiny else 0.0)
    value = value if x < math.inf else x
    value = -math.inf if x == 0 else value
    return math.nan if x < 0 else value


@inlined
def log1p(x: float) -> float:
    rounded = 1 + x
    lost = (x - (rounded - 1)) / rounded
    return log(rounded) + (lost if abs(lost) < 1 else 0.0)


@inlined
def sin_and_cos_near_zero(r: float) -> tuple[float, float]:
    """For |r| <= pi/4."""
    square = r * r
    return fma(r * square, polynomial(_SIN_SERIES, square), r), fma(square, polynomial(_COS_SERIES, square), 1.0)


@inlined
def turned_sin(x: float, quarter_turns: int) -> float:
    """sin(x + quarter_turns pi/2), for |x| <= LARGEST_ANGLE."""
    rounded = fma(x, 2 / math.pi, _ROUNDER)
    k = _ROUNDER - rounded
    sine, cosine = sin_and_cos_near_zero(fma(k, _HALF_PI[2], fma(k, _HALF_PI[1], fma(k, _HALF_PI[0], x))))
    quadrant = bits_of(rounded) + quarter_turns
    return float_of(bits_of(cosine if quadrant & 1 else sine) ^ ((quadrant & 2) << 62))

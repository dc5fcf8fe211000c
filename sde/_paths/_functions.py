"""The functions of the formula language, in the machine's instructions."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import sympy as sp

from .. import _functions as real
from ._machine import Op, Operand, Tape, Value


def power(tape: Tape, base: Operand, exponent: Operand) -> Operand:
    if isinstance(exponent, Value) or not isinstance(base, Value) or not abs(exponent) <= 2**20:
        return tape.emit(Op.POWER, base, exponent)
    if exponent in (0, 1):
        return base if exponent else 1.0
    if exponent < 0:
        return 1 / power(tape, base, -exponent)
    if exponent % 1 == 0.5:
        return power(tape, base, exponent - 0.5) * tape.emit(Op.SQRT, base)
    if exponent % 1:
        return tape.emit(Op.EXP, exponent * tape.emit(Op.LOG, base))
    half = power(tape, tape.plain(base), exponent // 2)
    return half * half * base if exponent % 2 else half * half


def softplus(tape: Tape, x: Operand) -> Value:
    return log_add_exp(tape, x, 0.0)


def log_add_exp(tape: Tape, x: Operand, y: Operand) -> Value:
    return tape.emit(Op.MAXIMUM, x, y) + tape.emit(Op.LOG1P, tape.emit(Op.EXP, -tape.emit(Op.ABS, x - y)))


def inner(tape: Tape, left: Iterable[Operand], right: Iterable[Operand]) -> Value:
    total = tape.copy(0.0)
    for factors in zip(left, right, strict=True):
        tape.add(total, *factors)
    return total


def minus(left: Sequence[Operand], right: Sequence[Operand]) -> list[Operand]:
    return [0.0 if a is b else a - b for a, b in zip(left, right, strict=True)]


def times(factor: Operand, vector: Sequence[Operand]) -> list[Operand]:
    return [0.0 if entry == 0 else factor * entry for entry in vector]


def _sinh(tape: Tape, x: Operand) -> Value:
    return (tape.emit(Op.EXPM1, x) - tape.emit(Op.EXPM1, -x)) * 0.5


def _log_cosh(tape: Tape, x: Operand) -> Value:
    size = tape.emit(Op.ABS, x)
    near = -tape.emit(Op.MAXIMUM, -size, -20.0)
    half = _sinh(tape, near * 0.5)
    return tape.emit(Op.LOG1P, 2 * half * half) + (size - near)


def _instruction(op: Op, **fields: int) -> Callable[..., Value]:
    return lambda tape, *arguments: tape.emit(op, *arguments, **fields)


_sin, _cos = _instruction(Op.SIN), _instruction(Op.SIN, i=1)

FUNCTIONS: dict[Any, Any] = {
    sp.Add: lambda tape, *terms: sum(sorted(terms, key=lambda term: isinstance(term, Value))),
    sp.Mul: lambda tape, *factors: math.prod(factors),
    sp.Pow: power,
    sp.sin: _sin,
    sp.cos: _cos,
    sp.tan: lambda tape, x: _sin(tape, x) / _cos(tape, x),
    sp.cot: lambda tape, x: _cos(tape, x) / _sin(tape, x),
    sp.atan: _instruction(Op.ATAN),
    sp.exp: _instruction(Op.EXP),
    sp.log: _instruction(Op.LOG),
    real.sinh: _sinh,
    real.cosh: lambda tape, x: (tape.emit(Op.EXP, x) + tape.emit(Op.EXP, -x)) * 0.5,
    real.tanh: _instruction(Op.TANH),
    sp.erf: _instruction(Op.ERF),
    real.Step: lambda tape, x: 0.5 * tape.emit(Op.SIGN, x) + 0.5,
    real.Sign: _instruction(Op.SIGN),
    real.Abs: _instruction(Op.ABS),
    real.Max: _instruction(Op.MAXIMUM),
    real.Min: lambda tape, x, y: -tape.emit(Op.MAXIMUM, -x, -y),
    real.Sigmoid: _instruction(Op.SIGMOID),
    real.Softplus: softplus,
    real.LogCosh: _log_cosh,
    real.Log1p: _instruction(Op.LOG1P),
    real.Expm1: _instruction(Op.EXPM1),
}

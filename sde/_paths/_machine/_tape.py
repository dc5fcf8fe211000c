"""Writing a program for one step as ordinary arithmetic on `Value`s, each of which stands for a register."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._intrinsics import WIDTH
from ._operations import Op
from ._program import Instruction, Program, assemble

type Operand = Value | float
type Points = NDArray[np.float64]


@dataclass(eq=False, slots=True)
class Value:
    """`scale` times a register. The scale rides along until an instruction can apply it for nothing."""

    tape: Tape
    register: int
    scale: float = 1.0

    __array_ufunc__ = None  # So that NumPy scalars defer to the operators below.

    def __add__(self, other: Operand) -> Value:
        if isinstance(other, Value):
            return self.tape.emit(Op.COMBINE, self.bare, other.bare, p=self.scale, q=other.scale)
        return self if other == 0 else self.tape.emit(Op.AFFINE, self.bare, p=self.scale, r=other)

    def __mul__(self, other: Operand) -> Value:
        if isinstance(other, Value):
            return self.tape.emit(Op.MULTIPLY, self.bare, other.bare) * (self.scale * other.scale)
        return Value(self.tape, self.register, self.scale * float(other))

    def __truediv__(self, other: Operand) -> Value:
        return self.tape.emit(Op.DIVIDE, self.bare, other) * self.scale

    def __rtruediv__(self, other: float) -> Value:
        return self.tape.emit(Op.DIVIDE, other, self)

    def __neg__(self) -> Value:
        return self * -1.0

    def __sub__(self, other: Operand) -> Value:
        return self + -other

    def __rsub__(self, other: float) -> Value:
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__

    @property
    def bare(self) -> Value:
        return self if self.scale == 1 else Value(self.tape, self.register)


class Tape:
    """Records the instructions of one step of a path in `dimension` coordinates."""

    def __init__(self, dimension: int) -> None:
        self._instructions: list[Instruction] = []
        self._registers = itertools.count()
        self._data: list[Points] = []
        self._data_size = 0
        self._packed = False
        self.initial: dict[int, ArrayLike | None] = {}
        self.columns: dict[str, int] = {}
        self.callbacks: list[tuple[Value, Callable[[Points, float], ArrayLike]]] = []
        self.coordinates = [self.kept() for _ in range(dimension)]
        self.kept()  # The kernel's spare normal.

    def kept(self, initial: ArrayLike | None = None) -> Value:
        """A variable that lasts from step to step. It starts from 0, or from one number, or from one a path."""
        value = Value(self, next(self._registers))
        self.initial[value.register] = initial
        return value

    def called_back(self, function: Callable[[Points, float], ArrayLike]) -> Value:
        """function(states[coordinate, path], time), which Python evaluates before every step."""
        self.callbacks.append((self.kept(), function))
        return self.callbacks[-1][0]

    def emit(self, op: Op, *inputs: Operand, out: Value | None = None, **fields: Any) -> Value:
        registers = [self.plain(operand).register for operand in inputs]
        out = out or Value(self, next(self._registers))
        self._instructions.append(Instruction(op, out.register, registers, **fields))
        return out

    def do(self, op: Op, *inputs: Operand, **fields: Any) -> None:
        """An instruction that has an effect and no output."""
        registers = [self.plain(operand).register for operand in inputs]
        self._instructions.append(Instruction(op, None, registers, **fields))

    def plain(self, operand: Operand) -> Value:
        return operand if isinstance(operand, Value) and operand.scale == 1 else self.copy(operand)

    def copy(self, operand: Operand, out: Value | None = None) -> Value:
        """A new variable, which `add` may change; or an assignment to `out`."""
        if isinstance(operand, Value):
            return self.emit(Op.AFFINE, operand.bare, out=out, p=operand.scale)
        return self.emit(Op.FILL, out=out, p=operand)

    def detached(self, operand: Operand) -> Operand:
        """The same number, safe from later changes to the kept variables."""
        return self.copy(operand) if isinstance(operand, Value) and operand.register in self.initial else operand

    def add(self, variable: Value, *factors: Operand) -> None:
        """variable += the product of the factors."""
        values = [factor for factor in factors if isinstance(factor, Value)]
        scale = math.prod(factor.scale if isinstance(factor, Value) else factor for factor in factors)
        if scale == 0 and len(values) < len(factors):
            return
        bare = [value.bare for value in values] or [self.copy(1.0)]
        if len(bare) > 2:
            bare = [bare[0], math.prod(bare[2:], start=bare[1])]
        self.emit(Op.ADD if len(bare) == 1 else Op.ADD_PRODUCT, *bare, out=variable, p=scale)

    def scheduled(self, name: str) -> Value:
        """This step's entry in a named column of the schedule."""
        return self.emit(Op.SCHEDULED, i=self.columns.setdefault(name, len(self.columns)))

    @contextmanager
    def loop(self, rounds: int) -> Iterator[None]:
        """Repeat the instructions inside, at least once. Loops do not nest."""
        self.do(Op.LOOP)
        yield
        self.do(Op.END, i=rounds)

    def select(self, test: Operand, if_positive: Operand, otherwise: Operand) -> Operand:
        if isinstance(test, Value):
            return self.emit(Op.SELECT, test, if_positive, otherwise)
        return if_positive if test > 0 else otherwise

    def pack(self) -> None:
        """Make the coordinates available to `Op.DOT`. They are packed once a step, before anything else."""
        if not self._packed:
            self._instructions.insert(0, Instruction(Op.PACK, None, i=len(self.coordinates)))
            self._packed = True

    def store(self, numbers: ArrayLike) -> int:
        """Put numbers in the program's data, and return where they start."""
        flat = np.asarray(numbers, float).ravel()
        start = self._data_size
        self._data += [flat, np.zeros(-len(flat) % WIDTH)]
        self._data_size += len(flat) + len(self._data[-1])
        return start

    @cached_property
    def program(self) -> Program:
        """Nothing may be written after this is read."""
        memory = np.zeros(self._data_size + WIDTH)
        data = memory[-memory.ctypes.data // 8 % WIDTH :]  # On a cache line, as the rows then are.
        data[: self._data_size] = np.concatenate([[], *self._data])
        return assemble(self._instructions, list(self.initial), data)

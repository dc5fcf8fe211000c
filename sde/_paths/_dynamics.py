"""One Euler-Maruyama step of a diffusion, or one step of SGLD, on a tape."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._diffusion import Diffusion
from .._errors import InputError
from .._sgld import SGLD
from ._fields import examples_in, gradient_of, value_of
from ._formulas import Gradient
from ._functions import times
from ._machine import Op, Operand, Tape, Value
from ._tables import Choice

Process = Diffusion | SGLD


class Batch:
    """Draws `size` row numbers in a step: first those of a loop of `size - 1` or `size` rounds, then the last."""

    def __init__(self, tape: Tape, counts: NDArray[np.float64], size: int, sampling: str) -> None:
        self._tape, self._choice, self._size = tape, Choice(tape, counts), size
        self._distinct = sampling == "without_replacement" and size > 1
        if self._distinct:
            if (counts % 1).any():
                raise InputError("batches without replacement need whole counts")
            tape.do(Op.DISTINCT, i=size, p=self._choice.total)

    def member(self, *, last: bool = False) -> Operand:
        return self._choice.at(self.position(last=last)) if self._distinct else self._choice.draw()

    def position(self, *, last: bool = False) -> Value:
        """A member as its place in the data set, with each row written out as often as it counts."""
        if self._distinct:
            return self._tape.emit(Op.PICK, i=self._size - 1 if last else 0)
        return self._tape.emit(Op.FLOOR, self._tape.emit(Op.UNIFORM) * self._choice.total)


def uses_all_data(chain: SGLD) -> bool:
    return chain.batch_size == "full" or (chain.sampling == "without_replacement" and chain.batch_size == chain.data.n)


def batch_gradient(tape: Tape, chain: SGLD) -> list[Operand]:
    """Without the weight decay."""
    examples, counts = examples_in(tape, chain.objective, chain.data)
    if uses_all_data(chain):
        return examples.average(counts / counts.sum())
    size = int(chain.batch_size)
    batch = Batch(tape, counts, size, chain.sampling)
    if size == 1:
        return examples.gradient(batch.member())
    gradient = Gradient(tape)
    with gradient.across_rounds(), tape.loop(size):
        examples.add_to(gradient, batch.member(), 1 / size)
    return gradient.total()


def descent(tape: Tape, chain: SGLD, gradient: Sequence[Operand]) -> list[Operand]:
    """The drift of a chain whose batch gradient is `gradient`."""
    decays = times(chain.weight_decay, tape.coordinates) if chain.weight_decay else [0.0] * chain.dimension
    return [-(slope + decay) for slope, decay in zip(gradient, decays, strict=True)]


def drift_of(tape: Tape, process: Process) -> list[Operand]:
    if isinstance(process, SGLD):
        return descent(tape, process, batch_gradient(tape, process))
    if process.potential is not None:
        return times(-1.0, gradient_of(tape, process.potential))
    return [value_of(tape, component) for component in process.drift]


def normals(tape: Tape, *, coarse: bool = False) -> list[Value]:
    """A step's noise. A `coarse` step spans two steps of a run with the same seed, and adds up their noise."""
    first = [tape.emit(Op.NORMAL) for _ in tape.coordinates]
    return [(normal + tape.emit(Op.NORMAL)) * math.sqrt(0.5) for normal in first] if coarse else first


def move(tape: Tape, process: Process, drift: Sequence[Operand], noise: Sequence[Operand] | None = None) -> None:
    """End the step. Without `noise` it is drawn here, a coordinate at a time, which keeps fewer registers alive."""
    size, spread = tape.scheduled("size"), tape.scheduled("noise")
    drift = [tape.detached(component) for component in drift]
    for axis, x in enumerate(tape.coordinates):
        tape.add(x, size, drift[axis])
        tape.add(x, spread, tape.emit(Op.NORMAL) if noise is None else noise[axis])
    if isinstance(process, Diffusion) and process.domain is not None:
        for x, (low, high) in zip(tape.coordinates, process.domain, strict=True):
            # Both walls subtract the nearest whole number of periods; a reflection is the even, doubled, version.
            reflecting = process.boundary == "reflecting"
            origin, period = (low, 2 * (high - low)) if reflecting else ((low + high) / 2, high - low)
            offset = x - origin
            offset -= period * tape.emit(Op.FLOOR, offset * (1 / period) + 0.5)
            offset = tape.emit(Op.ABS, offset) if reflecting else offset
            tape.copy(-tape.emit(Op.MAXIMUM, -(offset + origin), -high), out=x)


def step_tape(process: Process, *, coarse: bool = False) -> Tape:
    tape = Tape(process.dimension)
    move(tape, process, drift_of(tape, process), normals(tape, coarse=True) if coarse else None)
    return tape

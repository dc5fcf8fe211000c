"""A small vector machine. A step of a path is written on a `Tape`, and an `Ensemble` runs it for many paths."""

from ._ensemble import Ensemble, Escape, Steps
from ._intrinsics import WIDTH
from ._operations import Op
from ._tape import Operand, Tape, Value

__all__ = ["WIDTH", "Ensemble", "Escape", "Op", "Operand", "Steps", "Tape", "Value"]

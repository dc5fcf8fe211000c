"""Interval arithmetic: bounds that hold at every point of a box, which may reach infinity."""

from ._enclose import enclose
from ._forms import bounded_form
from ._program import IntervalProgram

__all__ = ["IntervalProgram", "bounded_form", "enclose"]

"""The registry of the words that statements may use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

# A law and an expression arrive as syntax trees, a formula as its text, and a number as a float.
Argument = Literal["law", "expression", "formula", "number"]


class NotApplicable(Exception):
    """A hypothesis fails, or the scenario lacks something that the claim needs."""


@dataclass(frozen=True)
class Quantity:
    """`function(quantities, *arguments)` gives numbers, a Curve or an Estimate, one entry a checkpoint."""

    function: Callable[..., Any]
    arguments: tuple[Argument, ...] = ()
    process: str | None = None  # if it means something for only one of them
    needs_grid: bool = False
    uses_data: bool = False  # it changes with S, although it does not name S
    rate: Literal["zero", "own", "unknown"] = "unknown"  # "own": the function heeds `quantities.differentiate`


VOCABULARY: dict[str, Quantity] = {}
SAMPLED: dict[str, Callable[..., Any]] = {}
CONDITIONS: dict[str, Callable[..., str | None]] = {}


def quantity[Function: Callable[..., Any]](
    name: str, *arguments: Argument, **traits: Any
) -> Callable[[Function], Function]:
    """Add a word. The first paragraph of the function's docstring is its entry in the manual."""

    def register(function: Function) -> Function:
        VOCABULARY[name] = Quantity(function, arguments, **traits)
        return function

    return register


def sampled[Function: Callable[..., Any]](name: str) -> Callable[[Function], Function]:
    """Say how the simulator measures a word that needs a grid, where the dimension is too high for one."""

    def register(function: Function) -> Function:
        SAMPLED[name] = function
        return function

    return register


def condition[Function: Callable[..., Any]](text: str) -> Callable[[Function], Function]:
    """Add a hypothesis in words. The function returns None if it is met, and otherwise what breaks it."""

    def register(function: Function) -> Function:
        CONDITIONS[text] = function
        return function

    return register

"""A constant of a model, with what is known of it."""

from dataclasses import dataclass
from typing import Literal

NAMES = ("L", "L_pair", "lipschitz", "m", "M", "C", "s", "loss_min", "loss_max", "objective_bound")


@dataclass(frozen=True)
class Constant:
    """`lower <= truth <= upper`, and `value` is what a bound should use.

    - proved: the two are within a relative 1e-5, and `value` is the most extreme value that was met.
    - estimated: they are not, although both may be finite. `value` is the same, or infinite where values were seen to
      grow without bound.
    - stated: the scenario gives `value`, and no point was found that contradicts it.
    - contradicted: the scenario gives `value`, and `reason` names a point that contradicts it.
    """

    name: str
    value: float
    lower: float
    upper: float
    status: Literal["proved", "estimated", "stated", "contradicted"]
    reason: str = ""

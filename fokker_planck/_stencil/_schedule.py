"""The frames that the first level found it needed, for the later levels to follow on finer nodes.

Following one schedule keeps the spacings of the levels in a fixed ratio, which the error bar relies on.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from fokker_planck._axis import Array

REFIT_WORK = 5e4  # what a change of frame costs, in node updates, besides
REFIT_EVALUATIONS = 10  # this many applications of the generator


@dataclass(frozen=True, eq=False)
class Stage:
    start: float
    end: float
    spacing: Array
    box: Array  # [axis, side]: what the laws occupy
    decade: Array  # [axis, side]: the box in which they are followed ten times further down
    speed: Array  # the largest drift along each axis
    diffusion: float

    def joined(self, later: Stage) -> Stage:
        spacing, speed = np.minimum(self.spacing, later.spacing), np.maximum(self.speed, later.speed)
        box, decade = hull(self.box, later.box), hull(self.decade, later.decade)
        return Stage(self.start, later.end, spacing, box, decade, speed, max(self.diffusion, later.diffusion))

    @property
    def work(self) -> float:
        stiffness = (7 * self.diffusion / self.spacing**2 + 2 * self.speed / self.spacing).sum()
        nodes = 2 * ((self.box[:, 1] - self.box[:, 0]) / self.spacing + 3).prod()
        return float((0.3 * stiffness * (self.end - self.start) + REFIT_EVALUATIONS) * (nodes + 100) + REFIT_WORK)

    def refined(self, ratio: float, decades: float) -> Stage:
        """The same with nodes closer by `ratio`, and edges emptier by that many `decades`."""
        spacing = self.spacing / ratio
        box = self.box + decades * (self.decade - self.box) + spacing[:, None] * np.array([-1, 1])
        return replace(self, box=box, spacing=spacing)


def hull(first: Array, second: Array) -> Array:
    return np.where([True, False], np.minimum(first, second), np.maximum(first, second))


def merged(stages: list[Stage]) -> list[Stage]:
    """Neighbouring stages joined wherever one frame is cheaper than two."""

    def absorb(kept: list[Stage], stage: Stage) -> list[Stage]:
        both = kept[-1].joined(stage)
        return [*kept[:-1], both] if both.work < kept[-1].work + stage.work else [*kept, stage]

    return reduce(absorb, stages[1:], stages[:1])

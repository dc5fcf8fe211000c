"""What is known of a supremum."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

PROVED_RTOL = 1e-5


@dataclass(frozen=True)
class Supremum:
    """lower <= supremum <= upper, where `lower` is attained at `point` by the data rows `rows`."""

    lower: float
    upper: float
    point: tuple[float, ...]
    rows: tuple[int, ...]
    slack: float = 0.0  # an absolute gap this small is round-off; it matters only for a supremum of zero
    tolerance: float = 0.0  # a further absolute gap that counts as closed, where two suprema were added
    blow_up: str = ""  # if not empty the supremum is infinite, and this says how: a format string with {point}

    @property
    def is_tight(self) -> bool:
        gap = self.upper - self.lower
        return bool(np.isfinite(gap) and gap <= PROVED_RTOL * abs(self.lower) + self.slack + self.tolerance)

    def shifted(self, amount: float) -> Supremum:
        tolerance = PROVED_RTOL * abs(self.lower)  # a shift that cancels must not undo the proof
        return replace(self, lower=self.lower + amount, upper=self.upper + amount, tolerance=tolerance)

    def halved(self) -> Supremum:
        return replace(self, lower=self.lower / 2, upper=self.upper / 2)

    def capped(self, upper: float) -> Supremum:
        return self if self.blow_up else replace(self, upper=max(self.lower, min(self.upper, upper)))


def largest(*parts: Supremum) -> Supremum:
    """The supremum over the union of several sets."""
    best = max(parts, key=lambda part: (bool(part.blow_up), part.lower))
    return replace(best, upper=max(part.upper for part in parts))

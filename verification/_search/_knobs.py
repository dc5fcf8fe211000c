"""The numbers and choices that a search may turn, each seen by the optimiser as a position in [0, 1]."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Range:
    """`plain` is the value that a reader would like best."""

    low: float
    high: float
    plain: float
    scale: Literal["linear", "log", "count"] = "linear"

    def value(self, position: float) -> float:
        if self.scale == "linear":
            return float(f"{self.low + position * (self.high - self.low):.12g}")
        value = self.low * (self.high / self.low) ** position
        return round(value) if self.scale == "count" else float(f"{value:.6g}")

    def position(self, value: float) -> float:
        if self.scale == "linear":
            return (value - self.low) / (self.high - self.low)
        return math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)

    def including(self, value: float) -> Range:
        """Widened to hold a user's own value, which becomes the plain one."""
        low = self.low if value <= 0 and self.scale != "linear" else min(self.low, value)
        return replace(self, low=low, high=max(self.high, value), plain=value)

    def simpler(self, value: float) -> list[float]:
        """Values that are easier to read than this one, the easiest first."""
        kind = int if self.scale == "count" else float
        options = [self.plain, *(kind(float(f"{value:.{digits}g}")) for digits in (1, 2, 3))]
        options = [option for option in options if option == self.plain or self.low <= option <= self.high]
        return list(dict.fromkeys(options[: options.index(value)] if value in options else options))


@dataclass(frozen=True)
class Choice:
    """The first option is the plainest."""

    options: tuple[Any, ...]

    @property
    def plain(self) -> Any:
        return self.options[0]

    def value(self, position: float) -> Any:
        return self.options[min(int(position * len(self.options)), len(self.options) - 1)]

    def including(self, value: Any) -> Choice:
        return Choice(tuple(dict.fromkeys((value, *self.options))))

    def simpler(self, value: Any) -> list[Any]:
        return list(self.options[: self.options.index(value)])


Knob = Range | Choice

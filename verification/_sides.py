"""Both sides of a claim at its checkpoints, and what there is to say about them."""

from typing import Any, NamedTuple

import numpy as np

from verification._quantities import Estimate, Quantities
from verification._verdict import excess, ratios


def place(q: Quantities, index: Any) -> str:
    return f"at step {q.at[index]}" if q.process == "sgld" else f"at t = {q.at[index]:.6g}"


class Sides(NamedTuple):
    measured: Estimate
    bound: Estimate
    verdict: str

    @property
    def error(self) -> Any:
        return self.measured.error + self.bound.error

    def shortfall(self, rtol: float) -> float:
        """By what factor the worse side misses the tolerance. One that passes through zero borrows the other's size."""
        sizes = [np.nan_to_num(np.abs(side.value), posinf=0.0) for side in (self.measured, self.bound)]
        allowed = [rtol * np.maximum(own, other / 100) for own, other in (sizes, sizes[::-1])]
        return max(
            float(np.max(np.divide(side.error, limit, out=np.zeros(limit.shape), where=limit > 1e-290)))
            for side, limit in zip((self.measured, self.bound), allowed, strict=True)
        )

    def explanation(self, q: Quantities, *, identity: bool) -> str:
        measured, bound, error = self.measured.value, self.bound.value, self.error
        if self.verdict == "holds":
            rising = _rising_towards_one(q.at[-2:], ratios(measured, bound)[-2:], ratios(error, bound)[-2:])
            return "the ratio is still rising towards 1 at the horizon" if rising else ""
        if self.verdict == "tight":
            return "the two sides agree within their error"
        over = np.abs(excess(measured, bound)) if identity else excess(measured, bound)
        suspects = over > error if self.verdict == "violated" else ~(over <= -error) | np.isinf(error)
        worst = np.argmax(np.where(suspects, np.nan_to_num(ratios(measured, bound), nan=1e300), -np.inf))
        return (
            f"{place(q, worst)} the measured side is {measured[worst]:.6g} and the bound {bound[worst]:.6g}, "
            f"with error {error[worst]:.2g}"
        )


def _rising_towards_one(at: Any, ratio: Any, noise: Any) -> bool:
    """Whether it is rising, and either near 1 or, as a power of time, due to get there within 100 horizons."""
    if len(at) < 2 or not (at[1] > at[0] and ratio[0] > 0 and ratio[1] - ratio[0] > noise.sum()):
        return False
    exponent = np.log(ratio[1] / ratio[0]) / np.log(at[1] / at[0])
    return bool(ratio[1] > 0.8 or exponent * np.log(100) > -np.log(ratio[1]))

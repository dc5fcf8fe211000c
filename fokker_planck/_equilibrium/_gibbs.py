"""The law proportional to exp(-energy)."""

from functools import cached_property

import numpy as np

import sde
from fokker_planck._axis import Array
from fokker_planck._equilibrium._boxes import FAR, NEAR, Boxes, Domain, where_mass_is
from fokker_planck._equilibrium._nested import Nested
from fokker_planck._features import narrow_features
from fokker_planck._refinement import Estimate
from fokker_planck._sampling import sample

_PANELS = {1: 256, 2: 8, 3: 4}
_LOOSEST = {1: 1e-11, 2: 1e-8, 3: 1e-5}  # tolerances that cost little in each dimension
_NO_MEAN = "the function grows as fast as the law falls, so its mean is infinite or does not exist"
_EPSILON = np.finfo(float).eps


class Gibbs:
    exact_tails = True

    def __init__(self, energy: sde.Field, domain: Domain, rtol: float, noise: float = 0.0) -> None:
        """`noise` is the error that `energy` already carries."""
        self._energy, self._domain, self._rtol = energy, domain, rtol
        self._boxes, logs = where_mass_is(energy, None, domain, edge := FAR if energy.is_formula else NEAR)
        if not len(logs):
            sample(energy, "the potential", 0.0, *np.ones((energy.dimension, 1)))
        self._beyond = self._share_at_infinity(self._boxes, logs, edge)
        if self._beyond > 1e-3:
            far = ", ".join(f"{x:.2g}" for x in self._boxes.centres[np.argmax(logs)])
            raise sde.InputError(
                f"there is no stationary law: the integral of exp(-beta F) is infinite (see ({far})); "
                "add a confining term, or walls with domain="
            )
        self.box = self._boxes.hull
        heavy = self._boxes[logs > logs.max() - 12]
        values = sample(energy, "the potential", 0.0, *heavy.samples)
        self._least = float(values.min())
        # Round-off in the energy itself, and in the position of a node within a far, narrow well.
        slope = (np.ptp(values, axis=1)[:, None] * abs(heavy.centres) / heavy.widths).sum(axis=1)
        self._noise = noise + 4 * _EPSILON * (16 + np.max(energy.magnitude(*heavy.centres.T) + slope))
        if not self._noise < 0.01:
            raise sde.InputError("the stationary law is lost in round-off: beta F is too large where the law lives")

    def _share_at_infinity(self, boxes: Boxes, logs: Array, edge: float) -> float:
        if self._domain:
            return 0.0
        with np.errstate(invalid="ignore"):
            masses = np.nan_to_num(np.exp(logs - logs.max()), nan=1.0)
        return float(100 * masses[boxes.at_infinity(edge)].sum() / masses.sum())

    def _integrals(self, f: sde.Field | None, boxes: Boxes) -> tuple[Array, Array]:
        fields = [self._energy] if f is None else [self._energy, f]

        brink = [0.0]

        def integrand(*coordinates: Array) -> tuple[Array, Array]:
            logs = self._least - self._energy(*coordinates)
            if not np.all(logs < np.inf):
                sample(self._energy, "the potential", 0.0, *(x[~(logs < np.inf)] for x in coordinates))
            values = np.exp(logs)[:, None] * np.ones(3)
            if f is not None:
                with np.errstate(all="ignore"):
                    # f may overflow far out. That is harmless only if the integrand has died out just before.
                    sizes = abs(f(*coordinates))
                    reached = (values[:, 0] > 0) & ~(np.isinf(sizes) & (logs < -230))
                    brink.append(np.max(sizes * values[:, 0], where=reached & (sizes > 1e250), initial=0.0))
                values[reached, 1] *= sample(f, "the function to be averaged", 0.0, *(x[reached] for x in coordinates))
                values[:, 2] = abs(values[:, 1])
            return logs, values

        dimension, hull = self._energy.dimension, boxes.hull
        features = narrow_features(fields, hull, (0.0, 0.0))
        edges = []
        for axis in range(dimension):
            # A heavy tail needs a panel for each of its scales.
            scales = np.log2(np.ptp(hull[axis]) / boxes.widths[:, axis].min())
            ends = boxes.edges(axis, _PANELS[dimension] + int(max(scales - 10, 0)))
            near = [x for feature in features for x in feature.points(axis)[:: 2 * dimension - 1]]
            edges.append(np.union1d(ends, np.clip(near, *hull[axis])))
        tolerance = max(min(self._rtol / 200, _LOOSEST[dimension]), self._noise)
        kinks = [kink for field in fields for kink in field.kinks()]
        values, errors = Nested(integrand, edges, kinks, tolerance).integrate()
        if max(brink) * np.prod(np.ptp(hull, axis=1)) > 1e-16 * values[2]:
            errors[1] = np.inf
        return values, errors + (self._noise + self._beyond) * values[[0, 2, 2]]

    @cached_property
    def _mass(self) -> tuple[float, float]:
        values, errors = self._integrals(None, self._boxes)
        return values[0], errors[0]

    @property
    def error(self) -> float:
        return self._mass[1] / self._mass[0]

    def log_density(self, *coordinates: Array) -> Array:
        return self._least - self._energy(*coordinates) - np.log(self._mass[0])

    def mean(self, f: sde.Field) -> Estimate:
        edge = FAR if self._energy.is_formula and f.is_formula else NEAR
        boxes, logs = where_mass_is(self._energy, f, self._domain, edge)
        beyond = self._share_at_infinity(boxes, logs, edge) if len(logs) else 0.0
        if beyond > 1e-3:
            far = boxes[boxes.at_infinity(edge)]
            signs = np.unique(np.sign(f(*far.centres.T)))
            value = np.inf * signs[0] if len(signs) == 1 and signs[0] else np.nan
            return Estimate(np.array([value]), np.array([np.inf]), np.zeros(1), _NO_MEAN)
        # A rare event is integrated where it happens, to its own size.
        total = size = error = 0.0
        if len(logs):
            (_, total, size), (_, error, _) = self._integrals(f, boxes)
        mass = self._mass[0]
        error = (error + beyond * size + abs(total) * self.error) / mass
        reason = "" if error <= self._rtol * size / mass else "the quadrature stopped at round-off or at its size limit"
        reason = _NO_MEAN if np.isinf(error) else reason
        return Estimate(np.array([total / mass]), np.array([error]), np.array([size / mass]), reason)

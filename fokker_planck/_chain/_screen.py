"""Detail of the gradients that evenly spaced particles would miss, or resolve only at great cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from fokker_planck._axis import Array
from fokker_planck._chain._lattice import hull
from fokker_planck._chain._moves import Dynamics
from fokker_planck._chain._quadrature import NO_CUTS, roots_along
from fokker_planck._features import Feature, narrow_features

_CELLS, _MOST_CUTS = 64, 20_000
_SAMPLES = chebyshev.chebpts2(8)  # they include the ends, so that no jump hides between two panels
_HIGHEST_MODES = np.linalg.inv(chebyshev.chebvander(_SAMPLES, 7))[-2:].T


@dataclass
class Screen:
    """On a line, detail gets small panels of its own. In more dimensions it sets the spacing everywhere."""

    dynamics: Dynamics
    _box: Array | None = None
    _features: Sequence[Feature] = ()
    _cuts: Array | None = None

    def _covering(self, box: Array) -> Array:
        if self._box is None or not np.array_equal(hull(self._box, box), self._box):
            self._box = box + (3 * self.dynamics.noise.max() + 0.3 * np.ptp(box, axis=1)[:, None]) * [-1, 1]
            self._features, self._cuts = narrow_features(self.dynamics.slopes, self._box, (0.0, 0.0)), None
        return self._box

    def finest(self, box: Array) -> Array:
        """The spacing on each axis that shows the narrow features in the box."""
        spacing = np.full(len(box), np.inf)
        self._covering(box)
        for feature in self._features if len(box) > 1 else ():
            if feature.low <= box[feature.axis, 1] and box[feature.axis, 0] <= feature.high:
                spacing[feature.axis] = min(spacing[feature.axis], feature.width)
        return spacing

    def cuts(self, box: Array, density: float, shifted: bool = False) -> Array:
        """Ends for panels. Unless there are narrow features, they are sought only once a low density has failed."""
        whole = self._covering(box)
        if len(box) > 1 or not (self._features or density > 2):
            return NO_CUTS
        if self._cuts is None:
            self._cuts = self._bisected(whole)
        if not len(self._cuts):
            return NO_CUTS
        parts, count = math.ceil(density / 2), len(self._cuts)
        cuts = np.interp((np.arange(parts * count) - 0.382 * shifted) / parts, np.arange(count), self._cuts)
        return cuts[(box[0, 0] < cuts) & (cuts < box[0, 1])]

    def _bisected(self, box: Array) -> Array:
        """Halve each panel on which a gradient is no polynomial: at a smoothed or undeclared kink, say."""
        width = float(np.ptp(box)) / _CELLS
        roots = roots_along(self.dynamics.kinks, np.empty((0, 1)), box, width / 8).ravel()
        cuts = [feature.points(0) for feature in self._features]
        edges = np.unique(np.concatenate([np.linspace(box[0, 0], box[0, 1], _CELLS + 1), roots, *cuts]))
        for objective in self.dynamics.objectives:
            low, high, scale = edges[:-1], edges[1:], np.empty(0)
            while 0 < len(low) < _MOST_CUTS:
                points = low[:, None] + (high - low)[:, None] * (1 + _SAMPLES * (1 - 1e-6)) / 2
                values = objective.derivative(0)(points)
                if not len(scale):
                    scale = abs(values).max(axis=1) + np.nanmedian(abs(values))
                rough = (abs(values @ _HIGHEST_MODES).sum(axis=1) > 3e-5 * scale) & (high - low > 1e-10 * width)
                low, high, middle = low[rough], high[rough], (low + high)[rough] / 2
                cuts += [low, middle, high]
                low, high, scale = np.append(low, middle), np.append(middle, high), np.tile(scale[rough], 2)
        return np.unique(np.concatenate(cuts))

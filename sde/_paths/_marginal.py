"""The divergence between the laws at one time, from end points and the likelihood ratios of the paths to them.

The mean of dP/dM over the paths that end in a cell is p's mass there over M's, and likewise for q. The noise of
these means is in proportion to p - q, so a divergence of 1e-16 is seen as well as one of 0.01.

- The jackknife removes what that noise adds to the divergence, and its pseudo-values give the sampling error.
- Groups of cells, twice as wide, measure what is lost by binning.
- Where one law has too few paths to weigh, the cell's share is only bracketed: from below by crediting that law with
  more paths than were seen, and from above by the divergence of the path laws.
"""

import math

import numpy as np

from .._divergences import Divergence
from ._bars import Interval, Samples, is_heavy, mean_interval
from ._cells import HUGE, Cells, Layout, Sample
from ._estimates import HEAVY, STEP_BIAS, Estimate
from ._path_law import finished, largest_total, total_interval

_LARGEST_SHARE = 0.15  # Of the divergence in one cell, for its tail to be trusted.


def marginal_estimate(divergence: Divergence, fine: Sample, coarse: Sample | None, risk: float) -> Estimate:
    layout = Layout.suited_to(fine)
    cells = Cells(divergence, fine, layout)
    small, large = cells.pseudo_values(layout.cells), cells.pseudo_values(layout.groups)
    binning = np.where(cells.resolved, small - large, 0.0)
    middle = np.where(cells.resolved, small, cells.credited(layout.cells, 0.0 if divergence.bounded else 0.5))
    lower = np.where(cells.resolved, small, cells.credited(layout.groups, max(1.0, (divergence.power or 1) - 1)))
    upper = small.copy()
    upper[~cells.resolved] = _path_terms(divergence, fine, cells.order[~cells.resolved])
    stepping = np.zeros(2)
    if coarse is not None:
        other = Cells(divergence, coarse, layout)
        stepping = (_by_path(cells, large) - _by_path(other, other.pseudo_values(layout.groups)))[cells.order]

    # A smooth integrand loses to binning; one with a kink may also gain from noise, by up to twice the change.
    factors = (-2.0 if divergence.power is None else -0.5, 2.0)
    shifts = [factor * binning for factor in factors]
    if coarse is not None:
        shifts = [shift + factor * stepping for shift in shifts for factor in STEP_BIAS]
    low = min(mean_interval(lower + shift, risk).low for shift in shifts)
    high = max(mean_interval(upper + shift, risk).high for shift in shifts)
    value = float(middle.mean() + np.mean(factors) * binning.mean() + stepping.mean())

    doubt = ""
    shares = upper.reshape(layout.cells, -1).sum(axis=1)
    if not 0 < shares.max() < _LARGEST_SHARE * np.abs(shares).sum() or is_heavy(upper):
        unseen = math.log(2 / risk) / len(upper) * 2 * largest_total(divergence)
        ceiling = total_interval(divergence, _path_terms(divergence, fine, cells.order), risk).high
        high = min(high + unseen, ceiling + STEP_BIAS[1] * max(mean_interval(stepping, risk).high, 0))
        doubt = "" if divergence.bounded else HEAVY
    if upper.max() > HUGE / 2:
        high = math.inf
    estimate = finished(divergence, min(max(value, low), high), Interval(low, high))
    return estimate._replace(doubt=doubt or estimate.doubt)


def _path_terms(divergence: Divergence, sample: Sample, paths: np.ndarray) -> Samples:
    return np.exp(np.minimum(divergence.log_integrand(*(column[paths] for column in sample.weights)), math.log(HUGE)))


def _by_path(cells: Cells, pseudo_values: Samples) -> Samples:
    return cells.by_path(np.where(cells.resolved, pseudo_values, cells.credited(cells.layout.groups, 0.5)))

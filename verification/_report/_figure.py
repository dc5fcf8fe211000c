"""The figure of one check: the measured side with its error band, the bound, and the simulator's points."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator
from numpy.typing import NDArray

import sde
from verification import _wording
from verification._report import _style
from verification._report._style import LARGEST_DRAWN, drawable
from verification._results import Check

_FEW_POINTS = 8


def plot_check(check: Check, ax: Axes | None = None) -> Axes:
    """Draw on the given axes, or on a new figure."""
    if not check.at:
        raise sde.InputError(f"{check.claim} on {check.scenario} has nothing to plot: {check.reason or check.verdict}")
    ax = _style.axes_or_new(ax)
    _draw(check, ax)
    return ax


def figure_files(checks: Sequence[Check], pdf: bool) -> Iterator[dict[str, bytes]]:
    """Each check's figure, by extension; none for a check without numbers."""
    with _style.paper_style():
        ax = _style.paper_axes()
        for check in checks:
            if check.at:
                _style.wipe(ax)
                _draw(check, ax)
            yield _style.exported(ax, pdf) if check.at else {}


def _draw(check: Check, ax: Axes) -> None:
    at, measured, bound = (np.array(values, dtype=float) for values in (check.at, check.measured, check.bound))
    sides = [
        ("measured", measured, check.measured_error or check.error, _style.MEASURED, "o"),
        ("bound", bound, check.bound_error, _style.BOUND, "s"),
    ]
    scale = "log" if _far_apart(drawable(measured), drawable(bound)) else "linear"
    if ax.get_yscale() != scale:
        ax.set_yscale(scale)
    if ax.get_xscale() != (across := "log" if _log_spaced(at) else "linear"):
        ax.set_xscale(across)
    for label, values, _, style, marker in sides:
        ax.plot(at, drawable(values), label=label, marker=marker if len(at) <= _FEW_POINTS else "", ms=4, **style)
        _draw_infinite(ax, at, values, label, style)
    simulated = _informative(check.simulated)
    if simulated.size:
        ax.plot(*simulated[:2], label="simulator", linestyle="", **_style.SIMULATED)
    _fit_view(ax, np.concatenate([measured, bound]))
    # Errors are drawn once the view is fixed, so that a wide one does not squeeze the curves.
    for _, values, side_error, style, _ in sides:
        if len(side_error) and any(side_error):
            _draw_error(ax, at, drawable(values), np.minimum(side_error, LARGEST_DRAWN), style["color"])
    if simulated.size:
        _draw_bars(ax, simulated[0], simulated[1], simulated[2], "black")
    _style.label_ticks(ax.xaxis)
    _style.label_ticks(ax.yaxis)
    if len(at) == 1:
        ax.xaxis.set_major_locator(FixedLocator(check.at))
    elif across == "linear" and (at % 1 == 0).all():
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    ax.set_xlabel({"time": "time t", "step": "step k"}.get(check.axis, check.axis), parse_math=False)
    ax.set_ylabel(_wording.measured_side(check.statement), parse_math=False)
    _style.set_title(ax, f"{check.claim} on {check.scenario}")
    ax.legend(frameon=False, fontsize=8, loc="upper left", ncols=3, columnspacing=1.2, borderaxespad=0.2)


def _informative(simulated: dict[str, Any] | None) -> NDArray[np.float64]:
    """The simulator's checkpoints, values and errors, without the points whose error has no bound."""
    rows = drawable([simulated[key] if simulated else [] for key in ("at", "values", "error")])
    return rows[:, np.isfinite(rows).all(axis=0)]


def _log_spaced(at: NDArray[np.float64]) -> bool:
    return bool(at.min() > 0 and at.max() > 4 * np.median(at) > 12 * at.min())


def _far_apart(measured: NDArray[np.float64], bound: NDArray[np.float64]) -> bool:
    """Whether one side would lie flat on the axis of a linear scale."""
    sides = [side[np.isfinite(side)] for side in (measured, bound)]
    if not all(side.size and side.min() > 1 / LARGEST_DRAWN for side in sides):
        return False
    return bool(max(side.max() for side in sides) > 25 * min(np.median(side) for side in sides))


def _fit_view(ax: Axes, values: NDArray[np.float64]) -> None:
    """Start a linear scale at 0, so that heights show the ratio, and leave a strip at the top for the legend."""
    if ax.get_yscale() == "linear":
        ax.update_datalim([(0, 0)], updatex=False)
    ax.autoscale_view()
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array(ax.get_ylim()))
    headroom = 0.12 if np.isfinite(drawable(values)).all() else 0.3
    ax.set_ylim(*scale.inverted().transform(np.array([low, high + headroom * (high - low)])))


def _draw_infinite(ax: Axes, at: NDArray[np.float64], values: NDArray[np.float64], side: str, style: Any) -> None:
    if (beyond := values >= LARGEST_DRAWN).any():
        label = f"{side} = ∞" if np.isinf(values[beyond]).all() else f"{side} off scale"
        height = np.full(beyond.sum(), 0.86 if side == "measured" else 0.82)
        marker = {"marker": "^", "markersize": 4, "linestyle": "", "color": style["color"]}
        ax.plot(at[beyond], height, transform=ax.get_xaxis_transform(), label=label, **marker)


def _draw_error(ax: Axes, at: NDArray[np.float64], values: NDArray[np.float64], error: Any, color: str) -> None:
    if len(at) <= _FEW_POINTS:
        _draw_bars(ax, at, values, error, color)
    else:
        ax.fill_between(at, *_in_view(ax, values, error), color=color, alpha=0.22, linewidth=0)


def _draw_bars(ax: Axes, at: NDArray[np.float64], values: NDArray[np.float64], error: Any, color: str) -> None:
    ax.vlines(at, *_in_view(ax, values, error), color=color, linewidth=0.8)


def _in_view(ax: Axes, values: NDArray[np.float64], error: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return np.clip(values - error, *ax.get_ylim()), np.clip(values + error, *ax.get_ylim())

"""The log-log figure of a sweep: both sides of a claim against one parameter, with their fitted lines."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from verification import _wording
from verification._report import _style
lazy from verification._sweep._result import Scaling


def plot_scaling(scaling: Scaling, ax: Axes | None = None) -> Axes:
    """Draw on the given axes, or on a new figure."""
    ax = _style.axes_or_new(ax)
    x = np.array([row[scaling.key] for row in scaling.rows], dtype=float)
    ax.set_xscale("log")
    ax.set_yscale("log" if scaling.measured or scaling.bound else "linear")
    for side, style, marker in (("measured", _style.MEASURED, "o"), ("bound", _style.BOUND, "s")):
        y, error = (np.array([row[column] for row in scaling.rows], dtype=float) for column in (side, f"{side}_error"))
        y = _style.drawable(y)
        if ax.get_yscale() == "log":
            y[y <= 1 / _style.LARGEST_DRAWN] = np.nan
        label = side if np.isfinite(y).any() else f"{side}: no finite, positive value"
        (points,) = ax.plot(x, y, marker=marker, markersize=4, linestyle="", color=style["color"], label=label)
        if (law := getattr(scaling, side)) and np.isfinite(y).any():
            ends = x[np.isfinite(y)][[0, -1]]
            (line,) = ax.plot(ends, np.exp(np.log(law.factor) + law.exponent * np.log(ends)), **style)
            # The legend shows line and marker together, so that its marker is not taken for a point.
            line.set(linewidth=1.1, marker=marker, markersize=4, markevery=[], label=f"{side}: slope {law}")
            points.set_label("_points")
        ax.vlines(x, np.where(error < y, y - error, y / 10), y + _style.drawable(error), color=style["color"], lw=0.8)
    _style.label_ticks(ax.xaxis)
    _style.label_ticks(ax.yaxis)
    ax.set_xlabel(scaling.key.rpartition(".")[2], parse_math=False)
    ax.set_ylabel(f"{_wording.measured_side(scaling.statement)} at the horizon", parse_math=False)
    _style.set_title(ax, scaling.title)
    ax.legend(frameon=False, fontsize=8)
    return ax


def scaling_files(scalings: Sequence[Scaling], pdf: bool) -> Iterator[dict[str, bytes]]:
    """Each scaling's figure, by extension."""
    with _style.paper_style():
        for scaling in scalings:
            yield _style.exported(plot_scaling(scaling, _style.paper_axes()), pdf)

"""The look of every figure: one column of a paper wide, with line styles that survive printing in grey."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike, NDArray
lazy import matplotlib.pyplot as plt

MEASURED: dict[str, Any] = {"color": "#0b4f8a", "linestyle": "-", "linewidth": 1.6}
BOUND: dict[str, Any] = {"color": "#c8551b", "linestyle": (0, (4, 2)), "linewidth": 1.6}
SIMULATED: dict[str, Any] = {"color": "black", "marker": "o", "markersize": 4, "markerfacecolor": "white"}
LARGEST_DRAWN = 1e150  # beyond it Matplotlib's margins and ticks overflow

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_PAPER: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.03,  # a fixed place spares Matplotlib from measuring every label to find one
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sgld-verify",
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.bbox": "standard",
}


class PlainNumbers(Formatter):
    """Tick labels such as 2×10⁻⁴, in Unicode: mathtext would take most of the time of drawing."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        low, high = self.axis.get_view_interval() if self.axis else (-math.inf, math.inf)
        sizes = [abs(value) for value in values if value and low <= value <= high]
        plain = all(1e-3 <= size < 1e5 for size in sizes)
        return [_label(value, plain) for value in values]


def _label(value: float, plain: bool) -> str:
    if plain or not value:
        return f"{value:.10g}".replace("-", "−")
    mantissa, exponent = f"{value:.9e}".split("e")
    factor = {"1": "", "-1": "-"}.get(short := f"{float(mantissa):.10g}", f"{short}×")
    return f"{factor.replace('-', '−')}10{str(int(exponent)).translate(_SUPERSCRIPTS)}"


def drawable(values: ArrayLike) -> NDArray[np.float64]:
    """The values, with gaps where they are too large to draw."""
    numbers = np.asarray(values, dtype=float)
    return np.where(np.abs(numbers) < LARGEST_DRAWN, numbers, np.nan)


def label_ticks(axis: Axis) -> None:
    """Few, readable ticks on an axis whose scale and data are set."""
    axis.set_major_formatter(PlainNumbers())
    if axis.get_scale() == "log":
        low, high = axis.get_view_interval()
        decades = math.log10(high) - math.log10(low)
        if decades > 0.7:
            axis.set_major_locator(LogLocator(subs=(1.0,) if decades > 2 else (1.0, 2.0, 5.0), numticks=7))
        else:
            axis.set_major_locator(MaxNLocator(5))
        axis.set_minor_locator(NullLocator())
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def set_title(ax: Axes, text: str) -> None:
    """A title in which dollar signs are text."""
    ax.set_title(text if len(text) <= 64 else f"{text[:63]}…", parse_math=False)


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (5.2, 3.4)) -> Axes:
    """The caller's axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    return plt.subplots(figsize=size, layout="constrained")[1]


@contextmanager
def paper_style() -> Iterator[None]:
    """Settings for the files that we write, whatever the user's matplotlibrc says."""
    with mpl.rc_context(_PAPER), warnings.catch_warnings():
        # A name may be in any script. SVG keeps it as text, and the viewer finds a font.
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        yield


def paper_axes() -> Axes:
    """Axes with fixed margins, on a figure that pyplot does not hold on to."""
    ax = Figure(figsize=(4.8, 3.1)).add_axes((0.17, 0.145, 0.8, 0.765))
    ax.xaxis.set_label_coords(0.5, -0.115)
    ax.yaxis.set_label_coords(-0.165, 0.5)
    return ax


def wipe(ax: Axes) -> None:
    """Make the axes ready for the next figure. Unlike `clear`, this keeps the ticks, which are slow to build."""
    for artist in [*ax.lines, *ax.collections, *ax.texts]:
        artist.remove()
    ax.containers.clear()
    ax.relim()
    ax.set(xlim=(1, 2), ylim=(1, 2), autoscale_on=True)  # the view of a figure with no finite value


def exported(ax: Axes, pdf: bool) -> dict[str, bytes]:
    """The figure's files by extension. They carry no date, so equal results give equal files."""
    assert isinstance(ax.figure, Figure)
    files = {}
    for kind, date in {"svg": "Date", **({"pdf": "CreationDate"} if pdf else {})}.items():
        buffer = io.BytesIO()
        ax.figure.savefig(buffer, format=kind, metadata={date: None})
        files[kind] = buffer.getvalue()
    return files

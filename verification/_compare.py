"""The true generalization error beside every bound on it, against steps or against n."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

import sde
from verification._claim import Claim
from verification._claims import catalogue, select
from verification._examination import Examination
from verification._quantities import Workspace
from verification._results import Check
from verification._scenario import Scenario
lazy from verification._report._style import axes_or_new, drawable, label_ticks, set_title

TRUTH = "true error"
_AXES = {"steps": "step", "time": "time", "n": "size of the data set, n"}
_ON_THE_ERROR = (sde.parse("gen_error"), sde.parse("abs(gen_error)"))
_COLOURS = ("#c8551b", "#0b4f8a", "#2a7f3f", "#8a3f9e", "#b38f00", "#17939c", "#777777")
_DASHES = ("-", (0, (5, 2)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)))


@dataclass(frozen=True)
class Comparison:
    """`truth` is |E err|, and `bounds` has a curve for each claim, NaN where it does not apply.

    `skipped` gives the reason for each claim that applies nowhere.
    """

    scenario: str
    against: str
    truth: sde.Curve
    bounds: dict[str, sde.Curve]
    skipped: dict[str, str]

    def to_frame(self) -> pd.DataFrame:
        """A column for the true error and for each bound, tightest first."""
        columns = {TRUTH: self.truth.values} | {name: curve.values for name, curve in self.bounds.items()}
        return pd.DataFrame(columns, index=pd.Index(self.truth.times, name=self.against))

    def _repr_html_(self) -> str:
        return str(self.to_frame().T.to_html(float_format="{:.4g}".format))

    def plot(self, ax: Axes | None = None) -> Axes:
        """On logarithmic axes, with the legend in the order of the curves at the right."""
        ax = axes_or_new(ax, size=(7.6, 4.4))
        # Styles go by name and not by rank, so that a bound looks the same in both figures of a scenario.
        choices = itertools.cycle({"linestyle": dash, "color": colour} for dash in _DASHES for colour in _COLOURS)
        styles = dict(zip(sorted(self.bounds), choices, strict=False))
        drawn: list[tuple[sde.Curve, dict[str, Any]]] = [(curve, styles[name]) for name, curve in self.bounds.items()]
        lines = []
        for curve, style in [*drawn[::-1], (self.truth, {"color": "black", "linewidth": 2.4})]:
            values = drawable(np.where(curve.values > 0, curve.values, np.nan))
            alone = bool(np.isfinite(values).sum() == 1)
            lines += ax.plot(curve.times, values, **{"linewidth": 1.3, "marker": "o" * alone, **style})
            low, high = np.maximum(values - curve.error, values / 10), np.minimum(values + curve.error, values * 10)
            ax.fill_between(curve.times, low, high, color=style["color"], alpha=0.15, linewidth=0)
        ax.set(xlabel=_AXES[self.against], ylabel="expected generalization error")
        if any(np.any(curve.values > 0) for curve in (self.truth, *self.bounds.values())):
            ax.set(xscale="log" if self.against == "n" else "linear", yscale="log")
        for axis in (ax.xaxis, ax.yaxis):
            label_ticks(axis)
        set_title(ax, self.scenario)
        legend = ax.legend(
            lines,
            [*reversed(self.bounds), TRUTH],
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            fontsize=8,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
        return ax


def compare_bounds(
    scenario: Scenario,
    against: str = "steps",
    *,
    sizes: Sequence[int] | None = None,
    claims: Sequence[str | Claim] | str | None = None,
    rtol: float = 1e-3,
    seed: int = 0,
) -> Comparison:
    """The expected generalization error and its bounds, at the scenario's checkpoints or at its horizon for several n.

    `against` is "steps" for the chain, "time" for the diffusion, or "n" (the chain, if the scenario has one), with
    `sizes` the values of n. `claims` defaults to every true claim that bounds the error, and the scenario's own.
    """
    if not isinstance(scenario, Scenario):
        raise sde.InputError(f"compare_bounds takes a Scenario, such as verification.load(path), not {scenario!r}")
    if against not in _AXES:
        raise sde.InputError(f"against must be 'steps', 'time' or 'n', not {against!r}")
    if sizes is not None and (against != "n" or not len(sizes)):
        raise sde.InputError("sizes is a list of values of n, for against='n'")
    process = "sgld" if against == "steps" or (against == "n" and scenario.steps is not None) else "langevin"
    asked = [claims] if isinstance(claims, str | Claim) else claims
    menu = select([scenario], asked, False)[0] if asked else [*_true_claims(), *scenario.claims]
    chosen = [claim for claim in menu if claim.process == process and _bounds_the_error(claim)]
    if asked and not chosen:
        raise sde.InputError(f"none of {list(asked)} bounds the expected generalization error of the {process} process")
    # Only the bound of a claim is wanted, so its measured side is not computed.
    jobs = [
        Claim(TRUTH, process=process, measured="0", bound="abs(gen_error)", status="true"),
        *map(_bound_alone, chosen),
    ]
    scenarios = [_resized(scenario, n) for n in sizes or _default_sizes(scenario)] if against == "n" else [scenario]
    with sde.progress(len(scenarios) * len(jobs), "comparing bounds") as advance:
        table: list[list[Check]] = []
        for workspace in (Workspace(each, seed) for each in scenarios):
            table.append([])
            for job in jobs:
                table[-1].append(Examination(job, workspace).run(rtol))
                advance()
    at = [each.data.n for each in scenarios] if against == "n" else table[0][0].at
    columns = {job.name: checks for job, checks in zip(jobs, zip(*table, strict=True), strict=True)}
    curves = {name: _curve(name, checks, at, against) for name, checks in columns.items() if any(c.at for c in checks)}
    if TRUTH not in curves:
        raise sde.InputError(f"the generalization error of {scenario.name} cannot be computed: {table[0][0].reason}")
    skipped = {name: checks[0].reason for name, checks in columns.items() if name not in curves}
    truth = curves.pop(TRUTH)
    order = sorted(curves, key=lambda name: curves[name].values[~np.isnan(curves[name].values)][-1])
    return Comparison(scenario.name, against, truth, {name: curves[name] for name in order}, skipped)


def _true_claims() -> list[Claim]:
    """Of a bound on stability and its twin on the error, which have the same right side, only the twin."""
    known = catalogue()
    return [c for c in known.values() if c.status == "true" and not c.witness_only and f"{c.name}.gen" not in known]


def _bounds_the_error(claim: Claim) -> bool:
    """A bound on stability does, by Theorem 3, provided that it holds for every pair of neighbours alike."""
    if claim.witness_only:
        return False
    measured, relation, bound = claim.sides()
    if relation != "<=" or measured not in (*_ON_THE_ERROR, sde.parse("stability")):
        return False
    words = set() if callable(bound) else {getattr(node, "name", "") for node in sde.walk(bound)}
    return measured in _ON_THE_ERROR or not (callable(bound) or words & {"S", "S'", "L_pair", "switched_hellinger"})


def _bound_alone(claim: Claim) -> Claim:
    if claim.bound is not None:
        return replace(claim, measured="0")
    left, relation, right = claim.statement.partition("<=" if "<=" in claim.statement else ">=")
    return replace(claim, measured="0", bound=right if relation == "<=" else left) if relation else claim


def _default_sizes(scenario: Scenario) -> list[int]:
    least = max(2, 1 if scenario.batch_size == "full" else scenario.batch_size)
    return np.unique(np.geomspace(least, max(scenario.data.n, 32 * least), 6).round().astype(int)).tolist()


def _resized(scenario: Scenario, n: int) -> Scenario:
    """The population stays what it was, although rounding changes the proportions of the data."""
    population = {name: getattr(scenario.population, name) for name in ("points", "probabilities")}
    return scenario.with_values({"population": population}).with_values({"n": n, "dynamics.checkpoints": 1})


def _curve(name: str, checks: Sequence[Check], at: Sequence[float], against: str) -> sde.Curve:
    if against == "n":
        values, errors = np.transpose([(c.bound[-1], c.bound_error[-1]) if c.at else (np.nan, np.nan) for c in checks])
    else:
        values, errors = (np.interp(at, checks[0].at, part) for part in (checks[0].bound, checks[0].bound_error))
    return sde.Curve(np.asarray(at), values, errors, label=name)

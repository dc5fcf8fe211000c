"""Hypothesis strategies for scenarios, so that a conjecture can be a property test.

    @settings(deadline=None)
    @given(scenarios())
    def test_my_bound(scenario):
        (check,) = verify(scenario, [Claim("mine", "kl(S, S') <= beta * L^2 * t / (4 * n^2)")]).checks
        assert check.verdict != "violated"

A failure shrinks towards a linear objective, two data points and round numbers, and Hypothesis prints it as a scenario
file. Every objective has a finite L, every loss is bounded, and no chain explodes.
"""

from typing import Any

from hypothesis import currently_in_test_context, note
from hypothesis import strategies as st

import sde
from verification._scenario import Scenario

__all__ = ["data", "dynamics", "models", "scenarios"]

Section = dict[str, Any]

# Each list starts with what a failure should shrink to. `a` and `b` are constants of the model.
_DATA_TERMS = {
    1: (
        "-z*w",
        "(w - z)^2/2",
        "sin(b*(w - z))",
        "log(1 + (w - z)^2)",
        "sqrt(1 + (w - z)^2)",
        "softplus(-z*w)",
        "z*tanh(b*w)",
        "-exp(-b*(w - z)^2)",
        "abs(w - z)",
    ),
    2: ("-z1*u - z2*v", "sin(u - z1) + z2*tanh(v)", "softplus(-z1*u - z2*v)", "log(1 + (u - z1)^2 + (v - z2)^2)"),
}
_SHARED_TERMS = {
    1: ("", "a*w^2/2", "a*(w^2/2 - 2*sqrt(1 + w^2))", "a*cos(2*w)/2"),
    2: ("", "a*(u^2 + v^2)/2", "a*(u - v)^2/4 + cos(u)/2"),
}
_DOUBLE_WELL = {1: "a*(w^2 - 1)^2/4", 2: "a*(u^2 - 1)^2/4 + (v - u/2)^2/2"}
_LOSSES = {
    1: ("-tanh(z*w)", "1/(1 + (w - z)^2)", "sin(w - z)", "sigmoid(4*(w - z))", "step(-z*w)"),
    2: ("-tanh(z1*u + z2*v)", "1/(1 + (u - z1)^2 + (v - z2)^2)"),
}
_NAMES = {1: (["w"], ["z"]), 2: (["u", "v"], ["z1", "z2"])}


def _check(dimension: int = 1, process: str | None = None) -> None:
    if dimension not in _NAMES:
        raise sde.InputError(f"dimension must be 1 or 2, not {dimension!r}")
    if process not in (None, "langevin", "sgld"):
        raise sde.InputError(f"process must be 'langevin', 'sgld' or None for both, not {process!r}")


@st.composite
def models(draw: st.DrawFn, *, dimension: int = 1, steep: bool = False) -> Section:
    """The `[model]` table. `steep` admits a quartic double well, on which a chain can explode."""
    _check(dimension)
    shared = draw(st.sampled_from(_SHARED_TERMS[dimension] + (_DOUBLE_WELL[dimension],) * steep))
    objective = " + ".join(filter(None, [draw(st.sampled_from(_DATA_TERMS[dimension])), shared]))
    sizes = st.sampled_from([1.0, 0.5, 2.0, 0.25, 1.5])
    constants = {name: draw(sizes) for name in "ab" if f"{name}*" in objective}
    variables, features = _NAMES[dimension]
    loss = draw(st.sampled_from(_LOSSES[dimension]))
    return {"variables": variables, "features": features, "objective": objective, "loss": loss, "constants": constants}


@st.composite
def data(draw: st.DrawFn, *, features: int = 1, max_n: int = 10**6) -> Section:
    """The `[data]` table: two or three distinct points in [-2, 2], n of them in all, and the one that is replaced."""
    if max_n < 2:
        raise sde.InputError(f"max_n must be at least 2, not {max_n}")
    n = draw(st.sampled_from([n for n in (2, 3, 5, 10, 30, 100, 10**4, 10**6) if n < max_n] + [max_n]))
    point = st.tuples(*[st.integers(-8, 8).map(lambda quarters: quarters / 4)] * features)
    points = draw(st.lists(point, min_size=2, max_size=min(3, n), unique=True))
    shares = [draw(st.integers(1, 4)) for _ in points]
    counts = [1 + (n - len(points)) * share // sum(shares) for share in shares]
    counts[0] += n - sum(counts)
    newcomer = draw(st.just(points[1]) | point.filter(lambda candidate: candidate != points[0]))
    return {"points": [list(row) for row in points], "counts": counts, "replace": {"index": 0, "with": list(newcomer)}}


@st.composite
def dynamics(draw: st.DrawFn, *, process: str | None = None) -> Section:
    """The `[dynamics]` table, for "langevin", for "sgld", or by default for both."""
    _check(process=process)
    beta, sigma0 = draw(st.sampled_from([1.0, 2.0, 0.5, 4.0, 8.0])), draw(st.sampled_from([1.0, 0.5, 0.25, 0.1, 1.5]))
    decays: list[float | str] = [0.0, "1/(beta*sigma0^2)", 0.5, 2.0]
    weight_decay = draw(st.sampled_from(decays))
    section: Section = {"beta": beta, "sigma0": sigma0, "weight_decay": weight_decay, "checkpoints": 4}
    if process != "sgld":
        section["time"] = draw(st.sampled_from([1.0, 0.5, 2.0, 0.1, 0.02, 4.0]))
    if process != "langevin":
        decay = 1 / (beta * sigma0**2) if isinstance(weight_decay, str) else weight_decay
        size = min(draw(st.sampled_from([0.1, 0.05, 0.02, 0.005, 0.25])), float(f"{0.3 / max(decay, 1):.1g}"))
        section["steps"] = draw(st.sampled_from([1, 2, 4, 8, 20]))
        section["step_size"] = draw(st.sampled_from([size, f"{size} / sqrt(k)"]))
        section["batch_size"] = draw(st.sampled_from([1, "full", 1, 2]))
    return section


@st.composite
def scenarios(
    draw: st.DrawFn,
    *,
    process: str | None = None,
    dimension: int = 1,
    max_n: int = 10**6,
    model: st.SearchStrategy[Section] | None = None,
) -> Scenario:
    """Whole scenarios, for "langevin", for "sgld", or by default for both.

    `model` draws the `[model]` table in place of `models`; use `hypothesis.strategies.just` to keep your own.
    """
    _check(dimension, process)
    table = draw(models(dimension=dimension, steep=process == "langevin") if model is None else model)
    names = table["features"]
    features = sum(names.values()) if isinstance(names, dict) else len(names)
    rows, settings = draw(data(features=features, max_n=max_n)), draw(dynamics(process=process))
    scenario = Scenario.from_dict({"name": "drawn", "model": table, "data": rows, "dynamics": settings})
    if currently_in_test_context():
        note(f"As a scenario file:\n\n{scenario.to_toml()}")
    return scenario

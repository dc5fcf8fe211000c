"""Divergences from paths: of the laws themselves up to three dimensions, and beyond that an upper bound."""

from functools import partial
from typing import Any

import sde
from verification._quantities import DIVERGENCES, Estimate, NotApplicable, Quantities, divergence_of, law, sampled
from verification._quantities._laws import law_name
from verification._trajectories._sampling import accuracy, path_count, with_stable_step

_FEWEST_PATHS = 1000
_MARGINAL_PATHS = 20  # times the budget: binning needs many paths, and in three dimensions they are cheap


def _divergence(kind: str, q: Quantities, first: sde.Node, second: sde.Node, *option: float) -> Any:
    names, marginal = (law_name(first), law_name(second)), q.scenario.dimension <= 3 and q.data is None
    if names[0] == names[1]:
        return 0.0
    laws, divergence = (law(q, first), law(q, second)), divergence_of(kind, *option)
    if "shifted" in names or any(name.startswith("gibbs") for name in names):
        raise NotApplicable(f"{kind}({', '.join(names)}) needs a grid: paths compare only laws with the same start")

    def measure(q: Quantities) -> sde.Curve:
        options: dict[str, Any] = {"order": divergence.order, "epsilon": divergence.epsilon, **accuracy(q)}
        options["law"] = "marginal" if marginal else "path"
        paths = max(path_count(q), _FEWEST_PATHS) * (_MARGINAL_PATHS if marginal else 1)
        try:
            return with_stable_step(q, partial(sde.divergence, *laws, q.at, kind, paths=paths, **options))
        except sde.InputError as problem:
            raise NotApplicable(f"{kind} needs a grid, since paths cannot measure it: {problem}") from None

    estimate = Estimate.of(q.cached(("sampled", divergence, names), measure))
    if marginal:
        return estimate
    q.notes.upper_bound = True
    # All that is known of the divergence itself is that it lies between 0 and this bound.
    return Estimate.between(estimate.value, 0.0, estimate.high) if q.cautious else estimate


for _kind in DIVERGENCES:
    sampled(_kind)(partial(_divergence, _kind))

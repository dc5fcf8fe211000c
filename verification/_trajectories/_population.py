"""Means over the data sets of the population: the expected generalization error and the two-sample incoherence."""

from typing import Any

import sde
from verification._information import exact_incoherence
from verification._quantities import Estimate, NotApplicable, Quantities, expectation, law, quantity, sampled
from verification._quantities._count_vectors import listed
from verification._quantities._data_sets import budget, drawn, population
from verification._trajectories._means import train_test_gap
from verification._trajectories._sampling import accuracy, path_count, seed

_INCOHERENCE_PATHS = 4  # times the budget, since sixteen paths make one draw
_FEWEST_TO_SAMPLE = 12  # points of the population; with fewer, a quadrature rule may replace the draws
_MOST_EXAMPLES = 50_000_000  # in all the data sets that are drawn at once


@sampled("gen_error")
def _gen_error(q: Quantities) -> Estimate:
    def measure(q: Quantities) -> Estimate:
        # Where every draw is another data set, with its own noise, the scatter over draws includes that of the paths.
        # A diffusion keeps each set's own bar, because its time-step bias does not average out.
        probabilities, sets = population(q)[1], budget(q)
        summed = len(probabilities) < _FEWEST_TO_SAMPLE or listed(q.scenario.data.n, probabilities, 4 * sets)
        independent = q.process == "sgld" and not summed and sets >= 30 and len(drawn(q, sets).counts) == sets
        return expectation(q, lambda q: train_test_gap(q).value if independent else train_test_gap(q))

    return q.but(data=None).cached("sampled gen_error", measure)


def _incoherence(q: Quantities, guess: str) -> Any:
    if (exact := exact_incoherence(q, guess)) is not None:
        return exact
    q.notes.sampled = True
    q, (points, probabilities) = q.but(data=None), population(q)
    paths = _INCOHERENCE_PATHS * path_count(q)
    if paths // 16 * q.scenario.data.n > _MOST_EXAMPLES:
        raise NotApplicable(f"n = {q.scenario.data.n} is too large to draw whole data sets for the incoherence")
    options: dict[str, Any] = {
        "population": sde.Dataset.weighted(points, probabilities),
        "resample": True,
        **accuracy(q),
    }
    options |= {"guess": guess, "paths": paths, "seed": seed(q)}
    return q.cached(("incoherence", guess), lambda q: sde.incoherence(law(q, "S"), q.at, **options))


@quantity("incoherence", process="sgld")
def _with_posterior(q: Quantities) -> Any:
    """E √(Σ η²‖ζ‖²(U − π)²/(2σ²b²)) over data sets, pairs and batches, with π the posterior of the bit U."""
    return _incoherence(q, "posterior")


@quantity("incoherence_half", process="sgld")
def _with_half(q: Quantities) -> Any:
    """The same with π = 1/2."""
    return _incoherence(q, "half")

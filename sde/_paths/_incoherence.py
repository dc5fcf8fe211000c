"""The two-sample incoherence of SGLD: how far the steps tell one training example from a stand-in for it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._curve import Curve
from .._dataset import Dataset
from .._errors import InputError
from .._progress import progress
from .._sgld import SGLD
from ._bars import Interval, Samples, is_constant
from ._dynamics import Batch, batch_gradient, descent, move, normals, uses_all_data
from ._estimates import Accuracy, Estimate, mean_estimate, step_bias
from ._fields import Examples, examples_in
from ._formulas import Gradient
from ._functions import inner, minus
from ._machine import Op, Operand, Tape, Value
from ._plan import Plan, check_size
from ._tables import Choice

GROUP = 16  # Paths that share J, the stand-in and the batches, and so estimate the mean under the root.


def incoherence(
    chain: SGLD,
    times: ArrayLike,
    *,
    population: Dataset | ArrayLike | None = None,
    guess: str = "posterior",
    resample: bool = False,
    root: bool = True,
    paths: int = 10_000,
    seed: int | None = 0,
    confidence: float = 0.999,
    rtol: float = 0.5,
    atol: float = 0.0,
) -> Curve:
    """E sqrt(sum over the steps t whose batch V_t holds J of E[eta^2 |zeta|^2 (U - pi_t)^2 / (2 sigma^2 |V_t|^2)]).

    J is a uniform example of the chain's data, and zeta its gradient minus that of a stand-in drawn from `population`
    (by default the data). pi_t guesses which of the two is in use: the "posterior" given the past, or "half".
    The outer mean is over J, the stand-in and the batches, and the inner one over the noise. With `resample` it is over
    data sets of the same size from the population too, and then sqrt(2) (b - a) times it bounds the expected
    generalization error of a loss in [a, b]. `root=False` omits the root.
    """
    if not isinstance(chain, SGLD):
        raise InputError(f"incoherence is defined for an sde.SGLD chain, not {chain!r}")
    if guess not in ("posterior", "half"):
        raise InputError(f"guess must be 'posterior' or 'half', not {guess!r}")
    population = chain.data if population is None else population
    population = population if isinstance(population, Dataset) else Dataset(population)
    if population.points.shape[1] != chain.data.points.shape[1] or (chain.data.counts % 1).any():
        raise InputError("the population needs the same columns as the data, and the data need whole counts")
    accuracy, plan, group = (
        Accuracy(confidence, rtol, atol),
        Plan.of(chain, times, paths, None, seed),
        GROUP if root else 1,
    )
    draws, generator = -(-plan.paths // group), np.random.default_rng(plan.child_seed(2))
    plan = replace(plan, paths=draws * group, group=group)
    shares = population.counts / population.counts.sum()
    stand_ins = generator.choice(len(shares), draws, p=shares).repeat(group)
    tape = Tape(chain.dimension)
    if resample:
        check_size(draws, 4 * chain.data.n)
        examples = Examples(tape, chain.objective, population.points)
        table = tape.store(generator.choice(len(shares), (draws, chain.data.n), p=shares))
        first = tape.kept(np.arange(draws).repeat(group) * chain.data.n)

        def row_at(position: Value) -> Operand:
            return tape.emit(Op.GATHER, first + position, i=table, j=1)
    else:
        examples, counts = examples_in(tape, chain.objective, chain.data)
        row_at = Choice(tape, counts).at  # type: ignore[assignment]
    watched = tape.kept(generator.integers(chain.data.n, size=draws).repeat(group))
    visits = _Visits(tape, chain, plan, generator)
    if uses_all_data(chain) and not resample:
        gradient, share = batch_gradient(tape, chain), tape.copy(1 / chain.data.n)
    else:
        gradient, share = _batch_and_share(tape, chain, examples, row_at, watched, visits.steps_away)
    visits.count(share)
    stand_in = Examples(tape, chain.objective, population.points).gradient(tape.kept(stand_ins))
    total = _accumulate(tape, chain, gradient, share, minus(stand_in, examples.gradient(row_at(watched))), guess)

    with progress(plan.work, "incoherence") as report:
        estimates = []
        for stop, ensemble in zip(plan.stops, plan.walk(tape, report), strict=True):
            sums = ensemble.read(total) / visits.excess(ensemble, stop) ** (2 if root else 1)
            estimates.append(_estimate(sums.reshape(draws, group), accuracy.risk) if stop else Estimate(0.0, 0.0, 0.0))
    return accuracy.curve(plan, estimates, "incoherence").warned()


class _Visits:
    """Where few paths would draw J by the first time asked for, most are made to draw it once, and weighted down."""

    def __init__(self, tape: Tape, chain: SGLD, plan: Plan, generator: np.random.Generator) -> None:
        self.tape, self.n, last = tape, chain.data.n, max(max(plan.stops), 1)
        first = min((stop for stop in plan.stops if stop), default=1)
        rare = not uses_all_data(chain) and first * int(chain.batch_size) < self.n / 4
        # The chance that the visit comes at step s. Each decade of steps gets the same share; step 0 is no visit.
        harmonic = 1 / np.arange(1, last + 1)
        self.unit = 0.9 * rare / harmonic.sum()
        self.chances = np.append(1 - 0.9 * rare, self.unit * harmonic)
        chosen = generator.choice(last + 1, plan.paths // plan.group, p=self.chances)
        self.step, self.drawn = tape.kept(), tape.kept()
        tape.add(self.step, 1.0)
        self.steps_away = tape.emit(Op.ABS, self.step - tape.kept(chosen.repeat(plan.group))) if rare else None

    def count(self, share: Value) -> None:
        self.tape.add(self.drawn, share / self.step)

    def excess(self, ensemble: Any, stop: int) -> Samples:
        """How much likelier than usual each path's batches so far have been made."""
        return self.n * self.unit * ensemble.read(self.drawn) + self.chances[0] + self.chances[stop + 1 :].sum()


def _batch_and_share(
    tape: Tape,
    chain: SGLD,
    examples: Examples,
    row_at: Callable[[Value], Operand],
    watched: Value,
    steps_away: Value | None,
) -> tuple[list[Operand], Value]:
    """The batch gradient, and the share of the batch that is the watched example. A repeat counts again.

    Where `steps_away` is 0, the first member is the watched example. Without replacement the two change places.
    """
    whole = uses_all_data(chain)
    size = chain.data.n if whole else int(chain.batch_size)
    batch = None if whole else Batch(tape, chain.data.counts * 1.0, size, chain.sampling)
    gradient, share, displaced = Gradient(tape), tape.copy(0.0), tape.copy(0.0)
    with gradient.across_rounds(), tape.loop(size):
        position: Any = batch.position() if batch else tape.emit(Op.COUNT)
        if steps_away is not None:
            later = tape.emit(Op.COUNT)
            tape.copy(tape.select(later, displaced, position), out=displaced)
            swapped = tape.select(tape.emit(Op.ABS, position - watched), position, displaced)
            other = swapped if chain.sampling == "without_replacement" else position
            position = tape.select(steps_away, position, tape.select(later, other, watched))
        examples.add_to(gradient, row_at(position), 1 / size)
        tape.add(share, tape.select(tape.emit(Op.ABS, position - watched), 0.0, 1 / size))
    return gradient.total(), share


def _accumulate(
    tape: Tape, chain: SGLD, gradient: list[Operand], share: Value, zeta: list[Operand], guess: str
) -> Value:
    """Add the step's term to the sum, update the log odds of the example that is in use, and take the step."""
    total, log_odds = tape.kept(), tape.kept()
    reach = share * tape.scheduled("size") / tape.scheduled("noise")
    information = inner(tape, zeta, zeta) * reach * reach * 0.5
    noise = normals(tape) if guess == "posterior" else None
    miss = tape.emit(Op.SIGMOID, -log_odds) if noise else 0.5
    tape.add(total, information, miss, miss)
    if noise:
        tape.add(log_odds, information + reach * inner(tape, zeta, noise))
    move(tape, chain, descent(tape, chain, gradient), noise)
    return total


def _estimate(sums: Samples, risk: float) -> Estimate:
    """From sums[draw, path]. The root of a mean of few paths is low, and half as many paths show by how much."""
    if not (sums < 1e300).all():
        raise InputError("the gradient at an example or at its stand-in is undefined or overflows on some path")
    samples, bias = sums[:, 0], Interval(0.0, 0.0)
    if sums.shape[1] > 1:
        whole, halves = np.sqrt(sums.mean(axis=1)), np.sqrt(sums.reshape(len(sums), 2, -1).mean(axis=2)).mean(axis=1)
        change = float(np.mean(whole - halves))
        samples, bias = 2 * whole - halves, Interval(*(end - change for end in step_bias(whole, halves, risk)))
    limits = (samples[0], samples[0]) if is_constant(samples) and samples[0] > 0 else (0.0, np.inf)
    return mean_estimate(samples, bias, risk, lambda: limits)

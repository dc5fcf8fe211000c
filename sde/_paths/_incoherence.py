"""The two-sample incoherence of SGLD: how far the steps tell one training example from a stand-in for it."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._curve import Curve
from .._dataset import Dataset
from .._errors import InputError
from .._progress import progress
from .._sgld import SGLD
from ._bars import Interval, Samples, is_constant
from ._dynamics import Batch, batch_gradient, descent, move, normals, uses_all_data
from ._estimates import Accuracy, Estimate, mean_estimate, step_bias
from ._fields import Examples
from ._formulas import Gradient
from ._functions import inner, minus, times
from ._machine import Op, Operand, Tape, Value
from ._plan import Plan

GROUP = 16  # Paths that share J, the stand-in and the batches, and so estimate the mean under the root.


def incoherence(
    chain: SGLD,
    times: ArrayLike,
    *,
    population: Dataset | ArrayLike | None = None,
    guess: str = "posterior",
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
    The outer mean is over J, the stand-in and the batches, and the inner one over the noise. Averaged over data sets
    and times sqrt(2) (b - a), it bounds the generalization error of a loss in [a, b]. `root=False` omits the root.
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
    positions = generator.integers(chain.data.n, size=draws)
    stand_ins = generator.choice(len(population.points), draws, p=population.counts / population.counts.sum())
    tape, total = _program(chain, population, positions.repeat(group), stand_ins.repeat(group), guess)

    with progress(plan.work, "incoherence") as report:
        estimates = [
            _estimate(ensemble.read(total).reshape(draws, group), accuracy.risk) if stop else Estimate(0.0, 0.0, 0.0)
            for stop, ensemble in zip(plan.stops, plan.walk(tape, report), strict=True)
        ]
    return accuracy.curve(plan, estimates, "incoherence").warned()


def _program(
    chain: SGLD, population: Dataset, positions: NDArray[np.int64], stand_ins: NDArray[np.int64], guess: str
) -> tuple[Tape, Value]:
    tape = Tape(chain.dimension)
    total, log_odds = tape.kept(), tape.kept()
    examples = Examples(tape, chain.objective, chain.data.points)
    if uses_all_data(chain):
        gradient, share = batch_gradient(tape, chain), 1 / chain.data.n
    else:
        gradient, share = _batch_and_share(tape, chain, examples, tape.kept(positions))
    own = examples.gradient(tape.kept(np.searchsorted(np.cumsum(chain.data.counts), positions, side="right")))
    other = Examples(tape, chain.objective, population.points).gradient(tape.kept(stand_ins))
    gap = times(share * tape.scheduled("size") / tape.scheduled("noise"), minus(other, own))
    noise, information = normals(tape), inner(tape, gap, gap) * 0.5
    miss = tape.emit(Op.SIGMOID, -log_odds) if guess == "posterior" else 0.5
    tape.add(total, information, miss, miss)
    tape.add(log_odds, information + inner(tape, gap, noise))
    move(tape, chain, descent(tape, chain, gradient), noise)
    return tape, total


def _batch_and_share(tape: Tape, chain: SGLD, examples: Examples, watched: Value) -> tuple[list[Operand], Operand]:
    """The batch gradient, and the share of the batch that is the watched example. A repeat counts again."""
    size = int(chain.batch_size)
    batch, gradient, share = Batch(tape, chain.data.counts * 1.0, size, chain.sampling), Gradient(tape), tape.copy(0.0)
    with gradient.across_rounds(), tape.loop(size):
        position = batch.position()
        examples.add_to(gradient, batch.row_at(position), 1 / size)
        tape.add(share, tape.select(tape.emit(Op.ABS, position - watched), 0.0, 1 / size))
    return gradient.total(), share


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

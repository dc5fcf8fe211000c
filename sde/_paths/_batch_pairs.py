"""The likelihood ratio of two minibatch chains whose data differ in a small share.

Each member of a batch is a *shared* example, or with probability `share` a *special* one, which differs between the
chains. The ratio is taken given everything about the batch except whether its last member is special. A step is
then a mixture of two Gaussians, whatever the number of rows, and its ratio differs from 1 by O(1/n). Given the whole
batch it would differ by O(1) once in n steps, which no sample could average.

Special members are drawn more often than the chains draw them, and weighted down, so that n = 1e8 still sees them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._sgld import SGLD
from ._dynamics import Batch, descent, move, normals, uses_all_data
from ._fields import Examples
from ._formulas import Gradient
from ._functions import inner, log_add_exp, minus, softplus, times
from ._machine import Ensemble, Op, Operand, Steps, Tape, Value
from ._pairs import Law, Pair, Weights, rescaled, same_objective, size_ratios
from ._tables import Choice, Row, Table

MOST_ROWS_SUMMED = 100
_REACH = 3.0  # Standard deviations of one step's noise.
_BOOST = 0.08  # Step k draws a special member with probability at least this over k.


class Overlap(NamedTuple):
    """Two data sets on the union of their rows. The counts are scaled to p's total."""

    points: NDArray[np.float64]
    shared: NDArray[np.float64]
    only_p: NDArray[np.float64]
    only_q: NDArray[np.float64]

    @classmethod
    def of(cls, p: SGLD, q: SGLD) -> Overlap:
        points, rows = np.unique(np.vstack([p.data.points, q.data.points]), axis=0, return_inverse=True)
        ours, theirs = (
            np.bincount(own, chain.data.counts, len(points))
            for own, chain in zip(np.split(rows.ravel(), [len(p.data.points)]), (p, q), strict=True)
        )
        theirs = theirs * (ours.sum() / theirs.sum())
        shared, used = np.minimum(ours, theirs), ours + theirs > 0
        return cls(points[used], shared[used], (ours - shared)[used], (theirs - shared)[used])

    @property
    def share(self) -> float:
        return float(self.only_p.sum() / (self.only_p.sum() + self.shared.sum()))


def overlap_of(p: Law, q: Law) -> Overlap | None:
    """None unless they are minibatch chains whose batches can be drawn together."""
    if not (isinstance(p, SGLD) and isinstance(q, SGLD)) or uses_all_data(p) or uses_all_data(q):
        return None
    if p.batch_size != q.batch_size or p.data.points.shape[1] != q.data.points.shape[1]:
        return None
    overlap = Overlap.of(p, q)
    if p.batch_size == 1 or p.sampling == q.sampling == "with_replacement":
        return overlap if overlap.share < 1 else None
    neighbours = p.sampling == q.sampling and p.data.n == q.data.n and overlap.only_p.sum() <= 1
    return overlap if neighbours else None


def _special_counts(chain: SGLD, share: float) -> tuple[NDArray[np.float64], float]:
    """The law of how many special members are revealed (never 1), and the chance of one if none is."""
    size = int(chain.batch_size)
    if share == 0 or size == 1 or chain.sampling == "without_replacement":
        return np.ones(1), size * share
    counts = np.arange(size)
    log_odds = np.cumsum(np.append(0.0, np.log((size - counts) / (counts + 1) * share / (1 - share))))
    law = np.exp(log_odds - log_odds.max())
    law[:2] = law[:2].sum(), 0.0
    return law, size * share / (size * share + 1 - share)


def batch_pair(p: SGLD, q: SGLD, overlap: Overlap, side: NDArray[np.float64], *, hide_row: bool) -> Pair:
    """With `hide_row`, a batch of one is not revealed at all, at the cost of a sum over the rows in every step."""
    tape, size = Tape(q.dimension), int(q.batch_size)
    sides, log_ratio, log_odds, correction = tape.kept(side), tape.kept(), tape.kept(), tape.kept()
    longest = tape.kept()  # The largest squared jump of p's centre to a special member.
    examples = [Examples(tape, chain.objective, overlap.points) for chain in (p, q)]
    revealed_law, chance = _special_counts(q, overlap.share)
    revealed = Choice(tape, revealed_law).draw()
    batch = Batch(tape, overlap.shared, size, q.sampling)
    choices = [Choice(tape, counts if chance else overlap.shared) for counts in (overlap.only_p, overlap.only_q)]

    gradients = [Gradient(tape, bank) for bank in (0, 1)]
    if size > 1:
        with gradients[0].across_rounds(), gradients[1].across_rounds(), tape.loop(size - 1):
            member, is_special = batch.member(), revealed - 1 - tape.emit(Op.COUNT)
            for own, gradient, choice in zip(examples, gradients, choices, strict=True):
                own.add_to(gradient, tape.select(is_special, choice.draw(), member), 1.0)
    others = [gradient.total() for gradient in gradients]

    # The last member. If it is revealed as special, both of its alternatives are that special row.
    member, specials = batch.member(last=True), [choice.draw() for choice in choices]
    usual = [examples[0].gradient(tape.select(revealed, specials[0], member))]
    alike = same_objective(p, q) and not isinstance(revealed, Value)
    usual.append(usual[0] if alike else examples[1].gradient(tape.select(revealed, specials[1], member)))
    drifts = [
        descent(tape, chain, times(1 / size, [a + b for a, b in zip(rest, last, strict=True)]))
        for chain, rest, last in zip((p, q), others, usual, strict=True)
    ]
    unit = tape.scheduled("size") / tape.scheduled("noise")
    gap = times(unit, minus(rescaled(tape, p, q, drifts[0]), drifts[1]))

    def jump(which: int, row: Operand | None) -> Sequence[Operand]:
        """How far, in units of the noise, the step's centre moves if the last member is another row."""
        moved = times(unit * (1 / size), minus(usual[which], examples[which].gradient(row)))
        return moved if which else rescaled(tape, p, q, moved)

    jumps = [jump(which, row) for which, row in enumerate(specials)]
    tape.copy(tape.emit(Op.MAXIMUM, longest, inner(tape, jumps[0], jumps[0])), out=longest)
    hit = tape.select(tape.scheduled("boosted chance") - tape.emit(Op.UNIFORM), 1.0, 0.0)
    from_q = [
        normal + tape.select(sides, offset + hit * ours, hit * theirs)
        for normal, offset, ours, theirs in zip(normals(tape), gap, *jumps, strict=True)
    ]
    landings = minus(from_q, gap), from_q
    common, special = _shift_ratio(tape, gap, from_q), list(map(_shift_ratio, [tape] * 2, jumps, landings, strict=True))
    if hide_row:
        with np.errstate(divide="ignore"):
            log_shares = Row(Table(tape, np.maximum(np.log(overlap.shared / overlap.shared.sum()), -1e300)[:, None]))
        for which, sign in enumerate((1.0, -1.0)):
            total = tape.copy(-1e300)
            with tape.loop(len(overlap.shared)):
                term = log_shares[0] + _shift_ratio(tape, jump(which, None), landings[which])
                tape.copy(log_add_exp(tape, total, term), out=total)
            common, special[which] = common + sign * total, special[which] - total

    true, boosted = (
        [softplus(tape, tape.scheduled(odds) + own) for own in special] for odds in ("odds", "boosted odds")
    )
    tape.add(log_ratio, common + (true[0] - true[1]))
    tape.add(log_odds, common + (boosted[0] - boosted[1]))
    tape.add(correction, tape.scheduled("miss ratio") + (true[1] - boosted[1]))
    move(tape, q, drifts[1], from_q)

    def columns(steps: Steps) -> Steps:
        true = np.full(len(steps["number"]), chance)
        boosted = np.maximum(true, _BOOST / steps["number"] * (chance > 0))
        with np.errstate(divide="ignore"):
            odds, boosted_odds = (np.log(value) - np.log1p(-value) for value in (true, boosted))
        named = {"odds": odds, "boosted odds": boosted_odds, "miss ratio": np.log1p(-true) - np.log1p(-boosted)}
        return {**named, "boosted chance": boosted, **size_ratios(p, q, steps)}

    def weights(ensemble: Ensemble) -> Weights:
        return Weights.of_mixture(*map(ensemble.read, (log_ratio, log_odds, correction)))

    def log_unreached(ensemble: Ensemble, order: float) -> float:
        """A power of the mixture's ratio has a second peak, `order` jumps away, where the special member rules."""
        squared = float(ensemble.read(longest).max())
        if order <= 1 or not chance or order**2 * squared < _REACH**2:
            return -math.inf
        return order * math.log(chance) + order * (order - 1) * squared / 2 + math.log(q.steps)

    return Pair(tape, columns, weights, log_unreached=log_unreached)


def _shift_ratio(tape: Tape, shift: Sequence[Operand], point: Sequence[Operand]) -> Value:
    """ln N(point; shift, I) - ln N(point; 0, I)."""
    return inner(tape, shift, minus(point, times(0.5, shift)))

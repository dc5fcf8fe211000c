"""What one step does to one or two laws: a list of moves, each a drift and a share of the mass.

Two chains with the same steps, noise and kind of batch are `coupled`: their channels are q and the gap p - q, and the
gap is fed by the exact difference of the two steps. Otherwise each law is a channel of its own.
"""

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

import sde
from fokker_planck._axis import Array, Indices
from fokker_planck._chain._batches import Batches
from fokker_planck._chain._gradients import Gradients, RowGradients, check_size
from fokker_planck._chain._moments import MATCHED_DEVIATIONS, MOST_ORDERS, likely_range, matched, order_needed
from fokker_planck._refinement import OutOfReach

MOST_BATCHES = 20_000  # count vectors that are ever listed


def is_full(chain: sde.SGLD) -> bool:
    return chain.batch_size == "full" or (chain.sampling == "without_replacement" and chain.batch_size == chain.data.n)


@dataclass(frozen=True, eq=False)
class Stepper:
    """The step of one chain, or of q and p coupled. `change` is p's gradients minus q's, None if they are the same."""

    gradients: Gradients
    batches: Batches
    change: Gradients | None = None

    @classmethod
    def of(cls, *chains: sde.SGLD) -> Stepper:
        first, last = chains[0], chains[-1]
        if is_full(first):
            each = [Gradients([c.objective.average(c.data.points, c.data.weights)], c.weight_decay) for c in chains]
            batches = Batches([[Fraction(1)]] * len(chains), 1, True)
        else:
            tables: list[dict[tuple[float, ...], Fraction]] = [defaultdict(Fraction) for _ in chains]
            for chain, table in zip(chains, tables, strict=True):
                for z, weight in zip(chain.data.points.tolist(), chain.data.weights, strict=True):
                    table[tuple(z)] += weight * chain.data.n
            rows = list(dict.fromkeys(z for table in tables for z, count in table.items() if count))
            replacement = first.sampling != "without_replacement"
            batches = Batches([[table[z] for z in rows] for table in tables], int(first.batch_size), replacement)
            alike = first.objective is last.objective and first.weight_decay == last.weight_decay
            each = [RowGradients(c.objective, np.array(rows), c.weight_decay) for c in chains[: 2 - alike]]
        change = each[-1] - each[0] if len(each) > 1 else None
        return cls(each[0], batches, None if change is None or change.is_zero else change)

    def listed(self, rows: Array) -> Array:
        """The mean of rows[row, axis, point] over each batch."""
        batches = self.batches
        if batches.number > MOST_BATCHES or batches.number * batches.size > 200 * MOST_BATCHES:
            raise OutOfReach(
                f"batches of {batches.size:,} from {len(rows):,} distinct rows have too many count vectors"
            )
        check_size(batches.number, rows[0])
        return (
            rows
            if len(rows) == 1 or batches.size == 1
            else (batches.shares @ rows.reshape(len(rows), -1)).reshape(-1, *rows.shape[1:])
        )

    def moves(self, points: Array, wavenumbers: Array, accuracy: float) -> tuple[Array, Array]:
        """Drifts [move, axis, point] and mixing [move, to channel, from channel, point or 1].

        `wavenumbers` holds, for each axis, the most radians by which a unit of drift shifts a wave of the law.
        """
        rows, batches = self.gradients(points), self.batches
        if order := self._order(rows, wavenumbers, accuracy):
            check_size(order ** len(points), points)
            drifts, own, gaps = matched(rows, batches, order)
        else:
            drifts, own, gaps = self.listed(rows), batches.probabilities[0, :, None], batches.gaps[:, None]
        if len(batches.counts) == 1:
            return drifts, own[:, None, None]
        zero = np.zeros_like(own)
        if self.change is None:
            # Where the rows that differ pull alike, as on one side of a kink, the two steps are exactly the same.
            alike = (
                np.all(np.ptp(rows[batches.change[:-1] != 0], axis=0) == 0, axis=0)
                if batches.change[:-1].any()
                else False
            )
            if np.any(alike) and (batches.replacement or not batches.change[-1]):
                own, gaps = np.broadcast_arrays(own, gaps * ~alike)
            return drifts, _mixing(own, gaps, own + gaps)
        # The difference of two nearly equal moves is taken between moves set further apart, and scaled back.
        change = self.listed(self.change(points))
        phase = np.max(abs(change) * wavenumbers[:, None], where=np.isfinite(change), initial=1e-200)
        boost = max(1.0, max(np.sqrt(accuracy) / 30, 2e-5) / phase)
        return np.concatenate([drifts + change * f for f in (0, 1, (1 + boost) / 2, (1 - boost) / 2)]), np.concatenate(
            [_mixing(own, zero, zero), _mixing(zero, gaps, own + gaps)]
            + [_mixing(zero, sign * own / boost, zero) for sign in (1, -1)]
        )

    def _order(self, rows: Array, wavenumbers: Array, accuracy: float) -> int:
        """How many moments to match in place of listing the batches; 0 where listing is cheaper or the only way."""
        if self.batches.number <= 8 or self.change is not None:
            return 0
        low, high = likely_range(rows, self.batches, MATCHED_DEVIATIONS)
        phases = (high - low) / 2 * wavenumbers[:, None]
        order = 1 + order_needed(
            0.6 * np.max(phases.sum(axis=0), where=np.isfinite(phases).all(axis=0), initial=0), 10 * accuracy
        )
        return order if order <= MOST_ORDERS[len(phases)] and 1.5 * order ** len(phases) < self.batches.number else 0


def _mixing(law: Array, feed: Array, gap: Array) -> Array:
    return np.array([[law, np.zeros_like(law)], [feed, gap]]).transpose(2, 0, 1, 3)


class Dynamics:
    """The first `last` steps of p, and of q if that is a chain too. The first channel is then q."""

    def __init__(self, p: sde.SGLD, q: sde.SGLD | None, last: int) -> None:
        self.chains = (p,) if q is None else (q, p)
        self.dimension = p.dimension
        self.sizes = np.stack([chain.step_sizes[:last] for chain in self.chains], axis=1)  # [step, channel]
        self.noise = np.stack([chain.noise[:last] for chain in self.chains], axis=1)
        self.coupled = q is not None and not np.ptp([self.sizes, self.noise], axis=2).any() and _same_batches(p, q)
        self.steppers = [Stepper.of(*self.chains)] if self.coupled else self.separately

    @cached_property
    def separately(self) -> list[Stepper]:
        return [Stepper.of(chain) for chain in self.chains]

    @cached_property
    def objectives(self) -> list[sde.Field]:
        """Fields that have every kink and narrow feature of the gradients."""
        return [part.blend for stepper in self.steppers for part in (stepper.gradients, stepper.change) if part]

    @cached_property
    def slopes(self) -> list[sde.Field]:
        """Those fields and their derivatives: a narrow step of an objective is a narrow spike of its gradient."""
        return [field for objective in self.objectives for field in (objective, *objective.gradient())]

    @cached_property
    def kinks(self) -> list[sde.Field]:
        return [kink for objective in self.objectives if objective.is_formula for kink in objective.kinks()]

    @cached_property
    def differ_beyond_a_kink(self) -> bool:
        """Whether the two steps could agree wherever the law is seen, and yet differ further out."""
        if not (self.coupled and self.kinks):
            return False
        q, p = (chain.objective.average(chain.data.points, chain.data.weights) for chain in self.chains)
        return bool((p - q).kinks())

    def extreme_drifts(self, points: Array) -> Array:
        """The least and the greatest drift of any likely batch, [2, axis, point]."""
        ends = []
        for stepper in self.steppers:
            rows = stepper.gradients(points)
            for gradients in (rows, rows + stepper.change(points)) if stepper.change else (rows,):
                ends += likely_range(gradients, stepper.batches)
        return np.stack([np.min(ends, axis=0), np.max(ends, axis=0)])

    def moves(self, points: Array, wavenumbers: Array, accuracy: float) -> tuple[Array, Array, Indices]:
        """Those of `Stepper.moves`, and for each move the channel whose step sizes it takes."""
        parts = [stepper.moves(points, wavenumbers, accuracy) for stepper in self.steppers]
        owner = np.repeat(np.arange(len(parts)), [len(drifts) for drifts, _ in parts])
        if len(parts) == 1:
            return parts[0][0], np.ascontiguousarray(parts[0][1]), owner
        mixing = np.zeros((len(owner), 2, 2, max(shares.shape[-1] for _, shares in parts)))
        for channel, (_, shares) in enumerate(parts):
            mixing[owner == channel, channel, channel] = shares[:, 0, 0]
        return np.concatenate([drifts for drifts, _ in parts]), mixing, owner


def _same_batches(p: sde.SGLD, q: sde.SGLD) -> bool:
    if is_full(p) or is_full(q):
        return is_full(p) and is_full(q)
    alike = p.batch_size == 1 or p.sampling == q.sampling
    return alike and p.batch_size == q.batch_size and p.data.points.shape[1] == q.data.points.shape[1]

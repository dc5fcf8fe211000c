"""One claim on one scenario: hypotheses, both sides, refinement, and the verdict with its reason."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import sde
from verification import _information, _trajectories, _within_step  # noqa: F401  (they add their words)
from verification._claim import Claim
from verification._hypotheses import broken
from verification._quantities import CONDITIONS, Estimate, NotApplicable, Notes, Quantities, Workspace, validate
from verification._results import Check
from verification._sides import Sides, place
from verification._verdict import TIGHT, judge, largest_ratio

FINEST_RTOL = 1e-9
EVERY_STEP_LIMIT = 5000
VANISHING_SCALE = 1e-7  # of an identity whose terms are all zero to within their errors


@dataclass
class Examination:
    """Building one checks the claim's words against the scenario, and computes nothing."""

    claim: Claim
    workspace: Workspace

    def __post_init__(self) -> None:
        claim = self.claim
        self.hypotheses: dict[str, Any] = {}
        self.quantities: Quantities | None = None
        if claim.witness_only:
            return
        try:
            measured, self.relation, bound = claim.sides()
            self.measured, self.bound = (self._valid(side, claim.statement) for side in (measured, bound))
            self.until = claim.until and self._valid(claim.formula(claim.until), claim.until)
            for text in claim.assume:
                if text in CONDITIONS:
                    self.hypotheses[text] = text
                else:
                    left, relation, right = claim.comparison(text)
                    self.hypotheses[text] = self._valid(left, text), relation, self._valid(right, text)
        except sde.InputError as problem:
            raise sde.FormulaError(f"claim {claim.name!r} on {self.workspace.scenario.name}: {problem}") from None

    def _valid(self, side: Any, text: str) -> Any:
        if callable(side):
            return side
        own = self.claim.status == "conjecture"
        return validate(side, text, self.claim.process, self.workspace.scenario, model_constants=own)

    def run(self, rtol: float) -> Check:
        claim, notes = self.claim, Notes()
        check = Check(self.workspace.scenario.name, claim.name, "not_applicable", statement=claim.statement)
        check.source, check.axis = claim.source, "step" if claim.process == "sgld" else "time"
        try:
            if claim.witness_only:
                raise NotApplicable("no scenario can express this statement; the audit evaluates it on a witness")
            q = Quantities(self.workspace, claim.process, self._checkpoints(), rtol, notes)
            for text, hypothesis in self.hypotheses.items():
                check.hypotheses.append((text, False))
                if problem := broken(q, hypothesis):
                    raise NotApplicable(f"the hypothesis {text} fails: {problem}")
                check.hypotheses[-1] = (text, True)
            q, sides = self._refined(self._with_own_horizon(q))
            self.quantities = q
            self._record(check, q, sides)
        except NotApplicable as problem:
            check.reason = str(problem)
        except Exception as problem:  # one check that fails must not lose the others
            cause = str(problem) if isinstance(problem, sde.InputError) else f"{type(problem).__name__}: {problem}"
            check.verdict, check.reason = "inconclusive", f"it could not be computed: {cause}"
        check.constants = {name: constant.value for name, constant in notes.constants.items()} | notes.given
        check.provenance = dict.fromkeys(notes.given, "given") | {
            name: "stated" if constant.status == "contradicted" else constant.status
            for name, constant in notes.constants.items()
        }
        check.details = notes.details | ({"title": claim.title} if claim.title else {})
        check.details |= {"where": dict(claim.where)} if claim.where else {}
        return Check(**check.to_dict())

    def _checkpoints(self) -> Any:
        scenario = self.workspace.scenario
        if self.claim.process == "langevin":
            if scenario.time is None and (not self.until or "noise" in scenario.to_dict()["dynamics"]):
                raise NotApplicable("the scenario gives no dynamics.time")
            return np.ones(1) if scenario.times is None else np.asarray(scenario.times, dtype=float)
        if scenario.steps is None:
            raise NotApplicable("the scenario gives no dynamics.steps and dynamics.step_size")
        trees = [side for side in (self.measured, self.bound) if not callable(side)]
        words = {getattr(node, "name", "") for tree in trees for node in sde.walk(tree)}
        chosen = isinstance(scenario.to_dict()["dynamics"].get("checkpoints"), list)
        if words & {"previous", "rate"} and not chosen and scenario.steps[-1] <= EVERY_STEP_LIMIT:
            return np.arange(1, scenario.steps[-1] + 1)  # a one-step inequality can fail at any single step
        return np.asarray(scenario.steps, dtype=np.int64)

    def _with_own_horizon(self, q: Quantities) -> Quantities:
        if not self.until or not np.isfinite(horizon := np.min(q.evaluate(self.until).value)):
            return q
        count = len(q.at) if q.scenario.times is not None else 40
        return q.but(at=horizon * (np.arange(1, count + 1) / count))

    def _side(self, q: Quantities, side: Any, name: str) -> Estimate:
        estimate = q.estimate(side(q)) if callable(side) else q.evaluate(side)
        if estimate.value.shape not in ((), (1,), q.at.shape):
            raise sde.InputError(f"the {name} has shape {estimate.value.shape} for {len(q.at)} checkpoints")
        estimate = estimate.broadcast(q.at.shape)
        if (undefined := np.isnan(estimate.value)).any() and not q.cautious:
            if q.notes.unconverged:
                raise sde.InputError("; ".join(q.notes.unconverged))
            raise NotApplicable(f"the {name} is undefined {place(q, np.argmax(undefined))}")
        return estimate

    def _sides(self, q: Quantities) -> Sides:
        # The bound comes first because it names the constants, and an infinite one ends the matter at once.
        bound = self._side(q, self.bound, "bound")
        measured = self._side(q, self.measured, "measured side")
        scale = self._scale(q, measured, bound) if self.relation == "==" else None
        error = measured.error + bound.error
        return Sides(measured, bound, judge(measured.value, bound.value, error, identity_scale=scale))

    def _scale(self, q: Quantities, measured: Estimate, bound: Estimate) -> float:
        """Of an identity: its largest term at any checkpoint."""
        terms = [term for side in (self.measured, self.bound) if isinstance(side, sde.Sum) for term in side.terms]
        estimates = (measured, bound, *map(q.evaluate, terms))
        if all(np.all(np.abs(estimate.value) <= estimate.error) for estimate in estimates):
            return VANISHING_SCALE
        return max(np.abs(estimate.value).max() for estimate in estimates)

    def _refined(self, q: Quantities) -> tuple[Quantities, Sides]:
        """Tighten the solves until both sides meet the tolerance, and further while the verdict is open."""
        rtol, sides = q.rtol, self._sides(q)
        for _ in range(2):
            shortfall = sides.shortfall(rtol) if self.relation != "==" else 0.0
            if sides.verdict == "inconclusive" and q.notes.sampled and q.effort == 1:
                finer = q.but(effort=4)
            elif q.notes.unconverged or q.notes.sampled or q.rtol <= FINEST_RTOL:
                break
            elif sides.verdict == "inconclusive":
                finer = q.but(rtol=max(q.rtol / 100, FINEST_RTOL))
            elif shortfall > 1 and "quantile" not in q.notes.details:
                finer = q.but(rtol=max(q.rtol / 10 ** min(np.ceil(np.log10(2 * shortfall)), 3), FINEST_RTOL))
            else:
                break
            attempt = self._sides(finer)
            if sides.verdict != "inconclusive" and np.sum(attempt.error > sides.error) > len(q.at) / 2:
                break
            q, sides = finer, attempt
        return q, sides

    def _doubt(self, q: Quantities, sides: Sides) -> str | None:
        """Why a violation cannot be trusted: it may rest on a constant that was estimated from the wrong side."""
        unproved = [name for name, constant in q.notes.constants.items() if constant.status != "proved"]
        if not (unproved := [*unproved, *q.notes.one_sided]):
            return None
        careful = q.but(cautious=True)
        if self.until and np.min(careful.evaluate(self.until).low) < q.at[-1] * (1 - 1e-4):
            survives = False
        else:
            met = not any(broken(careful, hypothesis) for hypothesis in self.hypotheses.values())
            survives = met and self._sides(careful).verdict == "violated"
            if callable(self.bound) or callable(self.measured):  # a function may have dropped the intervals
                survives &= all(careful[name].error <= 1e-4 * abs(careful[name].value) for name in [*q.notes.constants])
        return None if survives else f"the bound is exceeded, but {', '.join(unproved)} could not be proved"

    def _proved_by_path_laws(self, q: Quantities) -> bool:
        """Whether the claim holds wherever between 0 and its path-law bound each divergence lies."""
        careful = q.but(cautious=True, known={sde.Name(name): q[name] for name in q.notes.constants})
        measured, bound = (self._side(careful, side, "side") for side in (self.measured, self.bound))
        met = not any(broken(careful, hypothesis) for hypothesis in self.hypotheses.values())
        return met and self.relation != "==" and bool(np.all(measured.high <= bound.low))

    def _record(self, check: Check, q: Quantities, sides: Sides) -> None:
        measured, bound, verdict = sides
        if q.notes.upper_bound and not (verdict == "holds" and self._proved_by_path_laws(q)):
            raise NotApplicable("it needs a grid in this many dimensions: the path-law divergence does not prove it")
        reasons = [sides.explanation(q, identity=self.relation == "==")]
        if verdict == "violated" and (doubt := self._doubt(q, sides)):
            verdict, reasons = "inconclusive", [doubt]
        if verdict == "violated" and self.claim.restated:
            reasons.append("this concerns our restatement, and is no report of an error by its authors")
        if q.notes.upper_bound:
            reasons.append("the measured side is the divergence between path laws, an upper bound")
        reasons += [*q.notes.remarks, *(q.notes.unconverged if verdict == "inconclusive" else ())]
        check.verdict, check.reason = verdict, "; ".join(filter(None, reasons))
        # Where both sides of an identity vanish, as by a symmetry, their ratio is one of round-off errors.
        noise = (self.relation == "==" and verdict == "tight") & (sides.error >= TIGHT * np.abs(bound.value))
        check.at, check.ratio = q.at.tolist(), largest_ratio(measured.value, np.where(noise, np.nan, bound.value))
        check.measured, check.bound, check.error = measured.value.tolist(), bound.value.tolist(), sides.error.tolist()
        check.measured_error, check.bound_error = measured.error.tolist(), bound.error.tolist()

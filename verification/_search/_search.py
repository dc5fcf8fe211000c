"""The search, from a claim to a re-checked and simplified instance."""

import time
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import sde
from verification._claim import Claim
from verification._claims import catalogue, select
from verification._results import Check
from verification._scenario import Scenario
from verification._search._families import Document, Family, built_in_families, family_around, model_constants
from verification._search._optimise import climb, first_applicable, scatter, simplify
from verification._search._trials import Trial, Trials
from verification._verify import verify

CHECKS_A_SECOND = 8  # `seconds` buys this many checks, which an ordinary machine does in well under that time
RECHECK_RTOL = 1e-6


@dataclass(frozen=True)
class SearchResult:
    """The worst instance found. `check` is what `run` gives on `scenario`, and `recheck` the same at rtol 1e-6.

    `timed_out` says that the clock ended a stage early, so that a faster machine may find another instance.
    """

    scenario: Scenario
    check: Check
    recheck: Check
    instances: int
    timed_out: bool

    @property
    def ratio(self) -> float | None:
        return self.check.ratio

    def __repr__(self) -> str:
        return f"<SearchResult: the worst of {self.instances} instances is {self.check!r}>"


def search(claim: str | Claim, scenario: Scenario | None = None, *, seed: int = 0, seconds: float = 60) -> SearchResult:
    """Maximise measured/bound over objectives, data and dynamics, within the claim's hypotheses.

    `claim` is an id, the name of one of the scenario's claims, or a Claim. With a scenario the search starts from its
    model, and goes on to other objectives only if that one does not break the claim.
    """
    if not (isinstance(seconds, int | float) and 0 < seconds <= 1e6):
        raise sde.InputError(f"seconds must be a positive number, at most 1e6, not {seconds!r}")
    if not isinstance(scenario, Scenario | None):
        raise sde.InputError(f"search starts from a Scenario, such as verification.load(path), not {scenario!r}")
    claim = _resolved(claim, scenario)
    finish = partial(_finished, claim, scenario)
    stages = _stages(claim, scenario)
    total = max(round(CHECKS_A_SECOND * seconds), 30)
    start = time.monotonic()
    with sde.progress(total, f"searching for the worst case of {claim.name}") as advance:
        trials, spent = Trials(claim, seed, finish, advance), 0.0
        for families, share in stages:
            spent += share
            _explore(trials, families, round(share * total), start + spent * seconds)
            if trials.found_violation:
                break
        trials.allow(60, start + seconds)
        return _confirmed(trials, trials.ranked())


def _explore(trials: Trials, families: list[Family], checks: int, deadline: float) -> None:
    """Climb from the plainest instance, since simple extremes are the rule; then from the best of each family."""
    end = len(trials.done) + checks
    trials.allow(round(0.45 * checks), deadline)
    if plainest := first_applicable(trials, families[0]):
        climb(trials, plainest)
    if trials.found_violation:
        return
    trials.allow(round(0.2 * checks), deadline)
    leaders = scatter(trials, families)
    trials.allow(end - len(trials.done), deadline)
    for leader in leaders:
        climb(trials, leader)
        if trials.found_violation:
            return


def _resolved(claim: str | Claim, scenario: Scenario | None) -> Claim:
    if not isinstance(claim, Claim):
        (found,) = select([scenario or _plain_scenario()], [claim], False)
        if len(found) > 1:
            raise sde.InputError(f"search takes one claim, and {claim!r} matches {', '.join(c.name for c in found)}")
        (claim,) = found
    if claim.witness_only:
        raise sde.InputError(f"no scenario can express {claim.name}, so it cannot be searched: see the audit")
    claim.validate(scenario or _plain_scenario())
    return claim


def _plain_scenario() -> Scenario:
    family = built_in_families(catalogue()["prop1"])[0]
    return Scenario.from_dict(family.document(family.plain))


def _stages(claim: Claim, scenario: Scenario | None) -> list[tuple[list[Family], float]]:
    """The families to search in turn, each group with its share of the budget. The rest is kept for simplifying."""
    others = [family for family in built_in_families(claim) if _can_state(claim, scenario, family)]
    if scenario is None:
        return [(others, 0.85)]
    own = [family_around(scenario, claim)]
    return [(own, 0.35), (others, 0.5)] if others else [(own, 0.85)]


def _can_state(claim: Claim, scenario: Scenario | None, family: Family) -> bool:
    """Not if the claim names a variable or a constant of the user's own model."""
    try:
        claim.validate(Scenario.from_dict(_finished(claim, scenario, family.document(family.plain))))
    except sde.InputError:
        return False
    return True


def _finished(claim: Claim, origin: Scenario | None, document: Document) -> Document:
    """A file that `run` can check: the claim is in it, and constants are found from its model rather than stated."""
    kept: Document = {
        key: document[key] for key in ("credit", "model", "data", "population", "dynamics") if key in document
    }
    kept = {"name": "worst", "description": f"The worst instance that a search found for {claim.name}."} | kept
    if origin is not None:
        in_model = model_constants(origin)
        conjectured = {name: value for name, value in origin.constants.items() if name not in in_model}
        kept["model"] = kept["model"] | {"constants": conjectured | kept["model"].get("constants", {})}
        kept |= {"assumptions": {"delta": origin.delta}, "budget": origin.budget}
    if claim == catalogue().get(claim.name):
        return kept | {"checks": [claim.name]}
    entry = {"name": claim.name, "statement": claim.statement, "process": claim.process, "assume": list(claim.assume)}
    in_words = not (callable(claim.measured) or callable(claim.bound) or claim.where or claim.until)
    return kept | {"claims": [entry]} if in_words else kept


def _confirmed(trials: Trials, ranked: list[Trial]) -> SearchResult:
    """The best instance whose verdict survives a tighter tolerance, simplified if the simpler one survives too."""
    if not ranked:
        reasons = Counter(trial.check.reason for trial in trials.done.values() if trial.check)
        example = f": for example, {reasons.most_common(1)[0][0]}" if reasons else ""
        raise sde.InputError(
            f"none of the {len(trials.done)} instances tried could decide {trials.claim.name}{example}"
        )
    for trial in chain([simplify(trials, ranked[0])], ranked):
        assert trial.scenario is not None and trial.check is not None
        (recheck,) = verify(trial.scenario, [trials.claim], rtol=RECHECK_RTOL, seed=trials.seed).checks
        result = SearchResult(trial.scenario, trial.check, recheck, len(trials.done), trials.timed_out)
        if (recheck.verdict == "violated") == trial.is_violation:
            return result
    doubt = replace(result.check, verdict="inconclusive", reason="a tighter tolerance gives another verdict")
    return replace(result, check=doubt)

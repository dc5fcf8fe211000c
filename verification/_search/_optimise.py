"""The three moves of a search: scatter, climb, simplify."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.stats import qmc

from verification._search._families import Family
from verification._search._knobs import Choice, Range
from verification._search._trials import UNUSABLE, OutOfBudget, Trial, Trials, scores

_GAIN = 2e-4  # a relative gain below this is not worth another round
_SIMPLICITY = 2e-3  # the share of the score that a simpler instance may lose


def first_applicable(trials: Trials, family: Family) -> Trial | None:
    """The plain setting, with one choice changed if the claim needs that: full batches, say."""
    choices = [(name, knob.options) for name, knob in family.knobs.items() if isinstance(knob, Choice)]
    with suppress(OutOfBudget):
        for change in [{}, *({name: options[1]} for name, options in choices if len(options) > 1)]:
            if (trial := trials.run(family, {**family.plain, **change})).score > UNUSABLE:
                return trial
    return None


def scatter(trials: Trials, families: Sequence[Family]) -> list[Trial]:
    """Try Halton points until the budget ends. Gives the best of each family, the best first."""
    samplers = [qmc.Halton(len(family.knobs), rng=trials.seed + index) for index, family in enumerate(families)]
    random, tried = np.random.default_rng(trials.seed), []
    with suppress(OutOfBudget):
        for turn in range(10 * trials.limit):
            for family, sampler in zip(families, samplers, strict=True):
                # Every other point moves only some knobs, because hypotheses and extremes often lie at plain values.
                chosen = random.random(len(family.knobs)) < (1.0 if turn % 2 else 0.5)
                moves = zip(family.knobs.items(), sampler.random()[0].tolist(), chosen, strict=True)
                setting = {name: knob.value(at) if move else knob.plain for (name, knob), at, move in moves}
                tried.append(trials.run(family, setting))
    leaders = {id(trial.family): trial for trial in sorted(tried, key=_score) if trial.score > UNUSABLE}
    return sorted(leaders.values(), key=_score, reverse=True)


def climb(trials: Trials, start: Trial) -> None:
    """Knob by knob first, since extremes tend to lie at the end of a range; then Nelder-Mead on those that matter."""
    family = start.family
    with suppress(OutOfBudget):
        # Choices come last, so that each has been given its best numbers before it is dropped.
        names = sorted(family.knobs, key=lambda name: isinstance(family.knobs[name], Choice))
        best, telling = _sweep(trials, max(_cut_short(trials, start), start, key=_score), names, 0.25)
        best, _ = _sweep(trials, best, telling, 0.1)
        ranges = {name: knob for name in telling if isinstance(knob := family.knobs[name], Range)}
        if not ranges:
            return

        def loss(positions: np.ndarray) -> float:
            values = {name: knob.value(at) for (name, knob), at in zip(ranges.items(), positions.tolist(), strict=True)}
            return -trials.run(family, {**best.setting, **values}).score

        origin = np.clip([knob.position(best.setting[name]) for name, knob in ranges.items()], 0, 1)
        simplex = np.vstack([origin, origin + np.diag(np.where(origin > 0.5, -0.06, 0.06))])
        options = {"initial_simplex": simplex, "adaptive": True, "xatol": 1.0, "fatol": _GAIN * abs(best.score)}
        options["maxfev"] = 12 * len(origin)
        minimize(loss, origin, method="Nelder-Mead", bounds=[(0, 1)] * len(origin), options=options)


def _sweep(trials: Trials, best: Trial, names: list[str], stride: float) -> tuple[Trial, list[str]]:
    """Improve one knob after another. Also gives the knobs that changed the score at all."""
    telling = []
    for name in names:
        knob = best.family.knobs[name]
        values = knob.options if isinstance(knob, Choice) else [knob.plain]
        tried = [best, *(trials.run(best.family, {**best.setting, name: value}) for value in values)]
        for step in (stride, -stride) if isinstance(knob, Range) else ():
            tried += _stride(trials, max(tried, key=_score), name, step)
        if any(trial.score not in (best.score, UNUSABLE) for trial in tried):
            telling.append(name)
        best = max(tried, key=_score)
    return best, telling


def _stride(trials: Trials, best: Trial, name: str, step: float) -> list[Trial]:
    """Go on in one direction while that helps: faster at first, and by halves once a hypothesis bars the way."""
    knob, barred = best.family.knobs[name], False
    assert isinstance(knob, Range)
    tried = []
    while abs(step) > 0.004:
        position = float(np.clip(knob.position(best.setting[name]) + step, 0, 1))
        tried.append(trials.run(best.family, {**best.setting, name: knob.value(position)}))
        if tried[-1].score == UNUSABLE:
            barred = True
        elif tried[-1].score > best.score + _GAIN * abs(best.score):
            best = tried[-1]
        else:
            break
        step *= 0.5 if barred else 2.0
    return tried


def _score(trial: Trial) -> float:
    return trial.score


def simplify(trials: Trials, best: Trial) -> Trial:
    """Plain values and round numbers, wherever they cost next to nothing and keep a violation."""
    floor = best.score - _SIMPLICITY * abs(best.score)
    with suppress(OutOfBudget):
        for name, knob in best.family.knobs.items():
            for value in knob.simpler(best.setting[name]):
                trial = trials.run(best.family, {**best.setting, name: value})
                if trial.score >= floor and trial.is_violation >= best.is_violation:
                    best = trial
                    break
        shorter = _cut_short(trials, best)
        if shorter.score >= floor and shorter.is_violation >= best.is_violation:
            best = shorter
    return best


def _cut_short(trials: Trials, trial: Trial) -> Trial:
    """End at the worst checkpoint: what follows it costs time and adds nothing."""
    horizon = "time" if trials.claim.process == "langevin" else "steps"
    if trial.check is None or horizon not in trial.setting:
        return trial
    end = trial.check.at[int(np.argmax(scores(trial.check)))]
    return trials.run(trial.family, {**trial.setting, horizon: float(f"{end:.6g}") if horizon == "time" else end})

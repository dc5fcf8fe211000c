"""The claims on instances whose two sides are known."""

import math
from dataclasses import replace

import numpy as np
import pytest

import verification
from verification import Claim, verify

HEADLINE = list(verification.catalogue())[:9]
MATCHED = {"dynamics.weight_decay": "1/(beta*sigma0^2)"}


def check(scenario, claim, **options):
    (result,) = verify(scenario, [claim], **options).checks
    return result


def assert_sides(result, measured, bound, verdict="holds"):
    assert result.verdict == verdict, result.reason
    assert result.measured[-1] == pytest.approx(measured, rel=1e-5, abs=0)
    assert result.bound[-1] == pytest.approx(bound, rel=1e-5, abs=0)


@pytest.mark.parametrize(
    ("claim", "changes", "measured", "bound"),
    [
        ("prop1.hellinger", {}, 7.49268e-5, 8e-4),
        ("prop1", {}, 0.00403804, 0.0565685),
        ("prop2.kl", {}, 1.82446, 4.19178),
        ("prop3.kl", MATCHED, 0.836318, 1.93812),
        ("lemma2", {}, 0.00406153, 0.0146586),
        ("lemma5", {}, 1.11556, 8),
        ("lemma5.rate", {"dynamics.time": math.log(2) / 16}, 0.109356, 2.07944),
    ],
)
def test_double_well(claim, changes, measured, bound):
    result = check(verification.load("double-well").with_values(changes), claim)
    assert_sides(result, measured, bound)
    assert all(np.array(result.error) <= 1e-4 * (np.abs(result.measured) + np.abs(result.bound)))


@pytest.mark.parametrize(
    ("claim", "changes", "quantile", "largest"), [("prop2", {}, 0.229, 0.541), ("prop3", MATCHED, 0.276, 0.608)]
)
def test_double_well_failure_probabilities(claim, changes, quantile, largest):
    scenario = verification.load("double-well").with_values(changes | {"dynamics.checkpoints": 2})
    small = check(scenario.with_values({"n": 10}), claim)
    assert (small.verdict, small.measured[-1], small.error[-1], small.bound[-1]) == ("holds", 0, 0, 0.05)
    assert (round(small.details["quantile"], 3), round(small.details["largest_rho"], 3)) == (quantile, largest)
    large = check(scenario, claim)
    assert (large.verdict, large.measured[-1]) == ("holds", 0)
    assert large.error[-1] < 1e-6
    assert large.details["quantile"] == pytest.approx(
        quantile, rel=0.05
    )  # the radius and the error both go as 1/sqrt(n)


@pytest.mark.parametrize(
    ("claim", "measured", "bound"),
    [
        ("prop1.hellinger", 9.98702e-5, 2e-4),
        ("prop1.hellinger.sharp", 9.98702e-5, 9.99950e-5),
        ("prop1.kl", 3.99501e-4, 4e-4),
        ("prop1", 0.0225527, 0.0282843),
        ("prop1.sharp", 0.0225527, 0.0225668),
        ("thm5", 0.0225527, 0.0282843),
        ("thm5.hellinger", 9.98702e-5, 2e-4),
    ],
)
def test_constant_drift(claim, measured, bound):
    scenario = verification.load("constant-drift").with_values({"dynamics.batch_size": "full"})
    assert_sides(check(scenario, claim), measured, bound)


def test_expected_generalization_error_under_constant_drift():
    scenario = verification.load("constant-drift").with_values({"model.loss": "-sign(w*z)"})
    assert_sides(check(scenario, "prop1.gen"), 0.0111665, 0.0282843)


@pytest.mark.parametrize("n", [10, 10**6, 10**8])
def test_sharp_bound_at_any_size(n):
    result = check(verification.load("constant-drift").with_values({"n": n}), "prop1.hellinger.sharp")
    assert_sides(result, -math.expm1(-((4 / n) ** 2) / (8 * 2.0025)), -math.expm1(-1 / n**2))


@pytest.mark.parametrize(
    ("claim", "objective", "decay", "time", "measured", "bound"),
    [
        ("prop2.kl", "w^2/2 - w", 0, 2 * math.log(3), 0.395062, 0.666667),
        ("prop3.kl", "-w", 1, 2 * math.log(3), 0.395062, 0.666667),
        ("prop2.kl", "-w^2/4", 0, 2, 8.08156, 12.9531),
        ("prop3.kl", "-3*w^2/4", 1, 8, 4465.39, 6702.70),
    ],
)
def test_gradient_energy(build, claim, objective, decay, time, measured, bound):
    assert_sides(check(build(objective, weight_decay=decay, time=time, checkpoints=4), claim), measured, bound)


def test_lemma5_is_all_but_attained(build):
    scenario = build("-z*w", replace=(1, 0), sigma0=0.05, time=math.log(2))
    assert_sides(check(scenario, "lemma5"), 7.97011, 8)
    assert_sides(check(scenario, "lemma5.rate"), 2.07570, 2.07944)


def test_lemma2_needs_small_steps(build):
    line = {"points": (0, 1), "replace": (1, 0), "sigma0": 0, "steps": 1}
    small = check(build("-z*w", counts=(99, 1), step_size=math.log(2), **line), "lemma2")
    assert small.ratio == pytest.approx(0.544726, rel=1e-5)
    scenario = build("-z*w", counts=(999, 1), step_size=8, **line)
    refused = check(scenario, "lemma2")
    assert refused.verdict == "not_applicable"
    assert "eta <=" in refused.reason
    regardless = check(scenario, replace(verification.catalogue()["lemma2"], assume=()))
    assert (regardless.verdict, round(regardless.ratio, 4)) == ("violated", 1.5733)


@pytest.mark.parametrize(("claim", "sigma0", "ratio"), [("eq67", 1, 0.331943), ("eq68", 1.1, 0.276873)])
def test_summed_bounds_of_the_chain(build, claim, sigma0, ratio):
    scenario = build("-3*w^2/4", sigma0=sigma0, weight_decay=1, steps=1600, step_size=0.01, checkpoints=[1600])
    result = check(scenario, claim)
    assert (result.verdict, result.ratio) == ("holds", pytest.approx(ratio, rel=1e-5))


def test_first_step_of_lemma3(build):
    scenario = build("w", sigma0=0.05, steps=1, step_size=1)
    assert_sides(check(scenario, "lemma3"), 0.249688, 0.5)
    assert_sides(check(scenario, "eq66"), 0.249688, 1)


@pytest.mark.parametrize(
    ("n", "delta", "claim", "failure", "quantile"),
    [
        (5, 0.01, "prop2.printed", 0.03125, None),
        (100, 0.01, "prop3.printed", 0.0176001, None),
        (11, 0.01, "prop2", None, 0.72193),
        (26, 0.05, "prop3", 0.00249392, None),
    ],
)
def test_coin_flips(build, n, delta, claim, failure, quantile):
    extra = {"assumptions": {"delta": delta}, "population": {"points": [[-1], [1]], "probabilities": [0.5, 0.5]}}
    result = check(build("0", (-1, 1), (n - 1, 1), loss="z", weight_decay=1, time=1, extra=extra), claim)
    assert result.verdict == ("violated" if claim.endswith("printed") else "holds")
    assert failure is None or result.measured[-1] == pytest.approx(failure, rel=1e-5)
    assert quantile is None or result.details["quantile"] == pytest.approx(quantile, rel=1e-5)


def test_gaussian_privacy_is_attained(build):
    scenario = build("w^2/2 - z*w", (0,), (1,), replace=(0, 1), beta=2, sigma0=0, steps=160, step_size=0.05)
    assert_sides(check(scenario, "bok_su_altschuler.kl"), 0.974468267731, 0.974468267731, "tight")


@pytest.mark.parametrize("name", HEADLINE)
def test_the_checker_can_say_no(name):
    """Each headline claim holds, and is violated once its bound is shrunk below what was measured."""
    scenario = verification.load("double-well").with_values(MATCHED | {"n": 10, "dynamics.checkpoints": 2})
    claim = verification.catalogue()[name]
    original = check(scenario, claim)
    assert original.verdict == "holds"
    if "quantile" in original.details:
        statement = claim.statement.replace(", s *", f", {0.8 * original.details['quantile']} * s *")
    else:
        statement = claim.statement.replace("<=", f"<= {0.999 * original.ratio} *")
    assert check(scenario, replace(claim, statement=statement)).verdict == "violated"


def test_every_headline_claim_applies_in_three_built_in_scenarios():
    cheap = {"dynamics.checkpoints": 1}
    scenarios = [verification.load(name).with_values(cheap) for name in ("quadratic", "fence-sitting", "ring", "iris")]
    for name in HEADLINE:
        claim = verification.catalogue()[name]
        hypotheses = Claim(name, "0 <= 1 + 0 * (L + C + s)", process=claim.process, assume=claim.assume)
        assert {result.verdict for result in verify(scenarios, [hypotheses]).checks} == {"holds"}, name

import dataclasses
import math

import numpy as np
import pytest

import verification
from verification._audit import _findings, _witnesses

# (claim, instance): the left and right sides, by hand or by independent quadrature, at the given checkpoint.
SIDES = {
    ("thm4.printed", "rare-set"): (10, "3.16228", "1.35863"),
    ("eq17.printed", "signed-loss"): (0.2, "0.159311", "0.141245"),
    ("prop2.printed", "fair-coins"): (1, "0.0312500", "0.0100000"),
    ("prop3.printed", "fair-coins"): (1, "0.0312500", "0.0100000"),
    ("eq38.printed", "overshoot"): (2, "0.544773", "0.125000"),
    ("eq40.printed", "long-step"): (1, "0.221199", "0.125000"),
    ("thm6.stability.printed", "short-step"): (1, "0.0564072", "0.0353553"),
    ("thm6.printed", "orthogonal-points"): (5, "0.0356778", "0.0353553"),
    ("lemma4.printed", "steep-example"): (1, "0.0139367", "0.00577171"),
    ("eq51.printed", "separated-laws"): (100, "0.000821861", "0.000577171"),
    ("thm8.printed", "large-loss"): (1, "1.15756", "0.200000"),
    ("thm8.printed", "trap"): (10_001, "1.1826", "0.1602"),
    ("thm8.stability.printed", "trap-on-a-line"): (10_001, "1.2597", "0.1133"),
    ("eq60.printed", "pure-noise"): (1, "3.00000", "2.00000"),
    ("lemma3.printed", "pure-noise"): (1, "0.0472674", "0.0000000"),
    ("eq64.printed", "constant-gradient"): (1, "0.0238095", "0.00500000"),
    ("eq66.printed", "pure-noise"): (1, "0.0472674", "0.0000000"),
    ("eq67.variance.printed", "matched-decay"): (1, "1.16000", "1.00000"),
    ("eq68.variance.printed", "strong-decay"): (1, "1.24270", "1.21198"),
    ("thm10.printed", "fair-coins"): (1, "0.0312500", "0.0100000"),
    ("slides.sgld.printed", "peeking-estimate"): (1, "0.475889", "0.00236223"),
    ("lemma2.pair_only", "outlying-pair"): (1, "0.0197536", "0.00416277"),
    ("lemma2.any_step", "oversized-step"): (1, "0.00222501", "0.00141421"),
}


@pytest.fixture(scope="module")
def results():
    return verification.audit(rtol=1e-7)


def test_everything_comes_out_as_recorded(results):
    assert [(c.claim, c.verdict, c.reason) for c in results.checks if c.verdict != c.expected] == []
    assert results.exit_status == 0
    for printed, corrected in zip(results.checks[::2], results.checks[1::2], strict=True):
        assert printed.scenario == corrected.scenario and printed.details["correction"] == corrected.claim
        assert printed.verdict == "violated" and verification.catalogue()[corrected.claim].status == "true"
        assert all(printed.details[key] for key in ("instance", "fix", "evidence"))


def test_every_false_claim_of_the_catalogue_is_refuted(results):
    false = {name for name, claim in verification.catalogue().items() if claim.status == "false"}
    assert false <= {check.claim for check in results.checks if check.verdict == "violated"}
    assert {(check.claim, check.scenario) for check in results.checks[::2]} == set(SIDES)


@pytest.mark.parametrize("key", SIDES, ids="-".join)
def test_both_sides_to_the_digits_given(results, key):
    (check,) = [check for check in results.checks if (check.claim, check.scenario) == key]
    at, *digits = SIDES[key]
    for values, text in zip((check.measured, check.bound), digits, strict=True):
        assert f"{values[check.at.index(at)]:.{len(text.partition('.')[2])}f}" == text


def test_a_counterexample_that_fails_changes_the_exit_status(monkeypatch):
    (finding,) = [finding for finding in _findings.FINDINGS if finding.printed == "eq40.printed"]
    monkeypatch.setattr("verification._audit._run.FINDINGS", [dataclasses.replace(finding, instance="short-step")])
    results = verification.audit()
    assert results.checks[0].verdict == "holds" and results.exit_status == 1


@pytest.mark.parametrize("size", [10, 100, 10_000])
def test_the_rare_set_meets_the_hypothesis_of_theorem_4(size):
    u = np.geomspace(1e-2, 1e4, 2000)
    log_cosh = np.logaddexp(u * size**0.5, -u * size**0.5) - math.log(2)
    assert np.all(np.logaddexp(math.log1p(-math.exp(-size)), log_cosh - size) <= u**2 / 2)


def test_the_orthogonal_points_by_simulation():
    """The closed form against the definition."""
    size, step, rng = 5, 0.01, np.random.default_rng(0)
    points = np.eye(size) / math.sqrt(2)
    w = step * points[0] + math.sqrt(2 * step) * rng.normal(size=(2_000_000, size))
    losses = -np.sign(w @ (points - points.mean(axis=0)).T - step * (size - 2) / (4 * size))
    assert np.mean(losses.mean(axis=1) - losses[:, 0]) == pytest.approx(
        _witnesses.orthogonal_points()[0].measured[1], abs=2e-3
    )


def test_the_closed_form_of_the_trap_agrees_with_the_chain_on_a_line(results):
    (check,) = [check for check in results.checks if check.claim == "thm8.stability.printed"]
    without, with_it = _witnesses._trapped(np.arange(2.0))
    assert abs(check.measured[-1] - 2 * (with_it - without)) <= check.error[-1] + 1e-9

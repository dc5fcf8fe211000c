import math

import numpy as np
import pytest
from scipy import integrate, stats

import verification


def scenario(objective, counts=(6, 4), variables=("w",), **dynamics):
    return verification.Scenario.from_dict(
        {
            "model": {"variables": list(variables), "objective": objective, "loss": "tanh(w - z)"},
            "data": {"points": [[-0.5], [0.5]], "counts": list(counts), "replace": {"index": 0, "with": [0.25]}},
            "dynamics": {"beta": 2.0, "sigma0": 0.4, "steps": 4, "step_size": 0.2} | dynamics,
        }
    )


def measure(instance, formula):
    claim = verification.Claim("measurement", f"{formula} <= 100", process="sgld")
    (check,) = verification.verify(instance, [claim]).checks
    assert check.verdict == "holds", check.reason
    return np.array(check.measured), np.array(check.error)


def test_the_drift_gap_of_a_second_step_against_its_gaussian_mixture():
    """With f = (w - z)^2/2 the law inside step 2 has one normal component for each pair of examples."""
    eta, n = 0.2, 10
    std = math.sqrt((0.16 * (1 - eta) ** 2 + eta) * (1 - eta) ** 2 + eta)
    others = {-0.5: 5 / 9, 0.5: 4 / 9}

    def law(y, own):
        density = pull = 0.0
        for first, chance in [*((z, share * (1 - 1 / n)) for z, share in others.items()), (own, 1 / n)]:
            for z, share in others.items():
                shared, replaced = (
                    chance * share * stats.norm.pdf(y, eta * ((1 - eta) * first + x), std) for x in (z, own)
                )
                density += (1 - 1 / n) * shared + replaced / n
                pull += (z - own) * replaced / n
        return density, pull / density

    y = np.linspace(-8, 8, 801)
    (p, g), (q, h) = law(y, -0.5), law(y, 0.25)
    values, error = measure(scenario("(w - z)^2/2", steps=2), "drift_gap")
    assert abs(values[-1] - np.trapezoid(np.sqrt(p * q) * (g - h) ** 2, y)) <= error[-1] <= 1e-4 * values[-1]


def test_a_coordinate_that_the_data_do_not_touch_leaves_the_drift_gap_alone():
    line, plane = (
        measure(scenario(f, variables=names, steps=2, sigma0=0.0), "drift_gap")
        for f, names in [("sin(w - z)", "w"), ("sin(w - z) + v^2/2", "wv")]
    )
    assert np.all(abs(line[0] - plane[0]) <= line[1] + plane[1])


def test_the_rate_inside_a_step_against_two_gaussians():
    def hellinger(t):
        return -math.expm1(-((0.75 * t) ** 2) / (8 * ((1 - 3 * t) ** 2 * 0.16 + t)))

    values, error = measure(scenario("3*w^2/2 - z*w", steps=1), "replaced_step_rate")
    assert abs(values[0] - (hellinger(0.2 + 1e-6) - hellinger(0.2 - 1e-6)) / 2e-6) <= error[0] + 1e-9


def test_the_switched_chain_against_its_gaussian_mixture():
    """For a linear objective the draws add up: two steps on S, then two on S or on S'."""

    def law(y, later):
        centres, weights = np.zeros(1), np.ones(1)
        for chances in ([0.6, 0.4, 0.0],) * 2 + (later,) * 2:
            centres, weights = np.add.outer(centres, [-0.1, 0.1, 0.05]).ravel(), np.outer(weights, chances).ravel()
        return weights @ stats.norm.pdf(y, centres, math.sqrt(0.16 + 0.8))

    truth = integrate.quad(lambda y: (law(y, [0.6, 0.4, 0]) ** 0.5 - law(y, [0.5, 0.4, 0.1]) ** 0.5) ** 2 / 2, -10, 10)[
        0
    ]
    values, error = measure(scenario("-z*w"), "switched_hellinger")
    assert np.all(values[:2] == 0) and abs(values[-1] - truth) <= error[-1] <= 1e-4 * truth


@pytest.mark.parametrize("objective", ["(w^2 - 1)^2/8 + sin(w - z)", "abs(w - z)/2"])
@pytest.mark.parametrize(("decay", "sigma0"), [(0.0, 0.0), (1.5, 0.4)])
def test_the_claims_on_a_rough_or_non_convex_chain(objective, decay, sigma0):
    instance = scenario(objective, weight_decay=decay, sigma0=sigma0, step_size=0.1)
    checks = verification.verify(instance, ["lemma4", "thm7", "thm9"]).checks
    assert [check.verdict for check in checks] == ["holds", "holds", "tight"], [check.reason for check in checks]


def test_theorem_9_fails_with_beta_in_place_of_beta_prime(monkeypatch):
    original = verification.Quantities.__getitem__
    monkeypatch.setattr(
        verification.Quantities, "__getitem__", lambda q, text: original(q, text.removesuffix("*(1 - eta*lambda/2)"))
    )
    assert verification.verify(scenario("sin(w - z)", weight_decay=1.5), "thm9").checks[0].verdict == "violated"

"""The vocabulary of users' claims, against the Ornstein–Uhlenbeck closed forms."""

import math

import numpy as np
import pytest
from scipy.special import erf

import sde
import verification
from verification import Claim, verify

# f = (w - z)^2/2 with beta = 2 from N(0, 1). The data have mean 1/2, and their neighbour 0.51.
T = np.array([0.25, 1.0, 3.0])
MEAN, GAP, VARIANCE = (1 - np.exp(-T)) / 2, (1 - np.exp(-T)) / 100, (1 + np.exp(-2 * T)) / 2
KL = GAP**2 / (2 * VARIANCE)


@pytest.fixture
def quadratic(build):
    def scenario(**changes):
        settings = {"beta": 2, "time": 3, "checkpoints": T.tolist(), "loss": "-z*w", "replace": (0, 1)}
        return build("(w - z)^2/2", **settings | changes)

    return scenario


def check(scenario, *arguments, **options):
    (result,) = verify(scenario, [Claim("mine", *arguments, **options)]).checks
    return result


def assert_measures(result, expected):
    assert result.at, result.reason
    error = np.array(result.measured_error)
    assert all(np.abs(result.measured - expected) <= error + 1e-13 * np.abs(expected))
    assert all(error <= 2e-4 * np.max(np.abs(expected)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("kl(S, S')", KL),
        ("renyi(S', S, 1 + 3)", 4 * KL),
        ("chi_square(S, S')", np.expm1(2 * KL)),
        ("squared_hellinger(S, S')", -np.expm1(-KL / 4)),
        ("total_variation(S, S')", erf(np.sqrt(KL) / 2)),
        ("hockey_stick(S, S', 0)", erf(np.sqrt(KL) / 2)),
        ("fisher(S, S')", GAP**2 / VARIANCE**2),
        ("kl(S, prior)", (VARIANCE + MEAN**2 - 1 - np.log(VARIANCE)) / 2),
        ("kl(prior, S)", ((1 + MEAN**2) / VARIANCE - 1 + np.log(VARIANCE)) / 2),
        ("kl(S, gibbs(S))", (2 * VARIANCE + 2 * (MEAN - 0.5) ** 2 - 1 - np.log(2 * VARIANCE)) / 2),
        ("initial(kl(S, gibbs(S)))", 0 * T + (1.5 - math.log(2)) / 2),
        ("kl(prior, gibbs(S))", 0 * T + (1.5 - math.log(2)) / 2),
        ("kl(gibbs(S), gibbs(S'))", 0 * T + 1e-4),
        ("expect(S, w^2)", VARIANCE + MEAN**2),
        ("expect(gibbs(S), beta*w^2) + expect(prior, w^2)", 0 * T + 2.5),
        ("expect(S', w) - expect(S, w)", GAP),
        ("entropy(S)", np.log(2 * np.pi * np.e * VARIANCE) / 2),
        ("grad_norm2(S)", VARIANCE + (MEAN - 0.5) ** 2),
        ("example_grad_norm2(S)", VARIANCE + (MEAN - 0.5) ** 2 + 0.25),
        ("stability", GAP),
        ("uniform_stability", GAP),
        ("gen_error", GAP / 4),
        ("average(expect(S, w)^2)", MEAN**2 * 1.01),
        ("rate(expect(S, w))", np.exp(-T) / 2),
        ("rate(t * expect(S, w)^2)", MEAN**2 + T * MEAN * np.exp(-T)),
        ("rate(integral(s * expect(S, w)))", T * MEAN),
        ("previous(expect(S, w)) + 1", np.append(0, MEAN[:-1]) + 1),
        ("integral(expect(S, w))", T / 2 - MEAN),
        (
            "integral(exp(-40 * (t - s)) * expect(S, w))",
            (1 - np.exp(-40 * T)) / 80 - (np.exp(-T) - np.exp(-40 * T)) / 78,
        ),
        ("integral(sqrt(s))", 2 * T**1.5 / 3),
        ("n + d + beta + sigma0 + lambda + L + m + M", 0 * T + 107),
    ],
)
def test_words_of_the_diffusion(quadratic, text, expected):
    assert_measures(check(quadratic(), f"{text} <= 0"), expected)


K = np.arange(1, 6)
CHAIN_MEAN = (1 - 0.9**K) / 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("expect(S, w)", CHAIN_MEAN),
        ("previous(expect(S, w)) + k", (1 - 0.9 ** (K - 1)) / 2 + K),
        ("rate(expect(S, w))", 0.9 ** (K - 1) / 2),
        ("integral(0.5 - expect(S, w))", CHAIN_MEAN),
        ("integral((t - s) / eta)", 0.1 * K * (K + 1) / 2),
        ("gen_error", CHAIN_MEAN / 200),
        ("batch_grad_norm2(S) - grad_norm2(S)", 0 * K + 0.25 / 4),
    ],
)
def test_words_of_the_chain(quadratic, text, expected):
    scenario = quadratic(time=None, steps=5, step_size=0.1, batch_size=4, checkpoints=5)
    assert_measures(check(scenario, f"{text} <= 0", process="sgld"), expected)


@pytest.mark.parametrize("n", [4, 10**3, 10**8])
def test_generalization_error_costs_no_accuracy_at_any_size(quadratic, n):
    scenario = quadratic(points=(0, 1, 3), counts=(n // 2, n // 4, n // 4))
    assert_measures(check(scenario, "gen_error <= 0"), 2 * MEAN * 1.5 / n)


def test_a_large_population_is_sampled_and_the_bar_covers_the_truth(quadratic):
    points = np.linspace(0, 1, 12)
    scenario = quadratic(points=points.tolist(), counts=[10] * 12, extra={"budget": {"datasets": 100}})
    result = check(scenario, "gen_error <= 1")
    assert "100 sampled data sets" in result.reason
    assert all(np.abs(result.measured - 2 * MEAN * points.var() / 120) <= result.error)
    assert all(np.array(result.error) < result.measured)


@pytest.mark.parametrize(("points", "n"), [((0, 1), 400), ((0, 1, 2), 90), ((0, 1, 2), 3 * 10**6), (range(8), 80)])
def test_failure_probability_covers_the_truth_by_every_method(quadratic, points, n):
    scenario = quadratic(points=list(points), counts=[n // len(points)] * len(points), checkpoints=[3.0])
    level = np.mean(points) + 1.001 * np.std(points) / math.sqrt(n)
    result = check(scenario, f"failure(expect(S, w), {level} * (1 - exp(-t))) <= delta")
    if n > 1000:
        truth = (1 - erf(1.001 / math.sqrt(2))) / 2
    else:
        totals = np.polynomial.polynomial.polypow([1 / len(points)] * len(points), n)
        truth = totals[np.arange(len(totals)) / n > level].sum()
    assert result.verdict == "violated"
    assert (
        abs(result.measured[0] - truth) <= result.error[0] < (0.12 if "sampled" in result.details["method"] else 1e-6)
    )


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [
        ("kl(S, S') <= beta * L^2 / (2 * m * n^2)", "holds"),
        ("beta * L^2 / (2 * m * n^2) >= kl(S, S')", "holds"),
        ("kl(S, S') <= beta * L^2 / (4 * m * n^2)", "violated"),
        ("expect(S, w) <= (1 - exp(-t)) / 2", "tight"),
        ("rate(kl(S, gibbs(S))) == -fisher(S, gibbs(S)) / beta", "tight"),
        ("rate(kl(S, gibbs(S))) + fisher(S, gibbs(S)) / beta == 0", "tight"),
        ("expect(S, w) == t", "violated"),
        ("rate(gradient_energy) + lambda0 * gradient_energy / 2 == beta * expect(S, (w - 1/2 - w/2)^2) / 2", "tight"),
        ("rate(kl(S, prior)) <= 1", "holds"),
        ("renyi(prior, S, 1.5) <= 1e6", "holds"),
        ("renyi(prior, S, 4) <= 1e6", "violated"),
        ("0 <= C", "not_applicable"),
        ("0 <= sqrt(1 - t)", "not_applicable"),
    ],
)
def test_verdicts(quadratic, statement, verdict):
    result = check(quadratic(), statement)
    assert result.verdict == verdict, result.reason


def test_a_ratio_that_is_heading_for_one_is_pointed_out(quadratic):
    assert "still rising" in check(quadratic(), "t <= 10").reason
    assert check(quadratic(), "expect(S, w) <= 10").reason == ""


def test_a_failed_hypothesis_names_the_step(quadratic):
    scenario = quadratic(time=None, steps=50, step_size="0.01*k", checkpoints=2)
    result = check(scenario, "0 <= 1", process="sgld", assume=["m > 0", "eta < 0.125"])
    assert (result.verdict, result.hypotheses) == ("not_applicable", [("m > 0", True), ("eta < 0.125", False)])
    assert "at step 13" in result.reason


def test_a_one_step_inequality_is_checked_at_every_step(quadratic):
    scenario = quadratic(time=None, steps=200, step_size=0.1, checkpoints=40)
    result = check(scenario, "rate(expect(S, w)) <= 0.49", process="sgld")
    assert result.verdict == "violated"
    assert "at step 1 " in result.reason


def test_a_schedule_serves_conjectures_but_not_the_papers_claims(quadratic):
    scenario = quadratic(beta="1 + t")
    assert_measures(check(scenario, "integral(beta) + rate(beta) <= 0"), T + T**2 / 2 + 1)
    assert {result.verdict for result in verify(scenario).checks} == {"not_applicable"}


def test_a_stated_constant_that_the_model_contradicts_refutes_nothing(quadratic):
    (result,) = verify(quadratic(extra={"assumptions": {"L": 0.01}}), ["prop1.hellinger"]).checks
    assert result.verdict == "not_applicable"
    assert "L" in result.reason


@pytest.mark.parametrize(("upper", "verdict"), [(math.inf, "inconclusive"), (2.0, "inconclusive"), (0.02, "violated")])
def test_a_constant_estimated_from_below_cannot_refute(quadratic, monkeypatch, upper, verdict):
    estimate = verification.Constant("L", 0.01, 0.01, upper, "estimated")
    monkeypatch.setattr("verification._quantities._settings.find_constant", lambda scenario, name: estimate)
    assert verify(quadratic(), ["prop1.hellinger"]).checks[0].verdict == verdict


def test_either_side_may_be_a_python_function(quadratic):
    def accountant(q):
        return q.beta * q.L**2 * q.t / (4 * q.n**2)

    result = check(quadratic(), measured=lambda q: 2 * np.sqrt(q["kl(S, S')"]) ** 2, bound=accountant)
    assert_measures(result, 2 * KL)
    assert result.bound == pytest.approx(T / 2e4)
    assert result.statement == "function <= accountant"


def test_one_failing_check_does_not_lose_the_others(quadratic):
    broken = Claim("broken", measured="t", bound=lambda q: 1 / 0)
    first, second = verify(quadratic(), [broken, "prop1.kl"]).checks
    assert (first.verdict, second.verdict) == ("inconclusive", "holds")
    assert "ZeroDivisionError" in first.reason


def test_a_models_constant_hides_a_word_only_in_users_claims(quadratic):
    scenario = quadratic().with_values({"model.constants": {"L": 1e-3, "a": 2.0}})
    assert check(scenario, "a * L <= 1").measured[0] == 2e-3
    assert verify(scenario, ["prop1.kl"]).checks[0].constants["L"] == 1


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("kl(S, S') <= betta", "'betta' at position 14.*did you mean beta"),
        ("kl(S) <= 1", "takes \\(law, law\\)"),
        ("kl(S, Q) <= 1", "unknown law 'Q'"),
        ("S <= 1", "is a law"),
        ("eta <= 1", 'process = "sgld"'),
        ("expect(S, y) <= 1", "unknown name 'y'"),
        ("integral(integral(t)) <= 1", "inside an integral"),
        ("kl(S, S')", "a comparison"),
    ],
)
def test_bad_statements_are_refused_before_anything_is_solved(quadratic, statement, message):
    with pytest.raises(sde.InputError, match=message):
        check(quadratic(), statement)


def test_claims_are_chosen_by_id_or_pattern(quadratic):
    assert [result.claim for result in verify(quadratic(), "prop1.hell*").checks] == [
        "prop1.hellinger",
        "prop1.hellinger.sharp",
    ]
    with pytest.raises(sde.InputError, match="did you mean lemma2"):
        verify(quadratic(), ["lema2"])


def test_an_identity_whose_sides_vanish_has_no_ratio():
    symmetric = {
        "model": {"objective": "softplus(-z*w) + 1.5*(w^2/2 - 2*sqrt(1 + w^2))", "loss": "sigmoid(4*(w - z))"},
        "data": {"points": [[-2.0], [2.0]], "counts": [1, 1]},
        "dynamics": {"beta": 4, "sigma0": 1.5, "weight_decay": 2, "steps": 4, "step_size": 0.05, "batch_size": 1},
    }
    (result,) = verify(verification.Scenario.from_dict(symmetric), "slides.identity").checks
    assert result.verdict == "tight"
    assert np.abs(result.bound).max() < 1e-12
    assert result.ratio is None

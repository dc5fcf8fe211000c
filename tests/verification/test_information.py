"""The slides' bounds: their worked examples, the orderings that they prove, and the comparison of all bounds."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import entr, ndtr
from scipy.stats import binom

import sde
import verification
import verification._information
from verification._quantities import Quantities, Workspace

BINARY = verification.load("binary")
WORKED_EXAMPLE = {
    "slides.bu": 0.182688,
    "slides.xu_raginsky": 0.208028,
    "slides.subset": 0.236031,
    "slides.subset.half": 0.224968,
    "slides.subset.all": 0.208028,
    "slides.subset_cmi": 0.236031,
    "slides.subset_cmi.half": 0.279383,
    "slides.subset_cmi.all": 0.297769,
    "slides.pointwise": 0.236031,
    "slides.sgld": 0.239439,
    "slides.sgld.half": 0.25,
    "slides.icmi": 0.258360,
    "slides.cmi": 0.312468,
}


def at_horizon(scenario, process="sgld", rtol=1e-4):
    at = scenario.steps if process == "sgld" else scenario.times
    return Quantities(Workspace(scenario), process, np.asarray(at[-1:]), rtol)


def scenario(objective, loss, points, probabilities, n, variables=("w",), features=("z",), **dynamics):
    return verification.Scenario.from_dict(
        {
            "model": {"objective": objective, "loss": loss, "variables": list(variables), "features": list(features)},
            "data": {"points": points[:1], "counts": [n]},
            "population": {"points": points, "probabilities": list(probabilities)},
            "dynamics": {"checkpoints": 2} | dynamics,
        }
    )


def test_the_binary_example_to_every_digit():
    for check in verification.verify(BINARY, list(WORKED_EXAMPLE), rtol=1e-6).checks:
        assert check.verdict == "holds"
        assert check.measured[-1] == pytest.approx(0.144992, abs=5e-7)
        assert check.bound[-1] == pytest.approx(WORKED_EXAMPLE[check.claim], abs=5e-7), check.claim
    q = at_horizon(BINARY, rtol=1e-6)
    informations = [q.mutual_information[0], q.sample_information[0], q.conditional_information[0]]
    assert informations == pytest.approx([0.346205, 0.066750, 0.195273], abs=5e-7)


def test_every_other_statement_on_the_binary_example():
    checks = verification.verify(
        BINARY, ["slides.lemma", "slides.order", "slides.cmi.finite", "slides.identity", "pensia_jog_loh.*"]
    ).checks
    assert [check.verdict for check in checks] == ["holds", "holds", "holds", "tight", "holds", "holds"]
    assert [checks[k].bound[-1] for k in (0, 4, 5)] == pytest.approx([0.25, 2 * np.log(2), 0.5], rel=1e-4)


def test_the_gaussian_mean_example():
    points, weights = np.polynomial.hermite_e.hermegauss(6)
    gaussian = scenario(
        "-z*w",
        "-z*sign(w)",
        points[:, None].tolist(),
        weights / weights.sum(),
        4,
        noise=0.5,
        sigma0=0.0,
        steps=1,
        step_size=1.0,
        batch_size="full",
        checkpoints=1,
    )
    q = at_horizon(gaussian)
    # Six Gauss-Hermite points stand in for the normal population, which costs the last digit or two.
    assert q.gen_error[0] == pytest.approx(0.282095, abs=2e-5)
    assert np.sqrt(2 * q.sample_information[0]) == pytest.approx(0.365419, abs=2e-5)
    assert np.sqrt(q.mutual_information[0] / 2) == pytest.approx(0.416277, abs=2e-5)


def test_the_witness_of_the_incoherence_bound():
    witness = scenario(
        "-z*w",
        "step(-w*z)",
        [[-1.0], [1.0]],
        [0.5, 0.5],
        1,
        noise=1.0,
        sigma0=0.0,
        steps=1,
        step_size=0.05,
        batch_size="full",
        checkpoints=1,
    )
    assert verification.verify(witness, "slides.sgld", rtol=1e-6).checks[0].ratio == pytest.approx(0.797552, abs=5e-7)


def test_count_vectors_give_what_a_sum_over_every_supersample_gives():
    points, chances, n = np.array([-1.0, 0.2, 1.5]), np.array([0.2, 0.5, 0.3]), 2
    three = scenario(
        "-z*w",
        "step(-w*z)",
        points[:, None].tolist(),
        chances,
        n,
        noise=0.4,
        sigma0=0.0,
        steps=1,
        step_size=1.0,
        batch_size=1,
        checkpoints=1,
    )
    w = np.linspace(-6, 6, 1201)
    bumps = np.exp(-((w - points[:, None]) ** 2) / 0.32)
    bumps /= bumps.sum(axis=1, keepdims=True)
    conditional = root = pointwise = 0
    for a, b, c, d in itertools.product(range(3), repeat=4):
        laws = np.array([[(bumps[i] + bumps[j]) / 2 for j in (c, d)] for i in (a, b)])
        chance, information = chances[[a, b, c, d]].prod(), entr(laws.mean(axis=(0, 1))).sum() - entr(laws).sum() / 4
        conditional += chance * information
        root += chance * np.sqrt(information / 2) if a != b or c != d else 0
        pointwise += chance * np.sqrt(laws[0, 0] @ np.log(laws[0, 0] / laws[:, 0].mean(axis=0)))
    q = at_horizon(three)
    for word, truth in [
        ("conditional_information", conditional),
        ("root_subset_conditional_information(2)", root),
        ("root_pointwise_kl", pointwise),
    ]:
        assert abs(q[word].value[0] - truth) <= q[word].error[0] < 1e-4 * truth, word


@pytest.mark.parametrize(("n", "process", "dimension"), [(300, "sgld", 1), (6, "langevin", 1), (5, "sgld", 2)])
def test_information_is_within_its_error_of_a_gaussian_mixtures(n, process, dimension):
    linear = scenario(
        "-z*(x + y)/sqrt(2)" if dimension == 2 else "-z*x",
        "step(-x*z)",
        [[0.0], [1.0]],
        [0.7, 0.3],
        n,
        ["x", "y"][:dimension],
        beta=8.0,
        sigma0=0.0,
        time=1.0,
        steps=2,
        step_size=0.5,
        batch_size="full",
    )
    w, ones = np.linspace(-6, 7, 1301), np.arange(n + 1)
    laws = np.exp(-2 * (w - ones[:, None] / n) ** 2)
    laws /= laws.sum(axis=1, keepdims=True)
    truth = entr(binom.pmf(ones, n, 0.3) @ laws).sum() - entr(laws[0]).sum()
    found = at_horizon(linear, process)["mutual_information"]
    assert abs(found.value[0] - truth) <= found.error[0] < 1e-4 * truth


@settings(max_examples=5, deadline=None)
@given(
    objective=st.sampled_from(["log(1 + (w - z)^2)", "(w^2 - 1)^2/4 + sin(w - z)", "abs(w - z)"]),
    size=st.integers(2, 3),
    rare=st.floats(0.05, 0.5),
    n=st.integers(2, 5),
    batch=st.sampled_from([1, 2, "full"]),
    beta=st.floats(1, 20),
)
def test_the_orderings_that_the_slides_prove(objective, size, rare, n, batch, beta):
    drawn = scenario(
        objective,
        "1/(1 + (w - z)^2)",
        [[-0.5], [1.2], [0.3]][:size],
        [rare] + [(1 - rare) / (size - 1)] * (size - 1),
        n,
        beta=beta,
        sigma0=0.5,
        steps=6,
        step_size=0.02,
        batch_size=batch,
        sampling="without_replacement",
    )
    q = at_horizon(drawn)
    for smaller, larger in [
        ("abs(gen_error)", "s * sqrt(2 * sample_information)"),
        ("n * sample_information", "mutual_information"),
        ("conditional_information", "mutual_information"),
        ("conditional_information", "n * log(2)"),
        ("pair_information", "sample_information"),
        ("n * pair_information", "conditional_information"),
        ("root_subset_conditional_information(n)", "sqrt(conditional_information / n)"),
        ("root_pointwise_kl", "root_subset_conditional_information(1)"),
        ("abs(gen_error)", "sqrt(2) * root_pointwise_kl"),
        ("abs(gen_error)", "sqrt(2) * s * root_subset_information(1)"),
        ("supersample_gap", "gen_error"),
        ("gen_error", "supersample_gap"),
    ]:
        assert q[smaller].low <= q[larger].high, (smaller, larger)
        assert q[larger].error < 1e-2 * abs(q[larger].value), larger


def test_a_shrunk_bound_is_violated():
    shrunk = verification.Claim("shrunk", "abs(gen_error) <= 0.79 * s * sqrt(2 * sample_information)", process="sgld")
    assert verification.verify(BINARY, shrunk).checks[0].verdict == "violated"


def test_too_many_count_vectors_is_refused_without_solving(monkeypatch):
    monkeypatch.delattr("fokker_planck._chain._measure._Problem")
    for name in ("double-well", "iris"):
        (check,) = verification.verify(verification.load(name), "slides.xu_raginsky").checks
        assert check.verdict == "not_applicable" and "count vectors" in check.reason


def test_bounds_against_steps():
    comparison = verification.compare_bounds(BINARY)
    assert comparison.truth.values[-1] == pytest.approx(0.144992, rel=1e-3)
    assert {"thm5", "li_luo_qiao.full_batch", "pensia_jog_loh.gen", *WORKED_EXAMPLE} <= set(comparison.bounds)
    assert "batch_size == 1" in comparison.skipped["thm8.gen"]
    assert list(comparison.to_frame().columns[:2]) == ["true error", "slides.bu"]
    assert all(np.all(curve.values > comparison.truth.values) for curve in comparison.bounds.values())
    assert len(comparison.plot().lines) == len(comparison.bounds) + 1


def test_bounds_against_n_keep_the_population_and_leave_gaps():
    limited = BINARY.with_values({"budget.datasets": 10})
    comparison = verification.compare_bounds(limited, "n", sizes=[3, 4, 64], claims=["slides.bu", "thm5"])
    assert comparison.bounds["thm5"].values == pytest.approx([4 / 3, 1, 1 / 16])
    assert comparison.bounds["slides.bu"].values[1] == pytest.approx(0.182688, rel=1e-3)
    assert np.isnan(comparison.bounds["slides.bu"].values[2])
    ones = np.arange(4)
    means = 2 * ones / 3 - 1
    assert comparison.truth.values[0] == pytest.approx(
        binom.pmf(ones, 3, 0.5) @ (means * (ndtr(2 * means) - 0.5)), rel=1e-3
    )


@pytest.mark.parametrize("options", [{"against": "beta"}, {"sizes": [2]}, {"claims": "lemma2"}, {"against": "time"}])
def test_a_comparison_that_makes_no_sense_is_refused(options):
    with pytest.raises(sde.InputError):
        verification.compare_bounds(BINARY, **options)

"""Words measured on paths, in five dimensions, against the closed forms of a linear objective."""

import numpy as np
import pytest
from scipy import stats

import verification
import verification._trajectories
from verification._quantities import Quantities, Workspace

N, BETA, SIGMA0, DIMENSION = 20, 2.0, 0.5, 5
UNIT = np.eye(DIMENSION)[0]
TIMES = np.array([0.5, 1.0])
VARIANCE = SIGMA0**2 + 2 * TIMES / BETA


def linear(**changes):
    """w moves at the mean of z, which is 0.2 along the first axis on S and 0.1 on S'."""
    document = {
        "model": {"variables": {"w": 5}, "features": {"z": 5}, "objective": "-dot(w, z)", "loss": "step(-dot(w, z))"},
        "data": {"points": [UNIT.tolist(), (-UNIT).tolist()], "counts": [12, 8]},
        "population": {"points": [UNIT.tolist(), (-UNIT).tolist()], "probabilities": [0.5, 0.5]},
        "dynamics": {"beta": BETA, "sigma0": SIGMA0, "time": 1.0, "steps": 10, "step_size": 0.1, "checkpoints": 2},
        "budget": {"paths": 40_000},
    }
    document["data"]["replace"] = {"index": 0, "with": (-UNIT).tolist()}
    return verification.Scenario.from_dict(document).with_values({"dynamics.batch_size": "full", **changes})


def quantities(scenario, process):
    return Quantities(Workspace(scenario), process, TIMES if process == "langevin" else np.array([5, 10]))


def positive(mean):
    return stats.norm.cdf(mean * TIMES / np.sqrt(VARIANCE))


def expected_gap():
    means = np.arange(-N, N + 1, 2)[:, None] / N
    return stats.binom.pmf(np.arange(N + 1), N, 0.5) @ (means * (positive(means) - 0.5))


@pytest.fixture(scope="module", params=["langevin", "sgld"])
def q(request):
    return quantities(linear(), request.param)


@pytest.mark.parametrize(
    ("text", "truth", "widest"),
    [
        ("expect(S, w[0])", 0.2 * TIMES, 0.03),
        ("expect(prior, w[1]^2)", SIGMA0**2, 0.01),
        ("expect(S, w[0]) - expect(S', w[0])", 0.1 * TIMES, 1e-9),
        ("second_moment(S)", DIMENSION * VARIANCE + 0.04 * TIMES**2, 0.15),
        ("grad_norm2(S')", 0.01, 1e-12),
        ("example_grad_norm2(S)", 1.0, 1e-12),
        ("stability", positive(0.2) - positive(0.1), 0.02),
        ("err", 0.2 * (positive(0.2) - 0.5), 0.004),
        ("gen_error", expected_gap(), 0.012),
        ("kl(S, S')", BETA * 0.01 * TIMES / 4, 1e-9),
    ],
)
def test_words_cover_their_closed_forms(q, text, truth, widest):
    estimate = q[text]
    assert (estimate.low - 1e-13 <= truth).all()
    assert (truth <= estimate.high + 1e-13).all()
    assert (estimate.error <= widest).all()


def test_gradient_energies():
    matching = 1 / (BETA * SIGMA0**2)
    scenario = linear(**{"dynamics.weight_decay": matching, "dynamics.batch_size": 1})
    diffusion = BETA * 0.04 * -np.expm1(-matching * TIMES / 2) / matching
    chain = BETA * 0.1 * np.cumsum(np.exp(-matching * 0.05 * np.arange(10)))[[4, 9]]
    for process, truth in (("langevin", diffusion), ("sgld", chain)):
        np.testing.assert_allclose(quantities(scenario, process)["gradient_energy"].value, truth, rtol=1e-9)


def test_sampled_incoherence_averages_over_data_sets():
    estimate = quantities(linear(**{"dynamics.batch_size": 1}), "sgld")["incoherence_half"]
    visits = np.arange(11)
    truth = np.array([stats.binom.pmf(visits, steps, 1 / N) @ np.sqrt(visits * 0.05) / 2 for steps in (5, 10)])
    assert (np.abs(estimate.value - truth) <= estimate.error).all()
    assert (estimate.error < 0.12 * truth).all()


def test_a_path_law_proves_a_claim_but_never_refutes_one():
    statements = {
        "kl(S, S') <= 0.006 * t": "holds",
        "kl(S, S') <= 0.0045 * t": "not_applicable",  # True of the laws, and false of the path laws.
        "-kl(S, S') <= -0.0045 * t": "not_applicable",  # The reverse.
        "expect(S, w[0]) <= 0.1 * t": "violated",
    }
    claims = [verification.Claim(f"claim{index}", text) for index, text in enumerate(statements)]
    assert [check.verdict for check in verification.verify(linear(), claims).checks] == list(statements.values())


def test_chains_in_three_dimensions_get_their_own_laws():
    document = linear().to_dict()
    document["model"] |= {"variables": {"w": 3}, "features": {"z": 3}}
    document["data"] = {
        "points": [[1, 0, 0], [-1, 0, 0]],
        "counts": [12, 8],
        "replace": {"index": 0, "with": [-1, 0, 0]},
    }
    document |= {"population": {"points": [[1, 0, 0]]}, "budget": {"paths": 5000}}
    q = quantities(verification.Scenario.from_dict(document), "sgld")
    estimate, truth = q["kl(S, S')"], (0.1 * TIMES) ** 2 / (2 * VARIANCE)
    assert not q.notes.upper_bound
    assert (np.abs(estimate.value - truth) <= estimate.error).all()
    assert (estimate.error < 0.2 * truth).all()


def test_logistic_regression_on_tumours():
    scenario = verification.load("cancer-logistic")
    assert (scenario.data.n, scenario.dimension) == (569, 30)
    assert scenario.data.counts @ (scenario.data.points[:, -1] < 0) == 212
    checks = verification.verify(scenario, ["lemma2", "thm8", "eq67"]).checks
    assert [check.verdict for check in checks] == ["holds"] * 3
    assert all(0.05 < check.ratio < 0.5 for check in checks)

"""No true claim is violated on drawn scenarios. HYPOTHESIS_PROFILE=long draws thousands."""

import tomllib

import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

import verification
from verification import Claim, verify
from verification.strategies import scenarios

# A claim about generalization solves for many data sets, so it gets fewer examples.
fewer = settings(max_examples=settings().max_examples // 4)


def assert_not_violated(scenario, claims):
    for check in verify(scenario, claims).checks:
        assert check.verdict in ("holds", "tight", "not_applicable"), check


@given(scenarios(process="langevin"))
def test_neighbouring_diffusions_stay_close(scenario):
    assert_not_violated(scenario, ["prop1.hellinger", "prop1.hellinger.sharp", "prop1", "prop1.sharp"])


@given(scenarios(process="langevin"))
def test_the_fourth_moment_ratio_is_bounded(scenario):
    assert_not_violated(scenario, ["lemma5", "lemma5.rate"])


@given(scenarios(process="langevin"))
def test_the_divergence_from_the_prior_is_bounded(scenario):
    assert_not_violated(scenario, ["prop2.kl", "prop2.kl.sharp", "prop3.kl"])


@fewer
@given(scenarios(process="langevin", max_n=5))
def test_the_pac_bayes_bounds_hold(scenario):
    matched = scenario.with_values({"dynamics.weight_decay": "1/(beta*sigma0^2)"})
    assert_not_violated(scenario, ["prop2"])
    assert verify(matched, ["prop3"]).checks[0].verdict == "holds"


@given(scenarios(process="sgld"))
def test_neighbouring_chains_stay_close(scenario):
    assert_not_violated(scenario, ["lemma2", "lemma2.sharp"])


@given(scenarios(dimension=2) | scenarios())
def test_a_drawn_scenario_can_be_saved_and_has_finite_constants(scenario):
    saved = verification.Scenario.from_dict(tomllib.loads(scenario.to_toml()))
    assert saved.to_dict() == scenario.to_dict()
    assert 0 < verification.find_constant(saved, "L").value < 100
    assert verification.find_constant(saved, "C").value <= 1


def test_a_false_conjecture_shrinks_to_a_small_scenario():
    claim = Claim("mine", "kl(S, S') <= beta * L^2 * t / (50 * n^2)", process="sgld")
    small = find(scenarios(process="sgld"), lambda s: verify(s, claim).checks[0].verdict == "violated")
    assert (small.objective.formula, small.data.n, len(small.step_sizes), small.beta) == ("-z*w", 2, 1, 1)


@given(scenarios(model=st.just({"variables": {"w": 3}, "features": {"x": 3}, "objective": "dot(w, x)"}), max_n=7))
def test_a_model_of_ones_own_gets_data_of_its_shape(scenario):
    assert scenario.data.points.shape[1] == 3
    assert 2 <= scenario.data.n <= 7


@pytest.mark.parametrize("options", [{"dimension": 3}, {"process": "sgd"}, {"max_n": 1}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        find(scenarios(**options), lambda _: True)

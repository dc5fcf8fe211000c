import pytest

import verification
from verification import Claim, search, verify
from verification._search import _search

TOO_STRONG = "kl(S, S') <= beta * L^2 * t / (5 * n^2)"


@pytest.fixture(autouse=True)
def few_checks_and_no_clock(monkeypatch):
    monkeypatch.setattr(_search, "CHECKS_A_SECOND", 0.06)  # 60 checks in the 1000 s that the tests allow


def own(statement, objective="a*w^2/2 + sin(w - z)", process="langevin", **claim):
    return verification.Scenario.from_dict(
        {
            "model": {"objective": objective, "constants": {"a": 1.0, "divisor": 5.0}},
            "data": {"points": [[-0.5], [1.0]], "counts": [4, 6]},
            "dynamics": {"beta": 2, "sigma0": 1, "time": 2, "steps": 2, "step_size": 0.1, "checkpoints": 4},
            "assumptions": {"L": 2.0},
            "claims": [{"name": "mine", "statement": statement, "process": process} | claim],
        }
    )


@pytest.mark.parametrize(("claim", "sharp"), [("prop1.hellinger", 0.5), ("lemma5.rate", 1.0)])
def test_the_sharp_ratio_is_approached_and_not_passed(claim, sharp):
    worst = search(claim, seconds=1000)
    assert 0.99 * sharp <= worst.ratio <= sharp * (1 + 1e-4)
    assert {worst.check.verdict, worst.recheck.verdict} <= {"holds", "tight"}


def test_a_false_conjecture_is_broken_by_a_file_that_reproduces(tmp_path):
    worst = search(Claim("mine", TOO_STRONG), seconds=1000)
    assert (worst.check.verdict, worst.recheck.verdict) == ("violated", "violated")
    assert worst.ratio > 1.2
    (tmp_path / "worst.toml").write_text(worst.scenario.to_toml())
    (again,) = verify(verification.load(tmp_path / "worst.toml"), "mine").checks
    assert (again.verdict, again.ratio) == ("violated", worst.ratio)


def test_a_constant_of_the_conjecture_is_not_turned():
    start = own("kl(S, S') <= beta * L^2 * t / (divisor * n^2)", process="sgld")
    assert verify(start, "mine").checks[0].verdict == "holds"
    worst = search("mine", start, seconds=1000)
    assert worst.check.verdict == "violated"
    assert worst.scenario.constants["divisor"] == 5
    assert "L" not in worst.scenario.assumptions


def test_a_claim_about_the_model_keeps_its_formula():
    start = own("kl(S, S') <= beta * L^2 / (a * n^2)", "a*w^2/2 - z*w", "sgld", assume=["eta * M < 1"])
    worst = search("mine", start, seconds=1000)
    assert worst.scenario.objective.formula == "a*w^2/2 - z*w"
    assert worst.ratio > 2 * verify(start, "mine").checks[0].ratio
    assert worst.check.hypotheses == [("eta * M < 1", True)]


def test_the_search_stays_inside_the_hypotheses():
    true = verification.catalogue()["lemma2.sharp"]
    assert search(true, seconds=1000).check.verdict in ("holds", "tight")
    careless = Claim("careless", true.statement, process="sgld")
    assert search(careless, seconds=2000).check.verdict == "violated"


def test_a_seed_gives_one_result():
    first, second = (search("thm5.hellinger", seed=3, seconds=500) for _ in range(2))
    assert first.scenario.to_toml() == second.scenario.to_toml()
    assert not first.timed_out


def test_a_python_bound_can_be_searched():
    claim = Claim("mine", measured="kl(S, S')", bound=lambda q: q.beta * q.L**2 * q.t / (5 * q.n**2), process="sgld")
    assert search(claim, seconds=1000).check.verdict == "violated"


@pytest.mark.parametrize(
    ("claim", "options", "words"),
    [
        ("prop1.helinger", {}, "did you mean prop1.hellinger"),
        ("prop1*", {}, "one claim"),
        ("prop1", {"seconds": 0}, "seconds"),
        ("prop1", {"scenario": "mine.toml"}, "Scenario"),
        (Claim("typo", "kl(S, S') <= betta"), {}, "betta"),
        (Claim("empty", TOO_STRONG, assume=["n < 0"]), {}, "n < 0 fails"),
    ],
)
def test_bad_requests_are_refused(claim, options, words):
    with pytest.raises(ValueError, match=words):
        search(claim, **options)

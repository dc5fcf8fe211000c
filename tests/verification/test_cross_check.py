from dataclasses import replace

import numpy as np
import pytest

import fokker_planck
import sde
import verification

DIVERGENCE_CLAIMS = ["prop1.hellinger", "prop2.kl", "lemma2", "lemma5"]


def run(seed=0):
    return verification.verify(verification.load("double-well"), DIVERGENCE_CLAIMS, cross_check=True, seed=seed)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_engines_agree(seed):
    for check in run(seed).checks:
        assert check.verdict == "holds", check.reason
        assert check.simulated["at"][-1] == check.at[-1]
        assert abs(check.simulated["values"][-1] - check.measured[-1]) <= check.simulated["error"][-1]
        assert check.simulated["error"][-1] < 0.25 * check.measured[-1]


@pytest.mark.parametrize(("engine", "name"), [(fokker_planck, "measure"), (sde, "divergence")])
def test_a_corrupted_engine_is_caught(monkeypatch, engine, name):
    honest = getattr(engine, name)

    def corrupted(*arguments, **options):
        result = honest(*arguments, **options)
        curves = [replace(curve, values=0.6 * curve.values) for curve in (result if name == "measure" else [result])]
        return curves if name == "measure" else curves[0]

    monkeypatch.setattr(engine, name, corrupted)
    results = run()
    assert results.exit_status == 3
    for check in results.checks:
        assert check.verdict == "inconclusive"
        assert "the two engines disagree" in check.reason
        assert np.isfinite(check.simulated["values"]).all()

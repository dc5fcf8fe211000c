"""A seeded part of benchmarks/calibration.py, and checks of its references against closed forms."""

import importlib
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import fokker_planck as fp

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
calibration, pairs, spectral = map(
    importlib.import_module, ["calibration", "known_answers.pairs", "known_answers.spectral"]
)

SEEDS = [0, 1, 3, 4, 9, 10, 11, 12, 13, 14, 15, 17, 19, 20, 21, 22, 23, 26, 27, 28, 30, 31, *range(32, 41), 160, 945]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_error_bar_covers_the_truth(seed):
    trial = calibration.run(seed)
    assert trial.outcome == "ok", f"{trial.call}\n{trial.note}"


def test_a_biased_solver_is_caught(monkeypatch):
    honest = fp.measure

    def biased(*arguments, **options):
        return [replace(curve, values=curve.values + 3 * curve.error) for curve in honest(*arguments, **options)]

    monkeypatch.setattr(fp, "measure", biased)
    assert calibration.run(0).outcome == "miss"


@pytest.mark.parametrize(
    ("kind", "truth"), [("squared_hellinger", 0.05558946178e-12), ("total_variation", 2.660426676e-7)]
)
def test_the_spectral_reference_against_two_gaussians(kind, truth):
    edges = np.linspace(-9, 9, 46)
    (pair,) = spectral.evolve(
        np.negative, lambda x: 0 * x - 1e-6, 1.0, lambda x: np.exp(-2 * (x - 1) ** 2), edges, np.array([1.0]), level=1
    )
    assert pair.value(pairs.Quantity(kind)) == pytest.approx(truth, rel=1e-9, abs=0)

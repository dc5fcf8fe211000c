"""Sweeps: their exponents against closed forms, their executors, and resuming."""

import csv
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import verification
from verification._sweep import _run
from verification._sweep._fit import fit_power_law

FILE = Path(__file__).with_name("stored") / "scenario.toml"
CLAIM = ["prop1.hellinger"]
SIZES = [100, 1000, 10**4, 10**6]


@pytest.fixture(scope="module")
def scenario():
    return verification.load(FILE)


def hellinger(n, beta=4):
    """The laws are Gaussians whose means are t/n apart, at t = 4."""
    return -np.expm1(-((4 / np.asarray(n)) ** 2) / (8 * (0.05**2 + 8 / beta)))


def assert_exact(rows):
    assert [row["n"] for row in rows] == SIZES
    assert [row["measured"] for row in rows] == pytest.approx(hellinger(SIZES), rel=1e-4, abs=0)


def test_exponents_and_files(scenario, tmp_path):
    sweep = verification.sweep(scenario, {"n": np.array(SIZES), "dynamics.beta": [1, 4]}, CLAIM)
    assert_exact([row for row in sweep.rows if row["dynamics.beta"] == 4])
    assert [scaling.key for scaling in sweep.scalings] == ["n"] * 2 + ["dynamics.beta"] * 4
    law = sweep.scalings[1].measured
    assert abs(law.exponent - np.polyfit(np.log(SIZES), np.log(hellinger(SIZES)), 1)[0]) <= law.error < 1e-3
    assert sweep.scalings[2].bound.exponent == pytest.approx(1)
    assert sweep.plot().get_xscale() == "log"

    assert str(law) in sweep.save(tmp_path).read_text("utf-8")
    table = list(csv.DictReader((tmp_path / "sweep.csv").read_text("utf-8").splitlines()))
    assert [float(row["measured"]) for row in table] == sweep.to_frame()["measured"].tolist()
    assert json.loads((tmp_path / "sweep.json").read_text())["exponents"] == sweep.exponents
    assert len(verification.Results.load(tmp_path).checks) == 8
    assert len(list(tmp_path.glob("figures/*.svg"))) == 6


def test_the_error_of_an_exponent_covers_the_errors_of_the_values(rng):
    for count in (2, 3, 6):
        x = np.geomspace(1, 100, count)
        for _ in range(50):
            law = fit_power_law(x, x**-1.5 * (1 + rng.choice([-0.1, 0.1], count)), 0.1 * x**-1.5 * (1 + 1e-9))
            assert abs(law.exponent + 1.5) <= law.error


def test_a_bend_widens_the_error_and_unusable_values_are_left_out():
    x = np.array([1e3, 1, 10, 100])
    bent = fit_power_law(x, 1 / x + 10 / x**2, np.zeros(4))
    assert bent.error > 0.2
    assert bent.last == pytest.approx(-1.037, abs=1e-3)
    assert fit_power_law([1, 2, 4, 8], [0, 2, 4, np.inf], [0] * 4).points == 2
    assert fit_power_law([1, 2], [1, 1], [0, 2]) is None


@pytest.mark.parametrize("measured", [[0, 0, 0], [np.inf, 1, 2], [-1, np.nan, 1e-320], [1e308, 1e300, 1e200]])
def test_a_sweep_is_saved_whatever_its_numbers(scenario, tmp_path, measured):
    checks = [
        verification.Check(
            "a", "b", "holds", at=[1], measured=[value], error=[0], bound=[np.inf], details={"varied": {"n": n}}
        )
        for n, value in enumerate(measured, start=1)
    ]
    sweep = verification.Sweep(verification.Results(checks, [scenario]), {"n": [1, 2, 3]})
    sweep.save(tmp_path)
    assert sweep.scalings[0].bound is None
    assert (tmp_path / "figures" / "b_n.svg").exists()


def test_an_interrupted_sweep_resumes_and_a_changed_one_does_not(scenario, tmp_path, monkeypatch):
    computed, check = [], _run._check

    def counting(base, point, *rest):
        computed.append(point["n"])
        if len(computed) == 3:
            raise KeyboardInterrupt
        return check(base, point, *rest)

    monkeypatch.setattr(_run, "_check", counting)
    monkeypatch.setattr(_run, "_SECONDS_TO_START_WORKERS", np.inf)
    with pytest.raises(KeyboardInterrupt):
        verification.sweep(scenario, {"n": SIZES}, CLAIM, directory=tmp_path)
    assert_exact(verification.sweep(scenario, {"n": SIZES}, CLAIM, directory=tmp_path).rows)
    assert computed == [*SIZES[:3], *SIZES[2:]]

    computed.clear()
    colder = scenario.with_values({"dynamics.beta": 8})
    (row,) = verification.sweep(colder, {"n": [100]}, CLAIM, directory=tmp_path).rows
    assert row["measured"] == pytest.approx(hellinger(100, beta=8), rel=1e-4)
    for path in tmp_path.glob("points/*"):
        path.write_text("[{")
    verification.sweep(colder, {"n": [100]}, CLAIM, directory=tmp_path)
    assert computed == [100, 100]


def test_any_executor(scenario):
    with ThreadPoolExecutor(2) as executor:
        assert_exact(verification.sweep(scenario, {"n": SIZES}, CLAIM, executor=executor).rows)


def test_local_processes_from_a_script_without_a_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import json, sys, verification\n"
        "from verification._sweep import _run\n"
        "_run._SECONDS_TO_START_WORKERS = 0\n"
        "_run.sde.thread_count = lambda: 2\n"
        f"sweep = verification.sweep(verification.load({str(FILE)!r}), {{'n': {SIZES}}}, {CLAIM})\n"
        "assert 'loky' in sys.modules\n"
        "print(json.dumps(sweep.rows))\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, "")
    assert_exact(json.loads(done.stdout))


def test_a_dask_cluster_from_the_command_line(tmp_path):
    from distributed import LocalCluster

    from verification._cli import main

    # Scheduler, worker and client talk over TCP on the loopback interface.
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, local_directory=tmp_path, **options) as cluster:
        vary = f"n={','.join(map(str, SIZES))}"
        arguments = ["--claim", *CLAIM, "--out", str(tmp_path), "--scheduler", cluster.scheduler_address]
        with pytest.raises(SystemExit, match=r"^0$"):
            main(["sweep", str(FILE), "--vary", vary, *arguments])
        assert cluster.scheduler.n_tasks == len(SIZES)
    assert_exact(json.loads((tmp_path / "sweep.json").read_text())["rows"])


def test_text_cannot_become_a_spreadsheet_formula(scenario):
    named = scenario.with_values({"claims": [{"name": "=1+1", "statement": "kl(S, S') <= 1"}]})
    tables = verification.sweep(named, {"n": [10, 100]}, ["=1+1"]).tables()
    for name in ("sweep.csv", "exponents.csv"):
        assert {row["claim"] for row in csv.DictReader(tables[name].splitlines())} == {"'=1+1"}


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({}, "nothing to vary"),
        ({"n": 100}, "needs a list"),
        ({"n": [100, 2.5]}, "n must be a whole number"),
        ({"dynamics.betta": [1]}, r"did you mean dynamics\.beta"),
        ({"dynamics.beta": [1, -1]}, "greater than 0"),
        ({"n": range(1, 10**12)}, "limit of 10,000 points"),
        ({"n": range(1, 200), "dynamics.beta": range(1, 200)}, "limit of 10,000 points"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_point_is_computed(scenario, monkeypatch, vary, message):
    monkeypatch.setattr(_run, "_check", lambda *_: pytest.fail("a point was computed"))
    with pytest.raises(ValueError, match=message):
        verification.sweep(scenario, vary, CLAIM)

"""The command line, as a user meets it: exit statuses, messages and outputs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import verification
from verification._cli import main
from verification._cli._options import parse_vary

STORED = Path(__file__).with_name("stored")
FILE = str(STORED / "scenario.toml")


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(arguments)
        return stopped.value.code, "".join(capsys.readouterr())

    return run


def checks(directory="results"):
    return json.loads(Path(directory, "results.json").read_text())["checks"]


def conjecture(name, statement):
    claims = [{"name": name, "statement": statement}]
    Path("mine.toml").write_text(verification.load(FILE).with_values({"claims": claims}).to_toml(), "utf-8")
    return "mine.toml"


def test_init_then_run_which_is_the_default_command(cli):
    assert cli("init")[0] == 0
    status, output = cli("scenario.toml", "--claim", "my-bound", "--claim", "lemma5*", "--pdf", "--seed", "7")
    assert status == 0
    assert {"my-bound", "lemma5", "lemma5.rate"} <= {check["claim"] for check in checks()} <= set(output.split())
    assert Path("results/figures/scenario_my-bound.pdf").read_bytes().startswith(b"%PDF")
    assert verification.Results.load("results").seed == 7


def test_init_does_not_overwrite(cli):
    Path("mine.toml").write_text("precious")
    assert cli("init", "mine.toml")[0] == 2
    assert Path("mine.toml").read_text() == "precious"


def test_a_violated_claim_exits_with_1_and_its_name_stays_text(cli):
    name = "[red]:smile:[/x]"
    status, output = cli("run", conjecture(name, "kl(S, S') <= beta*L^2*t/(5*n^2)"), "--claim", name)
    assert (status, checks()[0]["verdict"]) == (1, "violated")
    assert checks()[0]["ratio"] == pytest.approx(1.25 * 0.998752, rel=1e-4)
    assert name in output


def test_files_that_share_a_name_are_told_apart(cli):
    assert cli(FILE, conjecture("mine", "kl(S, S') <= 1"), "--claim", "lemma5")[0] == 0
    assert [check["scenario"] for check in checks()] == [FILE, "mine.toml"]


def test_the_simulator_runs_when_asked(cli):
    for options, simulated in (([], False), (["--cross-check"], True)):
        assert cli(FILE, "--claim", "prop1.hellinger", *options)[0] == 0
        assert bool(checks()[0]["simulated"]) == simulated


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.toml"], "missing.toml: No such file"),
        (["audti"], "did you mean audit?"),
        (["results"], "not a regular file"),
        (["results/results.json"], "not valid TOML"),
        ([FILE, "--claim", "prop1.helinger"], "prop1.hellinger"),
        ([FILE, "--rtol", "nan"], "--rtol"),
        ([FILE, "--seed", "-1"], "--seed"),
        ([FILE, "--out", "results/results.json/deeper"], "cannot write"),
        (["sweep", FILE, "--vary", "n"], "write KEY=V1,V2"),
        (["sweep", FILE, "--vary", "beta=1,2"], "did you mean dynamics.beta?"),
        (["sweep", FILE, "--vary", "n=ten"], "n must be a whole number"),
        (["search", "--claim", "nothing"], "nothing"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_earlier_results(cli, arguments, message):
    Path("results").mkdir()
    Path("results/results.json").write_text("{}")
    status, output = cli(*arguments)
    assert status == 2
    assert message in output
    assert "Traceback" not in output
    assert [path.read_text() for path in Path("results").iterdir()] == ["{}"]


def test_a_mistake_in_a_statement_names_the_file(cli):
    status, output = cli(conjecture("mine", "kl(S, S') <= betta*t"))
    assert status == 2
    assert all(part in output for part in ("mine.toml", "betta", "position 14", "did you mean beta?"))


def test_a_fault_of_ours_is_not_taken_for_a_violation(cli, monkeypatch):
    monkeypatch.setattr(verification, "verify", lambda *_, **__: 1 / 0)
    assert cli(FILE)[0] == 70


def test_search_writes_an_instance_that_run_reproduces(cli):
    file = conjecture("mine", "kl(S, S') <= beta*L^2*t/(5*n^2)")
    assert cli("search", "--claim", "mine", file, "--seconds", "1", "--out", "found")[0] == 1
    assert cli("found/worst.toml", "--claim", "mine")[0] == 1
    assert checks()[0]["ratio"] == pytest.approx(checks("found")[0]["ratio"], rel=1e-3)


def test_the_tutorial_gives_what_it_shows(cli):
    page = (STORED.parents[2] / "docs" / "tutorial.md").read_text("utf-8")
    for kind in ("csv", "toml"):
        Path(f"doses.{kind}").write_text(page.partition(f"```{kind}\n")[2].partition("```")[0], "utf-8")
    status, output = cli("run", "doses.toml", "--claim", "my-guess", "--claim", "prop1.hellinger")
    shown = [line.split()[-4:] for line in page.splitlines() if "█" in line]
    assert status == 0
    assert sorted(line.split()[-4:] for line in output.splitlines() if "█" in line) == sorted(shown) != []


def test_values_to_vary():
    assert parse_vary(["n=10, 1e6", "dynamics.beta=0.5,min(t, 2)+1"]) == {
        "n": [10, 10**6],
        "dynamics.beta": [0.5, "min(t, 2)+1"],
    }


@pytest.mark.parametrize(("argument", "shown"), [("--help", "sweep"), ("list", "double-well")])
def test_help_and_list_import_nothing_heavy(argument, shown):
    command = [sys.executable, "-X", "importtime", "-c", "from verification._cli import main; main()", argument]
    done = subprocess.run(command, capture_output=True, check=True, text=True, timeout=120)
    assert shown in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "scipy", "sympy", "matplotlib", "pandas"}


def test_a_closed_pipe_costs_neither_the_results_nor_the_status(tmp_path):
    command = [sys.executable, "-c", "from verification._cli import main; main()", FILE, "--claim", "lemma5"]
    with subprocess.Popen([*command, "--out", tmp_path], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert (process.returncode, checks(tmp_path)[0]["verdict"]) == (0, "holds")


def test_audit_exits_with_0_only_if_all_is_as_recorded(cli, monkeypatch):
    for verdict, status, words in (("holds", 0, "All came out as recorded"), ("violated", 1, "1 came out otherwise")):
        pair = [("a.printed", "violated", "violated"), ("a", verdict, "holds")]
        found = [verification.Check("instance", claim, got, expected=wanted) for claim, got, wanted in pair]
        monkeypatch.setattr(verification, "audit", lambda rtol, found=found: verification.Results(found))
        result, output = cli("audit")
        page = Path("results/report.html").read_text("utf-8")
        assert (result, words in output, "not as recorded" in page) == (status, True, bool(status))
        assert "arXiv text" in page


def test_stored_results_of_format_1_still_open(tmp_path):
    results = verification.Results.load(STORED / "results.json")
    first = results.checks[0]
    assert (first.claim, first.verdict, first.at) == ("prop1.hellinger", "holds", [1, 2, 3, 4])
    assert first.measured[-1] == pytest.approx(9.98702e-5, rel=1e-4)
    (again,) = verification.verify(results.scenarios[0], [first.claim]).checks
    assert again.measured == pytest.approx(first.measured, rel=2e-4)
    assert results.save(tmp_path).exists()

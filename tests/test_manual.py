"""The examples in the manual run, its links lead somewhere, and its generated tables are current."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest

import verification

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = "\n".join(blocks(page, "python"))
    assert "assert " in examples, "a page's examples must check at least one of their results"
    Path("example.py").write_text(examples, encoding="utf-8")
    runpy.run_path("example.py")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_example_statements_hold():
    page = ROOT / "docs" / "statements.md"
    (entry,) = tomllib.loads(blocks(page, "toml")[0])["claims"]
    claims = [verification.Claim(**entry)]
    for kind, statement in re.findall(
        r"^\| ([a-z ]+) \| `(.*[<=]=.*)` \|$", page.read_text(encoding="utf-8"), re.MULTILINE
    ):
        claims.append(verification.Claim(kind, statement, process="sgld" if kind == "one step" else "langevin"))
    scenario = verification.load("quadratic").with_values({"n": 8, "dynamics.checkpoints": 4})
    verdicts = [check.verdict for check in verification.verify(scenario, claims).checks]
    assert verdicts == ["holds"] * 4 + ["tight"] + ["holds"] * 2


def test_generated_tables_are_current():
    for page, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert page.read_text(encoding="utf-8") == text, f"{page.name} is stale: run make docs"

"""results.json, the report and the figures, made from checks whose numbers are given."""

import base64
import json
import math
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest

import verification
from verification import Check, Results, _wording
from verification._report import _figure, _write
from verification._report._mathml import typeset

STORED = Path(__file__).with_name("stored")
HOSTILE = "../../<script>alert(1)</script> $\\frac{$ [bold] 数"


def check(**changes):
    at = np.linspace(0.1, 2, 20)
    sides = {"at": at, "measured": at / 4, "error": at / 100, "bound": at}
    simulated = {"at": at[::5], "values": at[::5] / 4, "error": at[::5] / 50}
    given = {"statement": "kl(S, S') <= beta*t/n^2", "constants": {"n": np.int64(100), "L": math.inf}}
    return replace(Check("well", "mine", "holds", np.float64(0.25), **sides, **given, simulated=simulated), **changes)


def tags(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def test_results_are_strict_json_and_load_again_whole(tmp_path):
    odd = check(
        scenario="inf",
        ratio=math.inf,
        measured=[math.inf] * 20,
        hypotheses=[("L > 0", np.True_)],
        details={"quantile": np.array([0.5, -math.inf]), "note": "text"},
    )
    results = Results([check(), odd], [verification.load(STORED / "scenario.toml")], seed=3, rtol=1e-5)
    results.save(tmp_path)
    document = json.loads((tmp_path / "results.json").read_text(), parse_constant=pytest.fail)
    assert (document["format"], document["checks"][1]["ratio"]) == (1, "inf")
    assert Results.load(tmp_path).to_dict() == results.to_dict()


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2, "checks": []}', '{"format": 1, "checks": [{"claim": 1}]}'])
def test_a_file_that_is_not_results_is_refused(tmp_path, text):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(ValueError, match="cannot be read as results"):
        Results.load(tmp_path)


@pytest.mark.parametrize(
    ("verdicts", "expected", "status"),
    [
        (["holds", "tight", "not_applicable"], [None] * 3, 0),
        (["inconclusive", "holds"], [None] * 2, 3),
        (["inconclusive", "violated"], [None] * 2, 1),
        (["violated", "holds"], ["violated", "holds"], 0),
        (["holds", "holds"], ["violated", "holds"], 1),
        (["violated", "not_applicable"], ["violated", "holds"], 1),
    ],
)
def test_exit_status(verdicts, expected, status):
    checks = [Check("a", "b", verdict, expected=wanted) for verdict, wanted in zip(verdicts, expected, strict=True)]
    assert Results(checks).exit_status == status


@pytest.mark.parametrize("expected", [None, "violated"])
def test_the_page_needs_no_other_file_and_names_stay_text(tmp_path, expected):
    texts = dict.fromkeys(("scenario", "claim", "reason", "statement", "source"), HOSTILE)
    hostile = check(**texts, hypotheses=[(HOSTILE, False)], details={"fix": HOSTILE}, expected=expected)
    scenario = verification.load(STORED / "scenario.toml").with_values({"name": HOSTILE, "credit": HOSTILE})
    results = Results([hostile, hostile, check()], [scenario])
    page = results.save(tmp_path / "a" / "b" / "out", pdf=True).read_text("utf-8")
    for html in (page, results._repr_html_()):
        assert "script" not in dict(tags(html))
        assert "&lt;script&gt;" in html
    links = [attributes[key] for _, attributes in tags(page) for key in ("src", "href") if key in attributes]
    assert all(link.startswith(("#", "data:")) for link in links)
    assert {link[1:] for link in links if link[0] == "#"} <= {attributes.get("id") for _, attributes in tags(page)}
    picture = base64.b64decode(next(link for link in links if link[0] == "d").partition(",")[2])
    assert HOSTILE in "".join(ElementTree.fromstring(picture).itertext())
    written = [path.relative_to(tmp_path / "a/b/out").as_posix() for path in tmp_path.rglob("*") if path.is_file()]
    assert len(written) == 8
    assert all(re.fullmatch(r"figures/[\w-]+\.(svg|pdf)|report\.html|results\.json", name) for name in written)


def test_a_failed_save_leaves_the_earlier_results_whole(tmp_path, monkeypatch):
    Results([check()]).save(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    monkeypatch.setattr(_write, "render", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Results([check(ratio=0.5, bound=[9] * 20)]).save(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_new_run_removes_the_old_figures_and_nothing_else(tmp_path):
    out = tmp_path / "out"
    Results([check(claim="old")]).save(out)
    for path in (out / "figures" / "my-own.svg", tmp_path / "outside.svg"):
        path.touch()
    document = json.loads((out / "results.json").read_text())
    (out / "results.json").write_text(json.dumps(document | {"files": [*document["files"], "../outside.svg"]}))
    Results([check(claim="new")]).save(out)
    assert {path.name for path in tmp_path.rglob("*.svg")} == {"well_new.svg", "my-own.svg", "outside.svg"}


def test_plot_draws_both_sides_on_the_given_axes():
    ax = plt.subplots()[1]
    assert check().plot(ax=ax) is ax
    lines = {line.get_label(): line for line in ax.lines}
    assert lines["measured"].get_ydata().tolist() == check().measured
    assert lines["bound"].get_ydata().tolist() == check().bound
    assert len(lines["simulator"].get_xdata()) == 4
    blind = check(simulated={"at": [1, 2], "values": [0.25, 0.1], "error": [0.01, math.inf]}).plot()
    assert blind.lines[-1].get_xydata().tolist() == [[1, 0.25]]
    assert lines["measured"].get_linestyle() != lines["bound"].get_linestyle()
    assert check().to_frame().loc[2.0].tolist() == [0.5, 0.02, 2.0]
    with pytest.raises(ValueError, match="nothing to plot: L is infinite"):
        Check("a", "b", "not_applicable", reason="L is infinite").plot()


EXTREMES = [0.0, -1.0, 1e-320, 1e-9, 1e308, math.inf, math.nan]


def test_a_figure_does_not_depend_on_the_one_before_it_whatever_the_numbers():
    checks = [check(measured=[value] * 20, error=[abs(value)] * 20) for value in EXTREMES]
    checks += [
        check(at=[5], measured=[value], error=[0], bound=[value], simulated=None, axis="step") for value in EXTREMES
    ]
    checks += [check(), check(bound=[1e3] * 20)]
    forwards, backwards = (list(_figure.figure_files(order, pdf=False)) for order in (checks, checks[::-1]))
    assert forwards == backwards[::-1]


@pytest.mark.parametrize(
    ("formula", "reads"),
    [
        ("sqrt(kl(S, S')) <= beta*sigma0^2", "KL(S,S′)≤βσ02"),
        ("a - (b + c) - -d", "a−(b+c)−(−d)"),
        ("(a*b)^2 * (-c)^2 * -d", "(ab)2(−c)2(−d)"),
        ("2*3^x*(1/4)", "2·3x(1/4)"),
        ("sqrt((a + b)/c/d) + 1/(a/b)^2", "(a+b)/(cd)+1(a/b)2"),
        ("(a^b)^c + abs(w[1])", "(ab)c+|w1|"),
        ("the loss is bounded", "the loss is bounded"),
    ],
)
def test_typesetting_keeps_the_brackets_that_matter(formula, reads):
    assert typeset(formula).striptags() == reads


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.123456, 0.0011, "0.1235 ± 0.002"),
        (7.49268e-5, 2e-9, "7.49268e-5 ± 2e-9"),
        (8.0, 0, "8"),
        (0.0, 0.3, "0 ± 0.3"),
    ],
)
def test_a_printed_error_covers_the_true_one(value, error, text):
    assert _wording.with_error(value, error) == text


def test_a_ratio_near_1_shows_its_side():
    assert [_wording.ratio(value) for value in (0.21234, 0.99996, 1.00004, None)] == ["0.212", "0.99996", "1.00004", ""]

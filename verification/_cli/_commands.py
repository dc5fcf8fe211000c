"""The commands. Each reads its input, calls the library, writes the outputs and prints a table."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, NoReturn
lazy from importlib.metadata import version

import typer

import sde
import verification
from verification._cli import _terminal
from verification._cli._options import (
    RESULTS,
    AllClaims,
    Claims,
    Out,
    Pdf,
    Rtol,
    Seed,
    check_writable,
    load_scenario,
    load_scenarios,
    parse_vary,
)
from verification._files import write_atomically
lazy from verification._sweep import dask_executor

COMMANDS = ("run", "list", "init", "sweep", "audit", "search")

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        _terminal.say(f"sgld-verify {version('sgld-verify')}")
        raise typer.Exit


@app.callback()
def overview(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Check generalization bounds for Langevin dynamics and SGLD against their computed laws.

    The default command is `run`. To start on a problem of your own: sgld-verify init

    Exit status: 0; 1 if a claim is violated; 2 for bad input; 3 if none is violated and one is inconclusive.
    """


@app.command()
def run(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE", help="Scenario files, or names of built-in scenarios.")
    ] = None,
    claims: Claims = None,
    all_claims: AllClaims = False,
    out: Out = RESULTS,
    rtol: Rtol = 1e-4,
    seed: Seed = 0,
    cross_check: Annotated[
        bool | None,
        typer.Option(help="Measure each divergence by simulation too. [default: only when no file is given]"),
    ] = None,
    pdf: Pdf = False,
) -> None:
    """Check claims; with no file, on the built-in scenarios.

    By default these are the nine headline claims and the scenario's own.
    """
    scenarios = load_scenarios(files or list(verification.built_in_scenarios().values()))
    check_writable(out)
    simulate = not files if cross_check is None else cross_check
    results = verification.verify(scenarios, claims, rtol=rtol, seed=seed, cross_check=simulate, all_claims=all_claims)
    _terminal.show_checks(results)
    _finish(results.save(out, pdf=pdf), results.exit_status)


@app.command("list")
def list_() -> None:
    """Show the claims and the built-in scenarios."""
    _terminal.show_catalogue(verification.catalogue(), verification.built_in_scenarios())


@app.command()
def init(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it.")] = Path("scenario.toml"),
) -> None:
    """Write a commented scenario to start from."""
    if file.exists():
        raise sde.InputError(f"{file} exists already, and is left as it is. Give another name")
    write_atomically(file, Path(__file__).with_name("starter.toml").read_bytes())
    _terminal.say(f"Wrote {file}. Edit it, then check it with: sgld-verify run {file}")


@app.command()
def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A scenario file, or the name of a built-in scenario.")],
    vary: Annotated[
        list[str],
        typer.Option(metavar="KEY=V1,V2,...", help="A dotted key such as dynamics.beta, or n. May be repeated."),
    ],
    claims: Claims = None,
    all_claims: AllClaims = False,
    out: Out = RESULTS,
    rtol: Rtol = 1e-4,
    seed: Seed = 0,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster of this scheduler.")
    ] = None,
    pdf: Pdf = False,
) -> None:
    """Check claims over parameters, and fit exponents.

    Run the same command again to resume a sweep that was interrupted.
    """
    axes, scenario = parse_vary(vary), load_scenario(file)
    check_writable(out)
    with ExitStack() as stack:
        executor = stack.enter_context(dask_executor(scheduler)) if scheduler else None
        swept = verification.sweep(
            scenario, axes, claims, rtol=rtol, seed=seed, all_claims=all_claims, executor=executor, directory=out
        )
    _terminal.show_sweep(swept)
    _finish(swept.save(out, pdf=pdf), swept.results.exit_status)


@app.command()
def audit(out: Out = RESULTS, rtol: Rtol = 1e-4, pdf: Pdf = False) -> None:
    """Show each false printed statement beside its correction.

    Exits with 0 when every counterexample and every correction comes out as recorded.
    """
    check_writable(out)
    results = verification.audit(rtol=rtol)
    _terminal.show_checks(results)
    _finish(results.save(out, pdf=pdf), results.exit_status)


@app.command()
def search(
    claim: Annotated[str, typer.Option(metavar="ID", help="The id of a claim, or the name of one in FILE.")],
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="A scenario to start from.")] = None,
    out: Out = RESULTS,
    seed: Seed = 0,
    seconds: Annotated[float, typer.Option(min=1, max=1e6, help="About how long to search.")] = 60,
    pdf: Pdf = False,
) -> None:
    """Find the instance with the largest measured/bound.

    It is written to DIR/worst.toml, which `run` reproduces.
    """
    start = load_scenario(file) if file else None
    check_writable(out)
    worst = verification.search(claim, start, seed=seed, seconds=seconds)
    results = verification.Results([worst.check], [worst.scenario], seed)
    _terminal.show_checks(results)
    report = results.save(out, pdf=pdf)
    write_atomically(out / "worst.toml", worst.scenario.to_toml())
    _terminal.say(f"Instance: {out / 'worst.toml'}")
    _finish(report, results.exit_status)


def _finish(report: Path, status: int) -> NoReturn:
    _terminal.say(f"Report: {report}")
    raise typer.Exit(status)

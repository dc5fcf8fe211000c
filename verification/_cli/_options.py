"""The options that commands share, and the checks that are made on them before any work starts."""

import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

import sde
import verification
from verification import _limits
lazy from verification import Scenario
lazy from verification._cli._commands import COMMANDS
lazy from verification._scenario import suggestion


def _tolerance(value: float) -> float:
    if not 0 < value < 1:
        raise typer.BadParameter("it must be above 0 and below 1, such as 1e-4")
    return value


Claims = Annotated[
    list[str] | None,
    typer.Option("--claim", metavar="ID", help="An id, a name, or a pattern such as 'slides.*'. May be repeated."),
]
AllClaims = Annotated[bool, typer.Option("--all", help="Check every claim that is true.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where the report, figures and results.json go.")]
Rtol = Annotated[
    float, typer.Option("--rtol", metavar="X", callback=_tolerance, help="Relative tolerance of both sides.")
]
Seed = Annotated[int, typer.Option("--seed", metavar="N", min=0, help="Seed of everything that is sampled.")]
Pdf = Annotated[bool, typer.Option("--pdf", help="Write the figures as PDF as well as SVG.")]

RESULTS = Path("results")


def load_scenario(file: Path) -> Scenario:
    """A scenario file, or else a built-in scenario by its name."""
    built_in = verification.built_in_scenarios()
    if not file.exists() and not file.suffix and str(file) not in built_in:
        hint = suggestion(str(file), [*COMMANDS, *built_in, *map(str, Path().glob("*.toml"))])
        raise sde.InputError(f"{file} is not a file, a command or a built-in scenario: {hint}")
    return verification.load(file)


def load_scenarios(files: list[Path]) -> list[Scenario]:
    """The scenarios of these files. Those that share a name are told apart by their paths."""
    loaded = {file: load_scenario(file) for file in files}
    names = [scenario.name for scenario in loaded.values()]
    return [
        scenario.with_values({"name": str(file)[-_limits.NAME_LENGTH :]})
        if names.count(scenario.name) > 1
        else scenario
        for file, scenario in loaded.items()
    ]


def check_writable(out: Path) -> None:
    """Fail before the computation, not after it, if its results could not be kept."""
    nearest = next(path for path in (out, *out.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise sde.InputError(f"--out {out}: cannot write in {nearest} ({error.strerror}). Choose another") from None


def parse_vary(options: list[str]) -> dict[str, list[Any]]:
    """The values of each KEY=V1,V2,... A value that is not a number is a formula, and may hold commas in brackets."""
    vary: dict[str, list[Any]] = {}
    for option in options:
        key, _, text = (part.strip() for part in option.partition("="))
        values, depth = [""], 0
        for character in text:
            depth += (character == "(") - (character == ")")
            if character == "," and not depth:
                values.append("")
            else:
                values[-1] += character
        if not key or not all(map(str.strip, values)):
            raise sde.InputError(f"--vary {option[:80]}: write KEY=V1,V2,... as in --vary n=10,100,1000")
        if key in vary:
            raise sde.InputError(f"--vary {key} is given twice: list all its values in one option")
        vary[key] = [_number_or_text(value.strip()) for value in values]
    return vary


def _number_or_text(text: str) -> float | str:
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() and abs(number) <= _limits.EXAMPLES else number

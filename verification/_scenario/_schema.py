"""The keys of a scenario file, their types and their ranges."""

import unicodedata
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from verification import _limits


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _whole(value: Any) -> Any:
    """TOML reads 1e6 as a float, and people write counts that way."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_text(value: Any) -> Any:
    return repr(value) if type(value) in (int, float) else value


def _printable(name: str) -> str:
    if any(unicodedata.category(character) in ("Cc", "Cs") or character in "\ufffe\uffff" for character in name):
        raise ValueError("must be one line of text, without control characters")
    return name


Positive = Annotated[float, Field(gt=0, le=_limits.MAGNITUDE)]
NotNegative = Annotated[float, Field(ge=0, le=_limits.MAGNITUDE)]
Count = Annotated[int, Field(ge=1, le=_limits.EXAMPLES), BeforeValidator(_whole)]
Index = Annotated[int, Field(ge=0)]
Name = Annotated[str, Field(min_length=1, max_length=_limits.NAME_LENGTH), AfterValidator(_printable)]
Formula = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[list[str], BeforeValidator(_listed)]
Names = Annotated[Texts | dict[str, Annotated[int, Field(ge=1, le=_limits.COORDINATES)]], Field(min_length=1)]
Row = Annotated[list[float], BeforeValidator(_listed)]
Column = str | Index


class Section(BaseModel):
    """A table of the file. Nothing is coerced: `beta = true` is a mistake, not 1."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True, defer_build=True)


class Model(Section):
    variables: Names = ["w"]
    features: Names = ["z"]
    objective: Formula
    loss: Formula | None = None
    constants: dict[str, float | list[float]] = {}


class Rows(Section):
    """Data rows, in the scenario itself or in a file."""

    points: Annotated[list[Row], Field(min_length=1, max_length=_limits.ROWS)] | None = None
    file: str | None = None
    columns: dict[str, Annotated[list[Column], BeforeValidator(_listed)]] = {}
    delimiter: Literal[",", ";", "\t", "|", " "] | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None


class Replace(Section):
    index: Index
    with_: Row = Field(alias="with")


class Data(Rows):
    counts: list[Annotated[int, Field(ge=0, le=_limits.EXAMPLES), BeforeValidator(_whole)]] | str | None = None
    replace: Replace | None = None


class Population(Rows):
    probabilities: list[NotNegative] | str | None = None

    @property
    def is_given(self) -> bool:
        """False for a heading with nothing under it, which leaves the default."""
        return bool(self.model_fields_set)


class Dynamics(Section):
    beta: Positive | str | None = None
    noise: Positive | str | None = None
    sigma0: NotNegative
    weight_decay: NotNegative | str = 0.0
    time: Positive | None = None
    steps: Annotated[int, Field(ge=1, le=_limits.STEPS), BeforeValidator(_whole)] | None = None
    step_size: Positive | str | list[Positive] | None = None
    batch_size: Count | Literal["full"] = 1
    sampling: Literal["with_replacement", "without_replacement"] = "with_replacement"
    checkpoints: (
        Annotated[int, Field(ge=1, le=_limits.CHECKPOINTS), BeforeValidator(_whole)]
        | Annotated[list[NotNegative], Field(min_length=1, max_length=_limits.CHECKPOINTS)]
    ) = 40


class Assumptions(Section):
    L: NotNegative | None = None
    lipschitz: NotNegative | None = None
    m: float | None = None
    M: NotNegative | None = None
    C: NotNegative | None = None
    s: NotNegative | None = None
    delta: Annotated[float, Field(gt=0, lt=1)] = 0.05


class Budget(Section):
    paths: Annotated[int, Field(ge=2, le=_limits.PATHS), BeforeValidator(_whole)] | None = None
    datasets: Annotated[int, Field(ge=1, le=_limits.DATASETS), BeforeValidator(_whole)] | None = None


class Conjecture(Section):
    name: Name
    statement: str
    process: Literal["langevin", "sgld"] | None = None
    assume: Texts = []


class Document(Section):
    name: Name = "scenario"
    description: str = ""
    credit: str = ""
    checks: Texts = []
    model: Model
    data: Data
    population: Population | None = None
    dynamics: Dynamics
    assumptions: Assumptions = Field(default_factory=Assumptions)
    budget: Budget = Field(default_factory=Budget)
    claims: Annotated[list[Conjecture], Field(max_length=_limits.CLAIMS)] = []

"""The catalogue. Every module here lists its claims in CLAIMS, and imports nothing heavy."""

import difflib
import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from types import MappingProxyType

import sde
from verification._claim import Claim
lazy from verification._scenario import Scenario

HEADLINE = ("prop1.hellinger", "prop1", "prop2.kl", "prop2", "prop3.kl", "prop3", "lemma2", "lemma5", "lemma5.rate")


@cache
def catalogue() -> Mapping[str, Claim]:
    """Every built-in claim by its id, the headline claims first."""
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    claims = {claim.name: claim for name in names for claim in importlib.import_module(f".{name}", __name__).CLAIMS}
    return MappingProxyType({name: claims[name] for name in HEADLINE} | claims)


def select(scenarios: Sequence[Scenario], asked: Sequence[str | Claim] | None, every: bool) -> list[list[Claim]]:
    """The claims to check on each scenario. An id or pattern must match a claim of at least one."""
    menus = [{**catalogue(), **{claim.name: claim for claim in scenario.claims}} for scenario in scenarios]
    selections = []
    for scenario, menu in zip(scenarios, menus, strict=True):
        wanted: list[str | Claim] = list(asked) if asked else [*HEADLINE, *scenario.checks, *scenario.claims]
        if every:
            wanted += [claim for claim in catalogue().values() if claim.status == "true" and not claim.witness_only]
        chosen: list[Claim] = []
        for entry in wanted:
            found = [entry] if isinstance(entry, Claim) else _matches(entry, menu)
            if not found and not any(_matches(str(entry), other) for other in menus):
                close = difflib.get_close_matches(str(entry), menu, n=1)
                hint = f"did you mean {close[0]}?" if close else "sgld-verify list shows them all"
                raise sde.InputError(f"unknown claim {entry!r}: {hint}")
            chosen += [claim for claim in found if claim not in chosen]
        selections.append(chosen)
    return selections


def _matches(pattern: str, menu: Mapping[str, Claim]) -> list[Claim]:
    return [menu[pattern]] if pattern in menu else [claim for name, claim in menu.items() if fnmatchcase(name, pattern)]

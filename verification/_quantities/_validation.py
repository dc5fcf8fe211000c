"""Checking the words of a statement before anything is computed."""

from dataclasses import replace

import numpy as np

import sde
from verification._quantities._context import MODEL_PREFIX
from verification._quantities._expression import compiled, is_leaf
from verification._quantities._laws import LAWS, law_name, weight_function
from verification._quantities._vocabulary import VOCABULARY
lazy from verification._scenario import Scenario

_OVER_DATA_SETS = ("failure", "average")


def validate(tree: sde.Node, text: str, process: str, scenario: Scenario, *, model_constants: bool = True) -> sde.Node:
    """The tree with the model's constants marked, or a FormulaError.

    A constant of the model hides a word of the same name if `model_constants`, and otherwise yields to it.
    """

    def refuse(node: sde.Name | sde.Call | sde.Component, problem: str) -> sde.FormulaError:
        return sde.FormulaError.at(text, node.position, problem)

    def checked(tree: sde.Node, inside: frozenset[str]) -> sde.Node:
        tree = sde.substitute(tree, lambda node: leaf(node, inside) if is_leaf(node) else None)  # type: ignore[arg-type]
        compiled(tree)
        return tree

    def leaf(node: sde.Name | sde.Call | sde.Component, inside: frozenset[str]) -> sde.Node:
        name, word = node.name, VOCABULARY.get(node.name)
        is_time = name == "s" and "integral" in inside
        if name in scenario.constants and not isinstance(node, sde.Call) and not is_time:
            size = np.size(scenario.constants[name])
            if model_constants or word is None:
                if getattr(node, "index", size - 1) >= size or (size > 1 and isinstance(node, sde.Name)):
                    raise refuse(node, f"{name} has entries {name}[0] to {name}[{size - 1}]")
                return replace(node, name=MODEL_PREFIX + name)
        if name in LAWS or name == "gibbs":
            raise refuse(node, f"{name} is a law, not a number: use it as in kl({name}, prior) or expect({name}, w^2),")
        if word is None or isinstance(node, sde.Component):
            known = [*VOCABULARY, *sde.FUNCTIONS, *scenario.constants]
            raise sde.FormulaError.unknown(text, node.position, "name", name, known)
        if word.process not in (None, process):
            raise refuse(node, f'{name} needs process = "{word.process}"')
        arguments = node.arguments if isinstance(node, sde.Call) else ()
        if len(arguments) != len(word.arguments):
            raise refuse(
                node, f"{name} takes ({', '.join(word.arguments)})" if word.arguments else f"{name} is no function"
            )
        if "integral" in inside and name in ("integral", "previous", *_OVER_DATA_SETS):
            raise refuse(node, f"{name} cannot stand inside an integral")
        if inside.intersection(_OVER_DATA_SETS) and name in _OVER_DATA_SETS:
            raise refuse(node, f"{name} cannot stand inside failure or average")
        if not isinstance(node, sde.Call):
            return node
        rebuilt = []
        for kind, argument, source in zip(word.arguments, arguments, node.sources, strict=True):
            if kind == "law" and law_name(argument) not in LAWS:
                raise sde.FormulaError.unknown(text, node.position, "law", source, LAWS)
            if kind == "law" and LAWS[law_name(argument)].process not in (None, process):
                raise refuse(node, f'{source} needs process = "{LAWS[law_name(argument)].process}"')
            if kind == "formula":
                weight_function(scenario, source)
            rebuilt.append(argument if kind in ("law", "formula") else checked(argument, inside | {name}))
        return replace(node, arguments=tuple(rebuilt))

    return checked(tree, frozenset())

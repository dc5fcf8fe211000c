"""Statements and formulas as MathML, which browsers typeset with no script and no download."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from markupsafe import Markup, escape

import sde
from verification import _wording

_RELATIONS = {"<=": "≤", ">=": "≥", "==": "="}
_GREEK = "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi|psi|omega"
_FENCES = {"abs": "||", "norm": "‖‖", "dot": "⟨⟩"}
_SYMBOLS = {"lipschitz": "Lip", "batch_size": "b"}
_COMPOUND = (sde.Sum, sde.Negation, sde.Product)
_LONGEST = 1500


def typeset(text: str) -> Markup:
    """A formula or a comparison as mathematics. Anything else, such as a sentence, stays text."""
    try:
        if len(text) > _LONGEST:
            return escape(text)
        if re.search("[<>=≤≥]", text):
            left, relation, right = sde.parse_comparison(text)
            parts = [_stacked(left), _operator(_RELATIONS.get(relation, relation)) + _stacked(right)]
        else:
            parts = [_stacked(sde.parse(text))]
    except sde.FormulaError:
        return escape(text)
    # Each side is an element of its own, so that a line may break between them.
    return Markup('<span title="{}">{}</span>').format(text, Markup("<wbr>").join(_tag("math", part) for part in parts))


def _tag(name: str, *children: str) -> Markup:
    return Markup(f"<{name}>{{}}</{name}>").format(Markup().join(children))


def _operator(symbol: str, form: str = "infix") -> Markup:
    return Markup('<mo form="{}" stretchy="false">{}</mo>').format(form, symbol)


def _fenced(fences: str, nodes: Iterable[sde.Node]) -> Markup:
    inside = _operator(",").join(map(_node, nodes))
    return _tag("mrow", _operator(fences[0], "prefix"), inside, _operator(fences[1], "postfix"))


def _operand(node: sde.Node, loose: tuple[type, ...] = (sde.Sum, sde.Negation)) -> Markup:
    """The node, in brackets if it is of a kind that binds more loosely than its place needs."""
    return _fenced("()", [node]) if isinstance(node, loose) else _node(node)


def _stacked(node: sde.Node) -> Markup:
    """Only outermost fractions are stacked: without a font for mathematics, no bracket or root can grow around one."""
    if isinstance(node, sde.Sum):
        return _sum(node, _stacked)
    if isinstance(node, sde.Product) and node.divisors:
        return _tag("mfrac", _product(node.factors), _product(node.divisors))
    return _node(node)


def _node(node: sde.Node) -> Markup:
    match node:
        case sde.Number(_, text):
            return _tag("mn", text)
        case sde.Name(name):
            return _name(name)
        case sde.Component(name, index):
            return _tag("msub", _name(name), _tag("mn", str(index)))
        case sde.Negation(operand):
            return _tag("mrow", _operator("−", "prefix"), _operand(operand))
        case sde.Sum():
            return _sum(node, _node)
        case sde.Product(factors, ()):
            return _product(factors)
        case sde.Product(factors, divisors):
            below = _operand(divisors[0] if len(divisors) == 1 else sde.Product(divisors, ()), _COMPOUND)
            above = _operand(factors[0], (sde.Sum,)) if len(factors) == 1 else _product(factors)
            return _tag("mrow", above, _tag("mtext", "/"), below)
        case sde.Power(base, exponent):
            return _tag("msup", _operand(base, (*_COMPOUND, sde.Power)), _node(exponent))
    assert isinstance(node, sde.Call)
    return _call(node.name, node.arguments)


def _sum(node: sde.Sum, show: Callable[[sde.Node], Markup]) -> Markup:
    parts = [show(node.terms[0])]
    for term in node.terms[1:]:
        sign, term = ("−", term.operand) if isinstance(term, sde.Negation) else ("+", term)
        parts += [_operator(sign), _operand(term) if isinstance(term, sde.Sum | sde.Negation) else show(term)]
    return _tag("mrow", *parts)


def _product(factors: tuple[sde.Node, ...]) -> Markup:
    first, *others = factors
    parts = [_operand(first, (sde.Sum, sde.Product)) if others else _node(first)]
    for factor in others:
        shown = _operand(factor, _COMPOUND)
        starts_with_digit = re.match(r"(<msup>)?<mn>", shown)  # side by side, 2*3 would read as 23
        parts += [_operator("·") if starts_with_digit else Markup('<mspace width="0.17em"></mspace>'), shown]
    return _tag("mrow", *parts)


def _name(name: str) -> Markup:
    name = _SYMBOLS.get(name, name)
    if name.endswith("'"):
        return _tag("mrow", _name(name[:-1]), _tag("mi", "′"))
    parts = re.fullmatch(rf"({_GREEK}|[A-Za-z])(?:_?(\d+)|_([A-Za-z]+))?", name)
    if not parts:
        return _tag("mi", name)
    letter, subscript = parts[1], parts[2] or parts[3]
    if len(letter) > 1:
        letter = unicodedata.lookup(f"GREEK SMALL LETTER {letter.replace('lambda', 'lamda')}")
    return _tag("msub", _tag("mi", letter), _tag("mtext", subscript)) if subscript else _tag("mi", letter)


def _call(name: str, arguments: tuple[sde.Node, ...]) -> Markup:
    match name, arguments:
        case "sqrt", (argument,):
            return _tag("msqrt", _node(argument))
        case "abs" | "norm" | "dot", _:
            return _fenced(_FENCES[name], arguments)
        case "rate", (argument,):
            return _tag(
                "mrow",
                _tag("mfrac", _tag("mtext", "d"), _tag("mrow", _tag("mtext", "d"), _name("t"))),
                _operand(argument),
            )
        case "integral", (argument,):
            limits = _tag("msubsup", _operator("∫", "prefix"), _tag("mn", "0"), _name("t"))
            return _tag("mrow", limits, _operand(argument), _tag("mtext", "\u2009d"), _name("s"))
    return _tag("mrow", _tag("mi", _wording.SHORT_NAMES.get(name, name)), _fenced("()", arguments))

"""Statements and formulas as MathML, which browsers typeset with no script and no download."""

import re
import unicodedata
from collections.abc import Iterable

from markupsafe import Markup, escape

import sde

_RELATIONS = {"<=": "≤", ">=": "≥", "==": "="}
_GREEK = "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi|psi|omega"
_FUNCTIONS = {"kl": "KL", "squared_hellinger": "H", "total_variation": "TV", "chi_square": "χ²", "log": "ln"}
_FENCES = {"abs": "||", "norm": "‖‖", "dot": "⟨⟩"}
_SYMBOLS = {"lipschitz": "Lip", "batch_size": "b", "L_pair": "L_pair"}
_LONGEST = 1500


def typeset(text: str) -> Markup:
    """A formula or a comparison as mathematics. Anything else, such as a sentence, stays text."""
    try:
        if len(text) > _LONGEST:
            return escape(text)
        if re.search("[<>=≤≥]", text):
            left, relation, right = sde.parse_comparison(text)
            parts = [_node(left), _operator(_RELATIONS.get(relation, relation)) + _node(right)]
        else:
            parts = [_node(sde.parse(text))]
    except sde.FormulaError:
        return escape(text)
    # Each side is an element of its own, so that a line may break between them.
    return Markup('<span title="{}">{}</span>').format(text, Markup("<wbr>").join(_tag("math", part) for part in parts))


def _tag(name: str, *children: str) -> Markup:
    return Markup(f"<{name}>{{}}</{name}>").format(Markup().join(children))


def _operator(symbol: str, form: str = "infix") -> Markup:
    return Markup('<mo form="{}">{}</mo>').format(form, symbol)


def _fenced(fences: str, nodes: Iterable[sde.Node]) -> Markup:
    inside = _operator(",").join(map(_node, nodes))
    return _tag("mrow", _operator(fences[0], "prefix"), inside, _operator(fences[1], "postfix"))


def _operand(node: sde.Node, loose: tuple[type, ...] = (sde.Sum, sde.Negation)) -> Markup:
    """The node, in brackets if it is of a kind that binds more loosely than its place needs."""
    return _fenced("()", [node]) if isinstance(node, loose) else _node(node)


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
        case sde.Sum((first, *others)):
            signed = [("−", term.operand) if isinstance(term, sde.Negation) else ("+", term) for term in others]
            return _tag("mrow", _node(first), *(_operator(sign) + _operand(term) for sign, term in signed))
        case sde.Product(factors, ()):
            return _product(factors)
        case sde.Product(factors, divisors):
            return _tag("mfrac", _product(factors), _product(divisors))
        case sde.Power(base, exponent):
            return _tag("msup", _operand(base, (sde.Sum, sde.Negation, sde.Product, sde.Power)), _node(exponent))
    assert isinstance(node, sde.Call)
    return _call(node.name, node.arguments)


def _product(factors: tuple[sde.Node, ...]) -> Markup:
    first, *others = factors
    parts = [_operand(first, (sde.Sum,)) if others else _node(first)]
    for factor in others:
        # Side by side, 2*3 would read as 23, and 2*(1/3) as a mixed number.
        shown = _operand(factor)
        starts_with_digit = re.match(r"(<m(row|sup|frac)>)*<mn>", shown)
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
    return _tag("mrow", _tag("mi", _FUNCTIONS.get(name, name)), _fenced("()", arguments))

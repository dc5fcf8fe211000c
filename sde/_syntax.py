"""The formula language: text to a syntax tree. Nothing here evaluates anything."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from ._errors import FormulaError

MAX_LENGTH = 20_000
MAX_NESTING = 40


@dataclass(frozen=True)
class Number:
    value: Fraction
    text: str = field(default="", compare=False)


@dataclass(frozen=True)
class Name:
    name: str
    position: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Component:
    """One entry of a vector, `w[0]`."""

    name: str
    index: int
    position: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: tuple[Node, ...]
    position: int = field(default=0, compare=False)
    sources: tuple[str, ...] = field(default=(), compare=False)  # the text of each argument


@dataclass(frozen=True)
class Negation:
    operand: Node


@dataclass(frozen=True)
class Sum:
    terms: tuple[Node, ...]


@dataclass(frozen=True)
class Product:
    factors: tuple[Node, ...]
    divisors: tuple[Node, ...]


@dataclass(frozen=True)
class Power:
    base: Node
    exponent: Node


Node = Number | Name | Component | Call | Negation | Sum | Product | Power


def walk(node: Node) -> Iterator[Node]:
    """The node and everything below it."""
    yield node
    match node:
        case Call(arguments=children) | Sum(terms=children):
            pass
        case Negation(operand):
            children = (operand,)
        case Product(factors, divisors):
            children = factors + divisors
        case Power(base, exponent):
            children = (base, exponent)
        case _:
            children = ()
    for child in children:
        yield from walk(child)


def substitute(node: Node, replacement: Callable[[Node], Node | None]) -> Node:
    """The tree with each outermost node for which `replacement` gives one replaced by it."""

    def each(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
        return tuple(substitute(child, replacement) for child in nodes)

    if (replaced := replacement(node)) is not None:
        return replaced
    match node:
        case Call(name, arguments, position, sources):
            return Call(name, each(arguments), position, sources)
        case Sum(terms):
            return Sum(each(terms))
        case Negation(operand):
            return Negation(*each((operand,)))
        case Product(factors, divisors):
            return Product(each(factors), each(divisors))
        case Power(base, exponent):
            return Power(*each((base, exponent)))
    return node


@lru_cache(maxsize=1024)
def parse(text: str) -> Node:
    """The syntax tree of a formula. Decimals are exact rationals."""
    parser = _Parser(text)
    tree = parser.sum()
    parser.expect("end")
    return tree


@lru_cache(maxsize=1024)
def parse_comparison(text: str) -> tuple[Node, str, Node]:
    """`left OP right`, where OP is one of <=, <, >=, > and ==."""
    parser = _Parser(text)
    left = parser.sum()
    relation = parser.expect("relation").text
    right = parser.sum()
    parser.expect("end")
    return left, {"≤": "<=", "≥": ">=", "=": "=="}.get(relation, relation), right


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    r"|(?P<name>[^\W\d][^\W²³¹]*'?)"
    r"|(?P<relation>[<>=]=?|[≤≥])"
    r"|(?P<symbol>\*\*|[-+*/^(),\[\]])"
    r"|(?P<other>\S)"
)
_TYPOGRAPHY = str.maketrans("−–×·∗′’", "--***''")  # as pasted from a paper or a word processor
_WANTED = {"end": "an operator or the end", "relation": "a comparison such as <=", "number": "a whole number"}


class _Parser:
    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise FormulaError(f"a formula is text, not {type(text).__name__}")
        if len(text) > MAX_LENGTH:
            raise FormulaError(f"the formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
        if not text.strip():
            raise FormulaError("the formula is empty")
        self.text = text
        self.tokens = [
            _Token(match[0] if match.lastgroup == "symbol" else str(match.lastgroup), match[0], match.start())
            for match in _TOKEN.finditer(text.translate(_TYPOGRAPHY))
        ]
        self.tokens.append(_Token("end", "", len(text)))
        self.next = 0
        self.depth = 0

    def take(self, *kinds: str) -> _Token | None:
        token = self.tokens[self.next]
        if token.kind not in kinds:
            return None
        self.next += 1
        return token

    def expect(self, kind: str) -> _Token:
        if token := self.take(kind):
            return token
        raise self.unexpected(_WANTED.get(kind, repr(kind)))

    def unexpected(self, wanted: str) -> FormulaError:
        token = self.tokens[self.next]
        found = "the end" if token.kind == "end" else repr(token.text[:20])
        return FormulaError.at(self.text, token.position, f"expected {wanted} but found {found}")

    def sum(self) -> Node:
        terms = [self.product()]
        while sign := self.take("+", "-"):
            terms.append(self.product() if sign.kind == "+" else Negation(self.product()))
        return Sum(tuple(terms)) if len(terms) > 1 else terms[0]

    def product(self) -> Node:
        factors: list[Node] = [self.signed()]
        divisors: list[Node] = []
        while operator := self.take("*", "/"):
            (factors if operator.kind == "*" else divisors).append(self.signed())
        return Product(tuple(factors), tuple(divisors)) if divisors or len(factors) > 1 else factors[0]

    def signed(self) -> Node:
        self.depth += 1
        if self.depth > MAX_NESTING:
            position = self.tokens[self.next].position
            raise FormulaError.at(self.text, position, f"nesting deeper than the limit of {MAX_NESTING}")
        if sign := self.take("+", "-"):
            node = self.signed() if sign.kind == "+" else Negation(self.signed())
        else:
            node = self.atom()
            if self.take("^", "**"):
                node = Power(node, self.signed())
        self.depth -= 1
        return node

    def atom(self) -> Node:
        if number := self.take("number"):
            return Number(self.exact(number), number.text)
        if self.take("("):
            inner = self.sum()
            self.expect(")")
            return inner
        name = self.take("name")
        if name is None:
            raise self.unexpected("a number, a name or '('")
        if self.take("("):
            return self.call(name)
        if self.take("["):
            index = self.exact(self.expect("number"))
            if index.denominator != 1:
                raise FormulaError.at(self.text, name.position, "an index that is not a whole number")
            self.expect("]")
            return Component(name.text, int(index), name.position)
        return Name(name.text, name.position)

    def call(self, name: _Token) -> Call:
        arguments: list[Node] = []
        sources = []
        while not arguments or self.take(","):
            start = self.tokens[self.next].position
            arguments.append(self.sum())
            sources.append(self.text[start : self.tokens[self.next].position].strip())
        self.expect(")")
        return Call(name.text, tuple(arguments), name.position, tuple(sources))

    def exact(self, token: _Token) -> Fraction:
        exponent = token.text.lower().partition("e")[2]
        if len(token.text) > 400 or len(exponent) > 5 or not -320 < Decimal(token.text).adjusted() < 308:
            raise FormulaError.at(self.text, token.position, "a number outside the range of double precision")
        return Fraction(token.text)

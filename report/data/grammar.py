"""The grammar of expressions. They read columns and can do nothing else: no text ever reaches `eval`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from report import limits
from report.errors import InputError

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")

_TOKEN = re.compile(
    r"""(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2}\b)
      | (?P<number>(?:[0-9]+(?:_[0-9]{3})*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!\w))
      | (?P<name>\w[\w\u0300-\u036f·]*(?:\.\w+)*)
      | `(?P<column>[^`]+)`
      | (?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*"|‘[^’]*’|“[^”]*”)
      | (?P<symbol>\*\*|//|[=!<>]=|<>|\S)""",
    re.VERBOSE,
)
_WORDS = {"and", "or", "not", "in", "is"}
_CONSTANTS = {"true": "boolean", "false": "boolean", "none": "missing", "null": "missing"}
# The fewest and the most that each function takes.
_ARGUMENTS = {"min": (2, 99), "max": (2, 99), "abs": (1, 1), "log": (1, 1), "exp": (1, 1), "date": (3, 3)}
_SYNONYMS = {"=": "==", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "−": "-", "×": "*"}
_HINTS = {
    "&": "Write and.",
    "|": "Write or.",
    **dict.fromkeys("~!", "Write not."),
    **dict.fromkeys("€$£", "Write amounts without their currency."),
    "^": "Write ** for a power.",
    ",": "Write decimals with a point, and no thousands marks.",
    "(": f"The functions are {', '.join(_ARGUMENTS)}; a column's name with brackets goes in `backticks`.",
    **dict.fromkeys("'\"`", "Close the quotation."),
}
# `cost (EUR)`, `unit price €`: words and then a unit, which no valid expression and no call looks like.
_HEADER = re.compile(r"[^\W\d][\w.]*( +\w[\w.]*)*( +(\([^()]+\)|\[[^][]+\]|[€$£]))?")


@dataclass(frozen=True)
class Node:
    """A leaf's `value` is its name or spelling; that of `compare` and `arithmetic` is the symbols between operands."""

    operator: str
    operands: tuple["Node", ...] = ()
    value: Any = None


def tree_of(text: str) -> Node:
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise InputError(
            f"the expression has {len(text):,} characters, and the limit is {limits.EXPRESSION_CHARACTERS:,}. "
            "Compute it as a column of the data."
        )
    try:
        root = _Parser(text).whole()
    except InputError:
        if not _HEADER.fullmatch(text.strip()) or _WORDS & set(text.lower().split()):
            raise
        root = Node("column", value=text.strip())
    return root


def columns_of(node: Node) -> Iterator[str]:
    if node.operator == "column":
        yield node.value
    for operand in node.operands:
        yield from columns_of(operand)


class _Parser:
    """Recursive descent, with Python's precedence. A run of one level's operators is one node, so depth stays small."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))
        self.at = 0
        self.depth = 0

    def whole(self) -> Node:
        node = self.either()
        if self.at < len(self.tokens):
            self.fail("an operator")
        return node

    def peek(self) -> str:
        word = self.tokens[self.at][0].lower() if self.at < len(self.tokens) else ""
        return _SYNONYMS.get(word, word)

    def accept(self, *words: str) -> str | None:
        if (word := self.peek()) not in words:
            return None
        self.at += 1
        return word

    def expect(self, word: str) -> None:
        if not self.accept(word):
            self.fail(repr(word))

    def fail(self, expected: str) -> NoReturn:
        shown = repr(self.text if len(self.text) <= 120 else self.text[:120] + "…")
        if re.search(r"\d ?% *($|[*)]|and\b|or\b)", self.text):
            raise InputError(f"{shown} has a percentage, and % is the remainder. Write 25% as 0.25.")
        if self.at == len(self.tokens):
            raise InputError(f"{shown} ends where {expected} should follow. Complete it.")
        token = self.tokens[self.at]
        hint = _HINTS.get(token[0], "Put text in 'quotes', and a column's name with spaces or signs in `backticks`.")
        raise InputError(f"{shown} has {token[0]!r} at character {token.start() + 1}, not {expected}. {hint}")

    def nested(self, rule: Callable[[], Node]) -> Node:
        self.depth += 1
        if self.depth > limits.EXPRESSION_DEPTH:
            raise InputError(f"the expression is nested more than {limits.EXPRESSION_DEPTH} deep. Simplify it.")
        node = rule()
        self.depth -= 1
        return node

    def run(self, kind: str, symbols: tuple[str, ...], rule: Callable[[], Node]) -> Node:
        operands, between = [rule()], []
        while symbol := self.accept(*symbols):
            between.append(symbol)
            operands.append(rule())
        return Node(kind, tuple(operands), tuple(between)) if between else operands[0]

    def either(self) -> Node:
        return self.run("or", ("or",), lambda: self.run("and", ("and",), self.negation))

    def negation(self) -> Node:
        if self.accept("not"):
            return Node("not", (self.nested(self.negation),))
        node = self.run("compare", _COMPARISONS, self.sum)
        if not (word := self.accept("is", "in", "not")):
            return node
        negated = word == "not" or (word == "is" and self.accept("not"))
        if word == "is":
            if self.peek() not in _CONSTANTS:
                self.fail("None")
            node = Node("compare", (node, self.atom()), ("==",))
        else:
            if word == "not":
                self.expect("in")
            node = Node("in", (node, *self.choices()))
        return Node("not", (node,)) if negated else node

    def choices(self) -> list[Node]:
        closing = {"[": "]", "(": ")"}.get(self.accept("[", "(") or "") or self.fail("a [list]")
        items = [self.nested(self.sum)]
        while self.accept(",") and self.peek() != closing:
            items.append(self.nested(self.sum))
        self.expect(closing)
        return items

    def sum(self) -> Node:
        return self.run("arithmetic", ("+", "-"), lambda: self.run("arithmetic", ("*", "/", "//", "%"), self.signed))

    def signed(self) -> Node:
        if sign := self.accept("-", "+"):
            operand = self.nested(self.signed)
            if operand.operator == "number" and not operand.value.startswith("-"):
                return Node("number", value=sign.strip("+") + operand.value)
            return Node("arithmetic", (Node("number", value="0"), operand), (sign,))
        node = self.atom()
        return Node("arithmetic", (node, self.nested(self.signed)), ("**",)) if self.accept("**") else node

    def atom(self) -> Node:
        if self.accept("("):
            node = self.nested(self.either)
            self.expect(")")
            return node
        word = self.peek()
        if not word or word in _WORDS or (token := self.tokens[self.at]).lastgroup == "symbol":
            self.fail("a column, number or text")
        if token.lastgroup == "number" and float(word) >= limits.MAGNITUDE:
            self.fail("a number of ordinary size")
        self.at += 1
        match token.lastgroup:
            case "number":
                return Node("number", value=word.replace("_", ""))
            case "text":
                return Node("text", value=token[0][1:-1].replace(token[0][0] * 2, token[0][0]))
            case "date":  # Unquoted, it would otherwise be a subtraction.
                return Node("text", value=word)
            case "name" if word in _CONSTANTS:
                return Node(_CONSTANTS[word], value=word)
            # With a space before the bracket it may be a header with its unit, such as `max (EUR)`.
            case "name" if word in _ARGUMENTS and self.peek() == "(" and not _HEADER.fullmatch(self.text.strip()):
                return self.call(word)
        return Node("column", value=token["column"] or token[0])

    def call(self, name: str) -> Node:
        self.expect("(")
        arguments, (fewest, most) = [self.nested(self.either)], _ARGUMENTS[name]
        while self.accept(","):
            arguments.append(self.nested(self.either))
        self.expect(")")
        if not fewest <= len(arguments) <= most:
            raise InputError(
                f"{name} takes {fewest}{' or more' * (most > fewest)} between its brackets, not {len(arguments)}. "
                "Separate them with commas, and write decimals with a point."
            )
        return Node("date" if name == "date" else "call", tuple(arguments), name)

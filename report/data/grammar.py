"""The parser of expressions such as `amount > 300 and paid == 'yes'`.

An expression reads columns and can do nothing else: no text ever reaches `eval`.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from report import limits
from report.errors import InputError

_TOKEN = re.compile(
    r"""(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2}\b)
      | (?P<number>(?:[0-9]+(?:_[0-9]{3})*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!\w))
      | (?P<name>\w[\w\u0300-\u036f·]*(?:\.\w+)*)
      | `(?P<column>[^`]+)`
      | (?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*"|‘[^’]*’|“[^”]*”)
      | (?P<symbol>\*\*|//|[=!<>]=|<>|\S)""",
    re.VERBOSE,
)
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_KEYWORDS = {"and", "or", "not", "in", "is"}
# Each constant has the operator of its node.
_CONSTANTS = {"true": "boolean", "false": "boolean", "none": "missing", "null": "missing"}
RESERVED_WORDS = frozenset({*_KEYWORDS, *_CONSTANTS})
"""The words that only name a column if they are in backticks."""
# Each function has its minimum and maximum number of arguments.
_FUNCTION_ARITIES = {"min": (2, 99), "max": (2, 99), "abs": (1, 1), "log": (1, 1), "exp": (1, 1), "date": (3, 3)}
_SYNONYMS = {"=": "==", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "−": "-", "×": "*"}
_HINTS = {
    "&": 'Write the word "and" instead.',
    "|": 'Write the word "or" instead.',
    **dict.fromkeys("~!", 'Write the word "not" instead.'),
    **dict.fromkeys("€$£", "Write amounts without their currency."),
    "^": "Write ** for a power.",
    ",": "Write decimals with a point, and no thousands marks.",
    "(": f"The functions are {', '.join(_FUNCTION_ARITIES)}; a column's name with brackets goes in `backticks`.",
    **dict.fromkeys("'\"`", "Add the closing quotation mark."),
}
_DEFAULT_HINT = "Put text in 'quotes', and a column's name with spaces or signs in `backticks`."
_PERCENTAGE = re.compile(r"\d ?% *($|[*)]|and\b|or\b)")
# Words and then perhaps a unit, as in `cost (EUR)` or `unit price €`. No valid operation or call looks like this.
_BARE_HEADER = re.compile(r"[^\W\d][\w.]*( +\w[\w.]*)*( +(\([^()]+\)|\[[^][]+\]|[€$£]))?")


@dataclass(frozen=True)
class Node:
    """A node of an expression's syntax tree. Its `operator` says what it is, and what the other fields hold.

    - `column`, `number`, `text`, `boolean` and `missing` are leaves. `value` is the name or the spelling.
    - `arithmetic`, `compare`, `and` and `or` are chains such as `a + b - c`. `value` is the tuple of the symbols
      between the operands.
    - `call` and `date` apply the function whose name is `value` to the operands.
    - `not` has one operand, and `in` asks whether its first operand equals any of the others.
    """

    operator: str
    operands: tuple["Node", ...] = ()
    value: Any = None


def parse_tree(text: str) -> Node:
    """Return the syntax tree of an expression. A header such as `unit price €`, on its own, needs no backticks."""
    if len(text) > limits.MAX_EXPRESSION_CHARACTERS:
        raise InputError(
            f"the expression has {len(text):,} characters, and the limit is {limits.MAX_EXPRESSION_CHARACTERS:,}. "
            "Compute it as a column of the data."
        )
    try:
        return _Parser(text).parse_all()
    except InputError:
        has_keyword = not _KEYWORDS.isdisjoint(text.lower().split())
        if has_keyword or not _BARE_HEADER.fullmatch(text.strip()):
            raise
        return Node("column", value=text.strip())


def iter_column_names(node: Node) -> Iterator[str]:
    """Yield the name of each column in a syntax tree, from left to right and with repeats."""
    if node.operator == "column":
        yield node.value
    for operand in node.operands:
        yield from iter_column_names(operand)


def describe_node(node: Node) -> str:
    """Return the words by which an error message refers to a node."""
    if node.operator == "column":
        return f"column {node.value!r}"
    if node.operands:
        return "a computed number"
    if node.operator == "text":
        return repr(node.value)
    return str(node.value)


class _Parser:
    """A recursive-descent parser with Python's precedence. Its rules are listed from the loosest to the tightest."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))
        self.position = 0
        self.depth = 0

    def parse_all(self) -> Node:
        """Parse the whole text as one expression."""
        node = self._parse_or()
        if self.position < len(self.tokens):
            self._fail("an operator")
        return node

    # Rules

    def _parse_or(self) -> Node:
        return self._parse_chain("or", ("or",), self._parse_and)

    def _parse_and(self) -> Node:
        return self._parse_chain("and", ("and",), self._parse_condition)

    def _parse_condition(self) -> Node:
        """Parse a negation, or a comparison that `is`, `is not`, `in` or `not in` may follow."""
        if self._accept("not"):
            return Node("not", (self._parse_nested(self._parse_condition),))
        node = self._parse_chain("compare", _COMPARISONS, self._parse_sum)
        if self._accept("is"):
            return self._parse_is(node)
        if self._accept("in"):
            return self._parse_in(node)
        if self._accept("not"):
            self._expect("in")
            return Node("not", (self._parse_in(node),))
        return node

    def _parse_is(self, subject: Node) -> Node:
        """Parse what follows `is`: a constant such as None, perhaps after `not`."""
        is_negated = self._accept("not") is not None
        if self._peek() not in _CONSTANTS:
            self._fail("None")
        comparison = Node("compare", (subject, self._parse_atom()), ("==",))
        return Node("not", (comparison,)) if is_negated else comparison

    def _parse_in(self, subject: Node) -> Node:
        """Parse the list that follows `in`, which may end with a comma."""
        opening = self._accept("[", "(")
        if opening is None:
            self._fail("a [list]")
        closing = "]" if opening == "[" else ")"
        choices = [self._parse_nested(self._parse_sum)]
        while self._accept(",") and self._peek() != closing:
            choices.append(self._parse_nested(self._parse_sum))
        self._expect(closing)
        return Node("in", (subject, *choices))

    def _parse_sum(self) -> Node:
        return self._parse_chain("arithmetic", ("+", "-"), self._parse_product)

    def _parse_product(self) -> Node:
        return self._parse_chain("arithmetic", ("*", "/", "//", "%"), self._parse_factor)

    def _parse_factor(self) -> Node:
        """Parse a signed value or a power."""
        sign = self._accept("-", "+")
        if sign:
            operand = self._parse_nested(self._parse_factor)
            if operand.operator == "number" and not operand.value.startswith("-"):
                return Node("number", value=sign.strip("+") + operand.value)
            return Node("arithmetic", (Node("number", value="0"), operand), (sign,))
        base = self._parse_atom()
        if self._accept("**"):
            return Node("arithmetic", (base, self._parse_nested(self._parse_factor)), ("**",))
        return base

    def _parse_atom(self) -> Node:
        """Parse an expression in brackets, a literal, a call or a column."""
        if self._accept("("):
            node = self._parse_nested(self._parse_or)
            self._expect(")")
            return node
        word = self._peek()
        if not word or word in _KEYWORDS or self.tokens[self.position].lastgroup == "symbol":
            self._fail("a column, number or text")
        token = self.tokens[self.position]
        if token.lastgroup == "number" and float(word) >= limits.MAX_MAGNITUDE:
            self._fail("a smaller number")
        self.position += 1
        match token.lastgroup:
            case "number":
                return Node("number", value=word.replace("_", ""))
            case "text":
                return Node("text", value=_unquote(token[0]))
            case "date":  # Without quotes, it would otherwise be a subtraction.
                return Node("text", value=word)
            case "column":
                return Node("column", value=token["column"])
        return self._parse_name(token[0], word)

    def _parse_name(self, spelling: str, word: str) -> Node:
        """Return the constant, call or column that a name stands for. `word` is its `spelling` in lower case."""
        if word in _CONSTANTS:
            return Node(_CONSTANTS[word], value=word)
        # With a space before the bracket it may be a header with its unit, such as `max (EUR)`.
        if word in _FUNCTION_ARITIES and self._peek() == "(" and not _BARE_HEADER.fullmatch(self.text.strip()):
            return self._parse_call(word)
        return Node("column", value=spelling)

    def _parse_call(self, function: str) -> Node:
        self._expect("(")
        arguments = [self._parse_nested(self._parse_or)]
        while self._accept(","):
            arguments.append(self._parse_nested(self._parse_or))
        self._expect(")")
        min_arguments, max_arguments = _FUNCTION_ARITIES[function]
        if not min_arguments <= len(arguments) <= max_arguments:
            or_more = " or more" if max_arguments > min_arguments else ""
            raise InputError(
                f"{function} takes {min_arguments}{or_more} values between its brackets, not {len(arguments)}. "
                "Separate them with commas, and write decimals with a point."
            )
        return Node("date" if function == "date" else "call", tuple(arguments), function)

    # Helpers of the rules

    def _parse_chain(self, operator: str, symbols: tuple[str, ...], parse_operand: Callable[[], Node]) -> Node:
        """Parse operands with any of the symbols between them. They make one node, so the tree stays shallow."""
        operands = [parse_operand()]
        symbols_between = []
        while symbol := self._accept(*symbols):
            symbols_between.append(symbol)
            operands.append(parse_operand())
        if not symbols_between:
            return operands[0]
        return Node(operator, tuple(operands), tuple(symbols_between))

    def _parse_nested(self, rule: Callable[[], Node]) -> Node:
        """Apply a rule that may recurse, within the limit on depth."""
        self.depth += 1
        if self.depth > limits.MAX_EXPRESSION_DEPTH:
            raise InputError(
                f"the expression is nested more than {limits.MAX_EXPRESSION_DEPTH} levels deep. Simplify it."
            )
        node = rule()
        self.depth -= 1
        return node

    def _peek(self) -> str:
        """Return the next token in lower case and in its standard spelling, or an empty text at the end."""
        if self.position >= len(self.tokens):
            return ""
        word = self.tokens[self.position][0].lower()
        return _SYNONYMS.get(word, word)

    def _accept(self, *words: str) -> str | None:
        """Consume and return the next token if it is one of these words, and otherwise return None."""
        word = self._peek()
        if word not in words:
            return None
        self.position += 1
        return word

    def _expect(self, word: str) -> None:
        if not self._accept(word):
            self._fail(repr(word))

    def _fail(self, expected: str) -> NoReturn:
        """Raise a syntax error about the next token, with a hint at the likely mistake."""
        excerpt = repr(self.text if len(self.text) <= 120 else self.text[:120] + "…")
        if _PERCENTAGE.search(self.text):
            raise InputError(
                f"{excerpt} has a percentage, but in an expression % means the remainder of a division. "
                "Write 25% as 0.25."
            )
        if self.position == len(self.tokens):
            raise InputError(f"{excerpt} ends where {expected} should follow. Complete it.")
        token = self.tokens[self.position]
        hint = _HINTS.get(token[0], _DEFAULT_HINT)
        raise InputError(
            f"{excerpt} has {token[0]!r} at character {token.start() + 1}, where {expected} was expected. {hint}"
        )


def _unquote(literal: str) -> str:
    """Return the text between the quotation marks. As in SQL, a doubled mark stands for a single one."""
    mark = literal[0]
    return literal[1:-1].replace(mark * 2, mark)

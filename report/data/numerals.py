"""Parsing of numbers as people write them: `1.234,5`, `12,50 €`, `(300)`, `7 %`."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_EXACT_INTEGER = 2**53
"""The size from which float64 cannot hold every integer."""
ZERO_PADDED = r"^0\d+$"
"""The pattern of an identifier such as `007`."""
FAST_PATH_PROBE_ROWS = 1000
"""The cells on which a quick conversion is tried first, so that it fails early. The number is a judgement."""

_CURRENCY = r"[€$£¥₹]|us\$|r\$|eur|usd|gbp|chf"
# A sign or an accountant's bracket may stand on either side of the unit, so there are four places for one.
_DECORATED_NUMBER = (
    rf"^(?P<before>[-+(]?) ?(?P<prefix>{_CURRENCY})? ?(?P<sign>[-+(]?)(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)"
    rf"(?P<exponent>e[-+]?\d{{1,3}})?(?P<inner>\)?) ?(?P<suffix>{_CURRENCY}|%)? ?(?P<after>[-)]?)$"
)
_SIGN_GROUPS = ("before", "sign", "inner", "after")
_SIGN_FACTORS = {"": 1, "+": 1, "-": -1, "()": -1}
# Digits may be grouped in threes or, with a decimal point, in the Indian way: 12,34,567.
_DIGITS_BY_DECIMAL_MARK = {
    ".": r"^(?:(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?|\.\d+)$",
    ",": r"^(?:(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?|,\d+)$",
}
_ASCII_REPLACEMENTS = {"[\u00a0\u202f\u2009]": " ", "[−–]": "-", "’": "'"}

_WIDENING_BLOCK_SIZE = 1 << 14  # Small enough to stay in the processor's cache.
# Neighbouring float32 values whose exponent bits are e lie 2 ** (e - 150) apart. For each e, the fine scale is the
# first power of ten whose decimal steps are no wider than that, and the coarse scale has one decimal fewer.
_FINE_SCALES = 10.0 ** np.ceil((150 - np.arange(256).clip(1, 150)) * np.log10(2))
_COARSE_SCALES = np.maximum(_FINE_SCALES / 10, 1)


@dataclass(frozen=True)
class ParsedNumbers:
    """The value of each text under both decimal marks. A value is NaN where the text is no number under that mark."""

    with_point: np.ndarray
    with_comma: np.ndarray
    units: np.ndarray
    """The currency or `%` that each number is written with, or an empty text."""

    @property
    def with_either_mark(self) -> np.ndarray:
        """The value with a decimal point where that is valid, and otherwise with a decimal comma."""
        return np.where(np.isnan(self.with_point), self.with_comma, self.with_point)

    @property
    def is_ambiguous(self) -> np.ndarray:
        """A mask of the texts, such as `1.234`, that are different numbers under the two marks."""
        # Unlike `!=`, these are false for NaN.
        return np.asarray((self.with_point < self.with_comma) | (self.with_point > self.with_comma))

    @property
    def evident_marks(self) -> set[str]:
        """The decimal marks for which there is evidence: a text that is a number under that mark alone."""
        fits_point = ~np.isnan(self.with_point)
        fits_comma = ~np.isnan(self.with_comma)
        marks = set()
        if (fits_point & ~fits_comma).any():
            marks.add(".")
        if (fits_comma & ~fits_point).any():
            marks.add(",")
        return marks


@dataclass(frozen=True)
class _NumberParts:
    """Texts taken apart into the components of a number, with one entry for each text."""

    digits: pa.Array
    """The digits, with their decimal mark and thousands separators."""
    exponents: pa.Array
    """An exponent such as `e-2`, or an empty text."""
    signs: np.ndarray
    """The factor 1 or -1, or NaN where the signs or exponents contradict each other."""
    units: np.ndarray


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Return a mask of the texts in which a regular expression is found. A null does not match."""
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def parse_numbers(texts: pa.Array) -> ParsedNumbers:
    """Parse each text as a number, once with a decimal point and once with a decimal comma."""
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(texts))
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        for pattern, replacement in _ASCII_REPLACEMENTS.items():
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    parts = _split_numbers(texts)
    return ParsedNumbers(_values_with_mark(texts, parts, "."), _values_with_mark(texts, parts, ","), parts.units)


def _split_numbers(texts: pa.Array) -> _NumberParts:
    # Taking a text apart is slow, so it is done only to those that have more than digits, points and commas.
    is_decorated = ~matches(texts, r"^[\d.,]*$") & matches(texts, _DECORATED_NUMBER)
    groups = pc.extract_regex(texts.filter(is_decorated), _DECORATED_NUMBER)
    digits = pc.replace_with_mask(texts, is_decorated, groups.field("digits"))

    sign_texts = _join_texts(*(groups.field(name) for name in _SIGN_GROUPS))
    sign_positions = pc.index_in(sign_texts, pa.array(_SIGN_FACTORS))
    signs = np.ones(len(texts))
    signs[is_decorated] = np.asarray(pa.array(_SIGN_FACTORS.values()).take(sign_positions), float)

    unit_texts = _join_texts(groups.field("prefix"), groups.field("suffix"))
    units = np.full(len(texts), "", object)
    units[is_decorated] = np.asarray(unit_texts)

    # Written with an exponent, 12.3% is exactly the float 0.123. A division by 100 would miss it by a bit.
    percent_exponents = pc.if_else(pc.equal(unit_texts, "%"), "e-2", "").cast(texts.type)
    exponent_texts = _join_texts(groups.field("exponent"), percent_exponents)
    has_two_exponents = matches(exponent_texts, "e.*e")
    signs[np.flatnonzero(is_decorated)[has_two_exponents]] = np.nan
    no_exponents = pa.repeat(pa.scalar("", texts.type), len(texts))
    exponents = pc.replace_with_mask(no_exponents, is_decorated, exponent_texts)
    return _NumberParts(digits, exponents, signs, units)


def _values_with_mark(texts: pa.Array, parts: _NumberParts, decimal_mark: str) -> np.ndarray:
    """Return the value of each text under one decimal mark, or NaN where it has none."""
    is_valid = matches(parts.digits, _DIGITS_BY_DECIMAL_MARK[decimal_mark]) & ~np.isnan(parts.signs)
    digits = parts.digits.filter(is_valid)
    for thousands_separator in ".,' ".replace(decimal_mark, ""):
        digits = pc.replace_substring(digits, thousands_separator, "")
    digits = pc.replace_substring(digits, decimal_mark, ".")

    magnitudes = np.full(len(texts), np.nan)
    magnitudes[is_valid] = _join_texts(digits, parts.exponents.filter(is_valid)).cast(pa.float64())
    magnitudes[matches(texts, r"^[-+]?(inf|infinity|∞)$")] = np.inf
    is_minus_infinity = np.isinf(magnitudes) & matches(texts, "^-[i∞]")
    return np.asarray(np.where(is_minus_infinity, -np.inf, magnitudes * parts.signs))


def _join_texts(*texts: pa.Array) -> pa.Array:
    """Concatenate arrays of text element by element."""
    return pc.binary_join_element_wise(*texts, pa.scalar("", texts[0].type))


def detect_decimal_marks(columns: Iterable[pa.Array]) -> set[str]:
    """Return the decimal marks that are evident in the columns whose distinct texts are at least half numbers."""
    marks: set[str] = set()
    for texts in columns:
        parsed = parse_numbers(texts.drop_null().unique())
        is_invalid = np.isnan(parsed.with_either_mark)
        if 2 * is_invalid.sum() <= len(is_invalid):
            marks |= parsed.evident_marks
    return marks


def parse_plain_numbers(texts: pa.ChunkedArray) -> np.ndarray | None:
    """Return a column of numbers as programs write them, quickly, or None if it needs a closer look.

    It needs one if it may hold identifiers (very long or zero-padded), or if its points may separate thousands.
    """
    try:
        head = texts[:FAST_PATH_PROBE_ROWS].combine_chunks()
        head.cast(pa.float64())
        values = np.asarray(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if (np.abs(values) >= MAX_EXACT_INTEGER).any() or np.isnan(values).all():
        return None
    whole_numbers = texts.filter(values == np.trunc(values))
    with_leading_zero = whole_numbers.filter(pc.starts_with(whole_numbers, "0"))
    if matches(with_leading_zero.unique(), ZERO_PADDED).any():
        return None
    if parse_numbers(head).evident_marks == {"."}:
        return values
    has_points = pc.any(pc.match_substring(texts, ".")).as_py()
    return None if has_points else values


def widen_floats(values: np.ndarray) -> np.ndarray:
    """Return the values as float64, where a narrower float becomes the decimal number that it is printed as.

    A plain cast would turn the float32 0.7 into 0.699999988, which misses a threshold of 0.7.
    """
    if values.dtype == np.float16:
        distinct, codes = np.unique(values, return_inverse=True)
        return np.asarray(distinct.astype(str).astype(float)[codes])
    if values.dtype != np.float32:
        return values.astype(float, copy=False)
    flat = values.ravel()
    wide = np.empty(values.size)
    for start in range(0, len(flat), _WIDENING_BLOCK_SIZE):
        block = slice(start, start + _WIDENING_BLOCK_SIZE)
        wide[block] = _shortest_decimals(flat[block])
    return wide.reshape(values.shape)


def _shortest_decimals(values: np.ndarray) -> np.ndarray:
    """Return the shortest decimal number that rounds to each float32, without the cost of going through text."""
    exponent_bits = (values.view(np.uint32) >> 23 & 0xFF).astype(np.intp)
    coarse_scales = _COARSE_SCALES[exponent_bits]
    fine_scales = _FINE_SCALES[exponent_bits]
    coarse = np.rint(values * coarse_scales) / coarse_scales
    fine = np.rint(values * fine_scales) / fine_scales
    # At most one coarse step rounds to a given float32, and then it is the shortest decimal that does.
    return np.asarray(np.where(coarse.astype(np.float32) == values, coarse, fine))

"""Numbers as people write them: `1.234,5`, `12,50 €`, `(300)`, `7 %`."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LARGEST_EXACT = 2**53
PADDED = r"^0\d+$"

_CURRENCY = r"[€$£¥₹]|us\$|r\$|eur|usd|gbp|chf"
_PARTS = (
    rf"^(?P<before>[-+(]?) ?(?P<prefix>{_CURRENCY})? ?(?P<sign>[-+(]?)(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)"
    rf"(?P<exponent>e[-+]?\d{{1,3}})?(?P<inner>\)?) ?(?P<suffix>{_CURRENCY}|%)? ?(?P<after>[-)]?)$"
)
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_DIGITS = {
    ".": r"^(?:(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?|\.\d+)$",
    ",": r"^(?:(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?|,\d+)$",
}


_BLOCK = 1 << 14  # Small enough to stay in the processor's cache.
# For each binary exponent, the power of ten whose steps are just finer than those between neighbouring floats.
_FINE = 10.0 ** np.ceil((150 - np.arange(256).clip(1, 150)) * np.log10(2))
_COARSE = np.maximum(_FINE / 10, 1)


@dataclass(frozen=True)
class Numerals:
    """Each text's value under either decimal mark, NaN where it has none."""

    point: np.ndarray
    comma: np.ndarray
    units: np.ndarray
    """The currency or `%` written with each, or an empty text."""

    @property
    def either(self) -> np.ndarray:
        return np.where(np.isnan(self.point), self.comma, self.point)

    @property
    def ambiguous(self) -> np.ndarray:
        return np.asarray((self.point < self.comma) | (self.point > self.comma))

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some text can only be read with."""
        point, comma = ~np.isnan(self.point), ~np.isnan(self.comma)
        return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def read_numerals(texts: pa.Array) -> Numerals:
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(texts))
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        for odd, plain in (("[\u00a0\u202f\u2009]", " "), ("[−–]", "-"), ("’", "'")):
            texts = pc.replace_substring_regex(texts, odd, plain)
    # Taking a text apart is slow, and most need none of it.
    dressed = ~matches(texts, r"^[\d.,]*$") & matches(texts, _PARTS)
    parts = pc.extract_regex(texts.filter(dressed), _PARTS)
    digits = pc.replace_with_mask(texts, dressed, parts.field("digits"))
    signs = _joined(*(parts.field(name) for name in ("before", "sign", "inner", "after")))
    factor = np.ones(len(texts))
    factor[dressed] = np.asarray(pa.array(_SIGNS.values()).take(pc.index_in(signs, pa.array(_SIGNS))), float)
    unit = _joined(parts.field("prefix"), parts.field("suffix"))
    units = np.full(len(texts), "", object)
    units[dressed] = np.asarray(unit)
    # As an exponent, 12.3% is exactly the number 0.123; a division would miss it by a bit.
    exponent = _joined(parts.field("exponent"), pc.if_else(pc.equal(unit, "%"), "e-2", "").cast(texts.type))
    factor[np.flatnonzero(dressed)[matches(exponent, "e.*e")]] = np.nan
    exponents = pc.replace_with_mask(pa.repeat(pa.scalar("", texts.type), len(texts)), dressed, exponent)

    def under(mark: str) -> np.ndarray:
        valid = matches(digits, _DIGITS[mark]) & ~np.isnan(factor)
        plain = digits.filter(valid)
        for grouping in ".,' ".replace(mark, ""):
            plain = pc.replace_substring(plain, grouping, "")
        values = np.full(len(texts), np.nan)
        values[valid] = _joined(pc.replace_substring(plain, mark, "."), exponents.filter(valid)).cast(pa.float64())
        values[matches(texts, r"^[-+]?(inf|infinity|∞)$")] = np.inf
        return np.asarray(np.where(np.isinf(values) & matches(texts, "^-[i∞]"), -np.inf, values * factor))

    return Numerals(under("."), under(","), units)


def _joined(*texts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*texts, pa.scalar("", texts[0].type))


def marks_in(columns: Iterable[pa.Array]) -> set[str]:
    """The decimal marks shown by those of the columns that are mostly numbers."""
    marks: set[str] = set()
    for texts in columns:
        numerals = read_numerals(texts.drop_null().unique())
        if 2 * np.isnan(numerals.either).sum() <= len(numerals.either):
            marks |= numerals.marks
    return marks


def plain_numbers(texts: pa.ChunkedArray) -> np.ndarray | None:
    """The quick way for numbers as programs write them. None where the column needs a closer look."""
    try:
        head = texts[:1000].combine_chunks()
        head.cast(pa.float64())
        values = np.asarray(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    if (np.abs(values) >= LARGEST_EXACT).any() or np.isnan(values).all():
        return None
    if matches(texts.filter(pc.and_(pc.starts_with(texts, "0"), pc.ascii_is_decimal(texts))).unique(), PADDED).any():
        return None
    settled = read_numerals(head).marks == {"."} or not pc.any(pc.match_substring(texts, ".")).as_py()
    return values if settled else None


def widened(values: np.ndarray) -> np.ndarray:
    """float64. A plain cast would turn 0.7 into 0.699999988, which misses a threshold of 0.7."""
    if values.dtype == np.float16:
        distinct, codes = np.unique(values, return_inverse=True)
        return np.asarray(distinct.astype(str).astype(float)[codes])
    if values.dtype != np.float32:
        return values.astype(float, copy=False)
    flat, wide = values.ravel(), np.empty(values.size)
    for start in range(0, len(flat), _BLOCK):
        block = flat[start : start + _BLOCK]
        exponents = (block.view(np.uint32) >> 23 & 0xFF).astype(np.intp)
        # At most one coarse step rounds to this float, and then it is the shortest decimal that does.
        coarse, fine = (np.rint(block * scale) / scale for scale in (_COARSE[exponents], _FINE[exponents]))
        wide[start : start + _BLOCK] = np.where(coarse.astype(np.float32) == block, coarse, fine)
    return wide.reshape(values.shape)

"""When two spellings of a header, a label or a missing value mean the same."""

import re
import unicodedata

# Spreadsheets export booleans in the language of their menus.
BOOLEANS = {
    **dict.fromkeys(["true", "verdadero", "cert", "vrai", "wahr"], "true"),
    **dict.fromkeys(["false", "falso", "fals", "faux", "falsch"], "false"),
}
AFFIRMATIVE = {"1", "true", "yes", "y", "sí", "si"}

# What programs write for nothing. No category is spelled so.
ALWAYS_MISSING = (
    *("", "NULL", "null", "(null)", "NaN", "nan", "NaT", "<NA>", "N/A", "n/a", r"\N"),
    *("#N/A", "#N/D", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#¡DIV/0!", "#¡VALOR!", "#¡REF!"),
)

# Missing among numbers, dates and booleans, in any case; elsewhere categories (NA is Namibia and North America).
MISSING = (
    *("na", "n.a.", "n/a", "nd", "n.d.", "n/d", "s/d", "nan", "none", "null", "nil", "missing"),
    *("-", "--", "---", "–", "—", "?", ".", ".."),
)

# Curly apostrophes, and the full-width forms that East Asian keyboards type.
_PLAIN = {ord("’"): ord("'")} | {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_PLAIN_NUMBER = re.compile(r"(-?)(0|[1-9][0-9]*)\.([0-9]*)")


def tidy(text: str) -> str:
    """The text with composed accents, single spaces and nothing invisible around it."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "").split())


def header_key(name: str) -> str:
    """The form under which two headers are the same: `Order ID` and `order_id`."""
    return tidy(name.translate(_PLAIN)).replace(" ", "").replace("_", "").casefold()


def label_text(text: str) -> str:
    """A label as it is shown: `1.0` is `1`, and `007` stays."""
    text = tidy(text)
    if number := _PLAIN_NUMBER.fullmatch(text):
        text = f"{number[1]}{number[2]}.{number[3]}".rstrip("0").rstrip(".")
    return "0" if text == "-0" else text


def label_key(text: str) -> str:
    """The form under which two labels are the same: `Yes` and `yes `, `1.0` and `1`, but not `007` and `7`."""
    key = unicodedata.normalize("NFC", label_text(text.translate(_PLAIN)).casefold())
    return BOOLEANS.get(key, key)

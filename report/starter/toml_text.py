"""Writing values as TOML. A draft is put together as text, because most of it is comments."""

import json
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping

# This keeps an id short enough to read, however long the column's name is.
_MAX_SLUG_LENGTH = 60
_COMMENT_WIDTH = 100
_MAX_NAMES_LISTED = 8


def toml_string(text: str) -> str:
    """Return `text` as a quoted TOML string."""
    # JSON's escapes are TOML's too, but JSON leaves the character DEL bare.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def toml_array(texts: Iterable[str]) -> str:
    """Return a TOML array of strings."""
    return f"[{', '.join(map(toml_string, texts))}]"


def toml_inline_table(entries: Mapping[str, object]) -> str:
    """Return an inline table. Its keys and values are written as they are, so strings must be quoted already."""
    pairs = ", ".join(f"{key} = {value}" for key, value in entries.items())
    return f"{{ {pairs} }}"


def slugify(text: str, *, default: str) -> str:
    """Return a name that is valid both as an id and as a bare TOML key, or `default` if nothing of `text` is left."""
    ascii_text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    slug = "_".join(re.findall("[a-z0-9]+", ascii_text.lower()))
    return slug[:_MAX_SLUG_LENGTH] or default


def toml_amount(amount: float | str) -> str:
    """Return a number, without a needless decimal point, or an expression in quotes."""
    return toml_string(amount) if isinstance(amount, str) else repr(amount).removesuffix(".0")


def comment(*sentences: str, indent: str = "") -> list[str]:
    """Return the sentences as the lines of one comment, wrapped to be read in an editor."""
    # A comment may hold no control character, and a name or an error that it quotes might.
    text = re.sub(r"[\x00-\x1f\x7f]", " ", " ".join(filter(None, sentences)))
    prefix = f"{indent}# "
    return textwrap.wrap(
        text,
        _COMMENT_WIDTH,
        initial_indent=prefix,
        subsequent_indent=prefix,
        break_long_words=False,
        break_on_hyphens=False,
    )


def quoted_list(names: Iterable[str]) -> str:
    """Return the first few names as a comment would list them, as in `"a", "b" and "c"`."""
    quoted = list(map(toml_string, names))
    if len(quoted) > _MAX_NAMES_LISTED:
        quoted[_MAX_NAMES_LISTED:] = [f"{len(quoted) - _MAX_NAMES_LISTED:,} more"]
    *others, last = quoted
    return f"{', '.join(others)} and {last}" if others else last

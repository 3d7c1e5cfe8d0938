"""What a column's header suggests about it, in English, Catalan or Spanish, however the header is spelt."""

import re
import unicodedata

_IDENTIFIER_WORDS = {"id", "ids", "uuid", "guid", "key", "ref", "dni", "nif", "ssn", "iban", "email"}
_DATE_WORDS = {
    *("date", "time", "timestamp", "datetime", "ts", "dt", "day", "at", "on", "ds"),
    *("data", "dia", "fecha", "hora"),
}
# These words can accompany a noun without changing what it names, as in `customer_no` or `codi_de_client`.
_NAMING_WORDS = {
    *_IDENTIFIER_WORDS,
    *("no", "nr", "num", "number", "numero", "n", "code", "cod", "codi", "codigo", "de", "del", "hash"),
    *("name", "nom", "nombre", "identifier", "identificador"),
}
# The same words can be joined to the noun, as in `CUSTID`.
_NAMING_AFFIXES = r"^(id|num|cod)|(id|no|num|number)$"
# The values decide what is a group or a time. The words below only break their ties, and need not be complete.
_GROUP_NOUNS = {
    *("customer", "cust", "client", "cliente", "user", "usuari", "usuario", "patient", "pacient", "paciente", "person"),
    *("account", "compte", "cuenta", "member", "subject", "shop", "store", "botiga", "tienda", "branch", "sucursal"),
    *("school", "hospital", "machine", "maquina", "order", "comanda", "pedido", "loan", "policy"),
}
_PERIOD_PATTERN = r"\b(year|yr|ano|any|quarter|trimestre|month|mes|week|setmana|semana|day|dia|period[eo]?|wave)(of)?\b"
_EXPOSURE_PATTERN = r"^(exposure|expo?|exposici\w+|(policy |car |person |earned |exposure )?years)( \w+)?$|\bexposure\b"
_PROTECTED_TRAIT_PATTERN = (
    r"\b(sex[eo]?|gender|genero|genere|race|raza|raca|ethnic\w*|etni\w*|religio\w*|disab\w*|discapac\w*|pregnan\w*"
    r"|nationality|nacionali\w+|citizenship|foreign worker|marital|married|estad?[ot] civil|sexual)\b"
)
_CATEGORY_PATTERN = (
    r"\b(categ|t[iy]p[eou]|region?\b|countr|pais|provinc|state|ci(ty|u[dt]a)|zip|post|cp\b|produ|sku|item)"
)


def header_words(name: str) -> list[str]:
    """Return the words of a header, in lower case and without accents.

    >>> header_words("númClient_ID")
    ['num', 'client', 'id']
    """
    decomposed = unicodedata.normalize("NFKD", name)
    unaccented = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    camel_case_split = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unaccented)
    return re.findall(r"[^\W_]+", camel_case_split.lower())


def header_matches(name: str, pattern: str | re.Pattern[str]) -> bool:
    """Return whether a regular expression occurs in the header's words, joined by single spaces."""
    return bool(re.search(pattern, " ".join(header_words(name))))


def named_like_identifier(name: str) -> bool:
    """Return whether a header starts with `id`, or ends in a word such as `id` or `key`."""
    tokens = header_words(name)
    if not tokens:
        return False
    return tokens[-1] in _IDENTIFIER_WORDS or tokens[0] == "id"


def named_like_date(name: str) -> bool:
    """Return whether a header has a word for a date or a time, or a participle such as `created`."""
    return any(word in _DATE_WORDS or word.endswith(("ed", "date")) for word in header_words(name))


def named_like_period(name: str) -> bool:
    """Return whether a header has a word for one period, such as `week`. A plural, as in `weeks`, is a duration."""
    return header_matches(name, _PERIOD_PATTERN)


def header_suggests_time(name: str) -> bool:
    """Return whether a header suggests a date, a part of one, or a numbered period."""
    return named_like_date(name) or named_like_period(name)


def named_like_category(name: str) -> bool:
    """Return whether a header names a common kind of category, such as a region or a product."""
    return header_matches(name, _CATEGORY_PATTERN)


def named_like_exposure(name: str) -> bool:
    """Return whether a header names the time for which a row was at risk, such as `policy_years`."""
    return header_matches(name, _EXPOSURE_PATTERN)


def header_suggests_group(name: str) -> bool:
    """Return whether a header suggests a group: an id, or a noun such as `customer` but not a property of one.

    `customer`, `CUSTID` and `num_cliente` name a customer. `customer_age` does not.
    """
    if named_like_identifier(name):
        return True
    main_words = [word for word in header_words(name) if word not in _NAMING_WORDS]
    if len(main_words) != 1:
        return False
    return not _GROUP_NOUNS.isdisjoint([main_words[0], re.sub(_NAMING_AFFIXES, "", main_words[0])])


def names_a_protected_trait(name: str) -> bool:
    """Return whether a header suggests a trait that the law protects, such as sex or ethnicity."""
    return header_matches(name, _PROTECTED_TRAIT_PATTERN)

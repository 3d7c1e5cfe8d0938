"""Bring the .po files into line with the messages in the source, and list those that lack a translation.

Each language has one .po file for each domain, which is gettext's word for a group of messages. The template, from
which users start, has them all. The script exits with 1 if any translation is missing.
"""

import ast
import sys
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).resolve().parent.parent
LOCALE = ROOT / "assets" / "locale"
LANGUAGES = ("ca", "es")
KEYWORDS = {"say": None, "N_": None, "plural": (1, 2), "DefaultNoun": (1, 2)}
"""The functions that mark a message, in Babel's notation: None if it is the first argument, or else its positions."""

TEMPLATE_HEADER = """\
# The sentences of model-report's documents. Those that you leave empty stay in English.
# Keep every {placeholder} as it is. Any sentence may also use {unit}, {units} and {Units} for what a row is called,
# and {g:masculine|feminine} for a word that agrees with that noun. Give a plural as many forms as your language has.
msgid ""
msgstr "Content-Type: text/plain; charset=utf-8\\n"

"""

Message = str | tuple[str, ...]
"""A text, or its singular and its plural."""


def domain_of(path: Path) -> str:
    """Return the domain that a source file's messages belong to: "findings", "mail" or "documents"."""
    relative_path = path.relative_to(ROOT).as_posix()
    defines_checks = "checks" in (path.parent.name, path.stem)
    if defines_checks and not relative_path.startswith("report/render/"):
        return "findings"
    if relative_path.startswith("report/mail/"):
        return "mail"
    return "documents"


def template_messages(path: Path) -> list[Message]:
    """Return the messages in a Jinja template."""
    occurrences = extract_from_file("jinja2.ext:babel_extract", path, KEYWORDS, options={"silent": "false"})
    return [message for _, message, _, _ in occurrences]


def python_messages(path: Path) -> list[Message]:
    """Return the messages in a Python file, in the order in which they stand.

    Babel's own reader of Python is not used, since it misses a marked message inside the arguments of another.
    """
    calls = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)]
    messages: list[Message] = []
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        function_name = called_name(call)
        if function_name not in KEYWORDS or not isinstance(call.args[0], ast.Constant):
            continue
        has_plural = KEYWORDS[function_name] is not None
        if has_plural:
            messages.append(tuple(ast.literal_eval(argument) for argument in call.args[:2]))
        else:
            messages.append(ast.literal_eval(call.args[0]))
    return messages


def called_name(call: ast.Call) -> str | None:
    """Return the name of the function or method that is called: `plural` for `say.plural(...)`."""
    if isinstance(call.func, ast.Name):
        return call.func.id
    if isinstance(call.func, ast.Attribute):
        return call.func.attr
    return None


def extract_messages() -> dict[str, list[Message]]:
    """Return the messages of each domain. One that several use belongs to the first, so it has a single translation."""
    sources = [*sorted((ROOT / "report").rglob("*.py")), *sorted((ROOT / "templates").rglob("*.html"))]
    messages_by_domain: dict[str, list[Message]] = {}
    seen: set[Message] = set()
    for path in sorted(sources, key=domain_of):
        messages = template_messages(path) if path.suffix == ".html" else python_messages(path)
        for message in messages:
            if message not in seen:
                seen.add(message)
                messages_by_domain.setdefault(domain_of(path), []).append(message)
    return messages_by_domain


def read_translations(language: str) -> dict[Message, Message]:
    """Return the translations in all of a language's .po files, by their English message."""
    translations = {}
    for path in (LOCALE / language).glob("*.po"):
        with path.open("rb") as file:
            translations |= {entry.id: entry.string for entry in read_po(file) if any(entry.string)}
    return translations


def update_catalogues(language: str, messages_by_domain: dict[str, list[Message]]) -> int:
    """Rewrite a language's .po files, and return how many messages are still to translate."""
    translations = read_translations(language)
    n_missing = 0
    for domain, messages in messages_by_domain.items():
        catalogue = Catalog()  # Given the language, Babel would add a third plural form, for round millions.
        for message in messages:
            blank = "" if isinstance(message, str) else ("", "")
            entry = catalogue.add(message, translations.get(message, blank))
            entry.flags.clear()  # Babel takes a % for a printf placeholder, and flags it.
            if message not in translations:
                n_missing += 1
                print(f"{language}/{domain}.po lacks {message!r}")
        write_catalogue(language, domain, catalogue)
    return n_missing


def write_catalogue(language: str, domain: str, catalogue: Catalog) -> None:
    """Write one .po file. Babel's own header holds the time of day, which would change the file on every run."""
    header = (
        f'msgid ""\nmsgstr ""\n"Language: {language}\\n"\n"Content-Type: text/plain; charset=utf-8\\n"\n'
        '"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n\n'
    )
    with (LOCALE / language / f"{domain}.po").open("wb") as file:
        file.write(header.encode())
        write_po(file, catalogue, width=0, omit_header=True)


def write_template(messages_by_domain: dict[str, list[Message]]) -> None:
    """Write the template. Its header names no language, so that a copy gets the plural rule of the config's."""
    catalogue = Catalog()
    for domain, messages in messages_by_domain.items():
        for message in messages:
            catalogue.add(message, auto_comments=[domain]).flags.clear()
    with (LOCALE / "template.pot").open("wb") as file:
        file.write(TEMPLATE_HEADER.encode())
        write_po(file, catalogue, width=0, omit_header=True)


def main() -> None:
    """Update the template, and the .po files of every language."""
    messages_by_domain = extract_messages()
    write_template(messages_by_domain)
    n_missing = sum(update_catalogues(language, messages_by_domain) for language in LANGUAGES)
    sys.exit(1 if n_missing else 0)


if __name__ == "__main__":
    main()

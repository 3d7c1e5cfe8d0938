"""Numbers and whole sentences in the reader's language."""

from report.words.formats import NBSP, Formats, Notation, joined, one_line, places, printable, rounded, supported_places
from report.words.voice import KindOf, Naming, Voice, later

"""Keep each decision page to one page of a PDF, by laying out shorter versions of those that overflow."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from report.render.decision_page import DecisionPage

Pages = Mapping[str, DecisionPage]
"""Decision pages by their anchors: "s1", "s2" and so on."""


def shorten_pages(pages: Pages, overflowing: Iterable[str], fits: Callable[[str, DecisionPage], bool]) -> Pages:
    """Return the pages, with each of the `overflowing` anchors at the fullest version for which `fits` holds.

    A page that overflows however short it is stays as it was, since it takes a second page either way.
    """
    fitted = dict(pages)
    for anchor in overflowing:
        versions = list(_shorter_versions(pages[anchor]))
        # Each trial costs a layout. Most pages overflow by little, so the fullest version is tried first.
        # The others only get shorter, so a bisection finds the first that fits.
        if versions and fits(anchor, versions[0]):
            first_fitting = 0
        else:
            first_fitting = bisect_left(versions, True, lo=1, key=partial(fits, anchor))
        if first_fitting < len(versions):
            fitted[anchor] = versions[first_fitting]
    return fitted


def _shorter_versions(page: DecisionPage) -> Iterator[DecisionPage]:
    version = page.shorter()
    while version:
        yield version
        version = version.shorter()

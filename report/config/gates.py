"""Conditions that a build must meet to exit 0."""

from report.config.base import Section
from report.results.codes import Outcome


class Gates(Section):
    verdict: Outcome | None = None

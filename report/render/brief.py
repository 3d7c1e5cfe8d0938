"""The summary for a mail, a terminal or a notebook."""

from dataclasses import dataclass

from report.render.environment import environment
from report.render.formats import NBSP, one_line, printable
from report.render.parts import joined
from report.render.summary import Summary, report_title, stamp, summaries
from report.render.voice import Voice
from report.results.base import Language
from report.results.report import Results


@dataclass(frozen=True)
class Brief:
    subject: str
    """One line, with the verdicts."""
    text: str
    html: str
    """A fragment with inline styles and no image."""


def brief(results: Results, language: Language | None = None) -> Brief:
    say = Voice.of(results, language)
    title, studies = report_title(results, say), summaries(results, say)
    mark = one_line(say.text(results.style.confidentiality))
    byline = " · ".join(filter(None, (one_line(say.text(results.style.organisation)), stamp(results, say), mark)))
    verdicts = [study.badge if len(studies) == 1 else f"{study.title}: {study.badge}" for study in studies[:4]]
    if len(studies) > len(verdicts):
        verdicts.append(say("{n} more", n=len(studies) - len(verdicts)))
    if not all(gate.passed for gate in results.gates):
        verdicts.insert(0, say("Needs attention"))
    text = "\n\n".join([f"{title}\n{byline}", *map(_plain, studies)])
    template = environment().get_template("brief.html")
    return Brief(
        subject=one_line(f"{title} – {'; '.join(verdicts)}"),
        text=printable(text).replace(NBSP, " ") + "\n",
        html=printable(template.render(title=title, byline=byline, summaries=studies, say=say)),
    )


def _plain(study: Summary) -> str:
    lines = [f"{study.title} ({study.covers})", study.headline, *(joined(*answer) for answer in study.answers)]
    return "\n".join(lines + [f"{title}: {text}" for title, text in study.notes])

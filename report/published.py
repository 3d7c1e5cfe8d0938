"""What a build returns."""

from dataclasses import dataclass
from pathlib import Path

from report.results.report import Results


@dataclass(frozen=True, repr=False)
class Build:
    """A published build. A notebook shows it as its summary."""

    folder: Path
    results: Results
    """With the keys of results.json as attributes."""
    reused: bool
    """`if_changed` found nothing new, and this is the last build."""
    notes: tuple[str, ...] = ()
    """What the command line would have printed on the way, such as an estimator's warnings."""

    @property
    def passed(self) -> bool:
        """Whether every gate holds."""
        return all(gate.passed for gate in self.results.gates)

    @property
    def html(self) -> Path | None:
        return self._file("report.html")

    @property
    def pdf(self) -> Path | None:
        return self._file("report.pdf")

    @property
    def summary_pdf(self) -> Path | None:
        return self._file("summary.pdf")

    @property
    def xlsx(self) -> Path | None:
        return self._file("tables.xlsx")

    def _file(self, name: str) -> Path | None:
        return self.folder / name if (self.folder / name).is_file() else None

    def __repr__(self) -> str:
        return f"Build({str(self.folder)!r}, passed={self.passed})"

    def __str__(self) -> str:
        from report.render.brief import brief

        return brief(self.results).text

    def _repr_html_(self) -> str:
        from report.render.brief import brief

        return brief(self.results).html

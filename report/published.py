"""What a build returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from report.results.report import Results

if TYPE_CHECKING:
    import pandas as pd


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

    def apply(
        self, frame: "pd.DataFrame", *, study: str | None = None, option: str | None = None, keep: Sequence[str] = ()
    ) -> "pd.DataFrame":
        """Decide new rows as `model-report apply --trust` does. What that would print is in `attrs["notes"]`.

        The result has the index of `frame`, the columns in `keep`, `score`, `gain` where there is one, and `decision`.
        """
        import pandas as pd

        from report.apply import archived, decide
        from report.config.source import Source
        from report.errors import InputError

        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"frame is a {type(frame).__name__}. Pass a pandas DataFrame.")
        opened, keep = archived.open_study(self.folder, study), [keep] if isinstance(keep, str) else keep
        applied = decide.apply(opened, Source(frame=frame), option=option, keep=keep, trust=True)
        kept = {name: applied.table.as_pandas(header) for name, header in applied.kept.items()}
        decided = pd.DataFrame(kept | applied.columns).set_axis(frame.index)
        decided.attrs["notes"] = tuple(applied.notes)
        return decided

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

"""What a build holds for deciding new rows. All but a kept model outlives `prune`."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from report.archive import integrity, layout
from report.archive.manifest import Manifest, content_of, sha256
from report.config.model import Model
from report.errors import ArchiveError, InputError, listing, suggestion
from report.predictions.table import RETUNED, CostSheet, Entry, Terms
from report.results.reading import Reading
from report.results.study import Study

if TYPE_CHECKING:
    from report.fit.whole import WholeModel


@dataclass(frozen=True)
class Archived:
    """One study of a build."""

    folder: Path
    manifest: Manifest
    name: str
    study: Study
    keys: dict[str, Any]
    """Its part of the config, as plain data."""

    @property
    def data_keys(self) -> dict[str, Any]:
        return data if isinstance(data := self.keys.get("data"), dict) else {}

    @property
    def reading(self) -> Reading:
        """An older build has only what its config states."""
        stated = {key: self.data_keys[key] for key in ("decimal", "date_format") if key in self.data_keys}
        return self.manifest.readings.get(self.name) or Reading(**stated)

    @property
    def terms(self) -> Terms:
        """As far as deciding reads them."""
        study, assumed = self.study, self.study.assumptions
        cells = {f"{t},{p}": price for t, row in enumerate(assumed.matrix or ()) for p, price in enumerate(row)}
        amounts = {key: price.expression or price.mean for key, price in (cells | assumed.costs).items()}
        return Terms(
            kind=study.kind,
            classes=study.classes,
            priced=assumed.priced,
            costs=CostSheet(
                amounts=amounts, success_rate=assumed.success_rate, review_accuracy=assumed.review_accuracy
            ),
            limits=assumed.limits,
            batches=assumed.batches,
            prevalence=assumed.prevalence,
            incumbent=study.in_use,
            entries={
                name: Entry(
                    role="model" if name in study.models else "baseline",
                    output=option.output,
                    fallback=option.fallback and option.fallback.baseline,
                )
                for name, option in study.options.items()
                if option.source != "builtin" and option.output != "none"
            },
        )

    def scorer(self, name: str, *, trust: bool) -> "Model | WholeModel":
        """What gives an option's output: its column or rule, or its kept model."""
        option = self.study.options[name]
        if option.source in ("column", "rule"):
            stated = self.keys.get("models" if name in self.study.models else "baselines", {}).get(name, {})
            return Model(**{option.source: stated.get(option.source, option.definition)})
        return self._loaded(name, trust=trust)

    def _loaded(self, name: str, *, trust: bool) -> "WholeModel":
        file = layout.model_file(self.name, name)
        if file not in self.manifest.files and self.keys.get("keep_model"):
            raise InputError(f"keep_model keeps the chosen model, and {name!r} is not it. Build with no other model.")
        if file not in self.manifest.files:
            raise InputError(
                f"{name!r} was fitted or loaded, and the build did not keep it. "
                f"Add keep_model = true under [studies.{self.name}], and build again."
            )
        if not (self.folder / file).exists():
            raise InputError(f"{file} was pruned on {str(integrity.pruned_on(self.folder))[:10]}. Build again.")
        if not trust:
            raise InputError(f"loading {file} runs whatever code is in it. Add --trust if you know who made the build.")
        content = content_of(self.folder, file)
        if sha256(content) != self.manifest.files[file]:
            raise ArchiveError(f"{self.folder}: {file} was changed.")
        try:
            model: WholeModel = pickle.loads(content)
        except (Exception, SystemExit) as error:  # Unpickling can raise anything.
            raise InputError(
                f"{file} cannot be loaded: {type(error).__name__}: {error}. "
                f"Install the versions that {layout.MANIFEST} lists, or build again."
            ) from error
        return model


def open_study(build: Path, name: str | None) -> Archived:
    folder = layout.one_build(build)
    manifest, results = integrity.opened(folder)
    if name is None and len(results.studies) > 1:
        raise InputError(f"the build has the studies {listing(results.studies)}. Name one with --study.")
    name = next(iter(results.studies)) if name is None else name
    if name not in results.studies:
        raise InputError(f"the build has no study {name!r}. {suggestion(name, results.studies)}")
    keys = (integrity.config_keys(folder, manifest) or {}).get("studies", {}).get(name, {})
    return Archived(folder, manifest, name, results.studies[name], keys)


def recommended(study: Study) -> str:
    """What page one says to use; where it says nothing is proven, what is in use, or else the chosen model."""
    if study.verdict.standing == "adopt" or study.incumbent is None:
        return study.verdict.model or study.subject
    if study.retuned and study.retuned.standing == "adopt":
        return RETUNED
    return study.in_use or study.subject


def doubt(study: Study, name: str) -> str | None:
    """Why the report does not stand behind an option, if so."""
    verdict = next((v for v in (study.verdict, study.retuned, study.incumbent) if v and v.model == name), None)
    if verdict and verdict.standing != "adopt":
        return f"the verdict on {name} is {verdict.standing}, not adopt. Read page one before acting on these rows."
    if name != recommended(study):
        return f"the report's choice is {recommended(study)}, not {name}."
    return None

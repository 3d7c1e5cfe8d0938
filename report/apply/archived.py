"""What a build holds for deciding new rows. All of it survives `prune`, except a model that `keep_model` saved."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from report.archive import integrity, layout
from report.archive.formats import FORMATS
from report.archive.manifest import Manifest, read_build_file, sha256
from report.config.model import ModelKeys
from report.errors import ArchiveError, InputError, quote_names, suggest_name
from report.predictions import OptionSpec, StudySpec
from report.results import ParseSettings, Study
from report.tasks.registry import task_of

if TYPE_CHECKING:
    from report.models.deployable import WholeModel


@dataclass(frozen=True)
class ArchivedStudy:
    """One study of a published build."""

    folder: Path
    """The build's folder."""
    manifest: Manifest
    name: str
    study: Study
    study_config: dict[str, Any]
    """The study's keys in the archived config, as plain data. It is empty if that config cannot be read."""

    @property
    def data_config(self) -> dict[str, Any]:
        """The keys under the study's `data`, such as `sheet`. There are none where `data` is not a table of keys."""
        data = self.study_config.get("data")
        return data if isinstance(data, dict) else {}

    @property
    def n_array_columns(self) -> int | None:
        """The number of columns of the array that the build was made from, or None if its table had named columns."""
        n_columns: int | None = self.data_config.get("frame_type", {}).get("n_columns")
        return n_columns

    @property
    def parse_settings(self) -> ParseSettings:
        """How the build parsed its table, which is how new rows are parsed too."""
        recorded = self.manifest.readings.get(self.name)
        return recorded or FORMATS[self.manifest.format].reading_from_config(self.data_config)

    @property
    def spec(self) -> StudySpec:
        """The study's spec, rebuilt from the results with only the fields that deciding reads."""
        study = self.study
        return StudySpec(
            **dict(study.assumptions),
            task=task_of(study),
            classes=study.classes,
            incumbent=study.incumbent_id,
            options={
                name: OptionSpec(
                    role="model" if name in study.models else "baseline",
                    output=option.output,
                    reversed=option.reversed,
                    fallback=option.fallback.baseline if option.fallback else None,
                )
                for name, option in study.options.items()
                if option.source != "builtin" and option.output != "none"
            },
        )

    def load_scorer(self, option_name: str, *, trust: bool) -> "ModelKeys | WholeModel":
        """Return what gives an option's output on new rows: the config of its column or rule, or its saved model.

        A saved model is a pickle, which can run code, so it is loaded only with `trust`.
        """
        option = self.study.options[option_name]
        if option.source not in ("column", "rule"):
            return self._load_model(option_name, trust=trust)
        group = "models" if option_name in self.study.models else "baselines"
        option_config = self.study_config.get(group, {}).get(option_name, {})
        column_or_rule = option_config.get(option.source, option.definition)
        return ModelKeys(**{option.source: column_or_rule})

    def _load_model(self, option_name: str, *, trust: bool) -> "WholeModel":
        """Unpickle an option's saved model, after checking its hash."""
        file = layout.model_file(self.name, option_name)
        if file not in self.manifest.files:
            if self.study_config.get("keep_model"):
                raise InputError(
                    f"the build did not save {option_name!r}, because keep_model saves only the chosen model and the "
                    "incumbent. To apply it, build again with it as the study's only model."
                )
            raise InputError(
                f"{option_name!r} needs its fitted model, which the build did not save. "
                f"Add keep_model = true under [studies.{self.name}], and build again."
            )
        if not (self.folder / file).exists():
            raise InputError(
                f"the saved model {file} was pruned on {integrity.prune_date(self.folder)}. "
                "Build the report again to get a new one."
            )
        if not trust:
            raise InputError(
                f"loading the saved model {file} runs any code that is in it. "
                "Add --trust if you trust whoever made the build."
            )

        content = read_build_file(self.folder, file)
        if sha256(content) != self.manifest.files[file]:
            raise ArchiveError(f"{self.folder}: {file} was changed after the build was published, so it is not loaded.")
        try:
            model: WholeModel = FORMATS[self.manifest.format].load_model(content)
        except (Exception, SystemExit) as error:  # Unpickling can raise anything.
            raise InputError(
                f"{file} cannot be loaded: {type(error).__name__}: {error}. "
                f"Install the versions that {layout.MANIFEST} lists, or build again."
            ) from error
        return model


def open_study(build: Path, name: str | None) -> ArchivedStudy:
    """Open one study of a build, after checking the build's hashes. `name` may be None if it has only one study."""
    folder = layout.resolve_build(build)
    manifest, results = integrity.open_build(folder)
    if name is None:
        if len(results.studies) > 1:
            raise InputError(f"the build has several studies: {quote_names(results.studies)}. Choose one with --study.")
        name = next(iter(results.studies))
    if name not in results.studies:
        raise InputError(f"the build has no study {name!r}. {suggest_name(name, results.studies)}")
    config = integrity.read_archived_config(folder, manifest) or {}
    study_config = config.get("studies", {}).get(name, {})
    return ArchivedStudy(folder, manifest, name, results.studies[name], study_config)

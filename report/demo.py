"""Copying the files of the demo, or of a guide's example, into the user's folder."""

from dataclasses import dataclass
from pathlib import Path

from report.archive.layout import refuse_inside_build
from report.errors import InputError
from report.examples import CONFIG_NAME, as_csv, example_files
from report.examples.demo_tables import simulate_campaign, simulate_orders
from report.portability import replace_path
from report.runtime import bundled_folder


@dataclass(frozen=True)
class DemoFiles:
    """The example's files in the user's folder."""

    config: Path
    edited: list[Path]
    """The files that were there already and differ from the bundled ones."""


def write_demo_files(folder: Path, language: str = "en") -> DemoFiles:
    """Write the example's config and data into `folder`. A file that is there already is left as it is.

    Each language has its own config, so that asking for another language never means changing the user's copy.
    """
    assets = bundled_folder("assets") / "demo"
    config_name = "demo.toml" if language == "en" else f"demo-{language}.toml"
    config_text = (assets / "demo.toml").read_text("utf-8").replace('language = "en"', f'language = "{language}"')
    contents = {
        config_name: config_text.encode(),
        "orders.csv": as_csv(simulate_orders()),
        "demand.csv": (assets / "demand.csv").read_bytes(),
        "campaign.csv": as_csv(simulate_campaign()),
    }
    return DemoFiles(folder / config_name, _write_missing_files(folder, contents))


def write_example_files(folder: Path, name: str, language: str = "en") -> DemoFiles:
    """Write the config and data of one of the guides' examples into its own folder inside `folder`."""
    contents = example_files(name)
    config_name = CONFIG_NAME
    if language != "en":
        config_name = f"report-{language}.toml"
        contents[config_name] = f'language = "{language}"\n'.encode() + contents.pop(CONFIG_NAME)
    return DemoFiles(folder / name / config_name, _write_missing_files(folder / name, contents))


def _write_missing_files(folder: Path, contents: dict[str, bytes]) -> list[Path]:
    """Write the files that are not there yet, and return those that are there with another content."""
    refuse_inside_build(folder)
    edited = []
    try:
        for name, content in contents.items():
            file = folder / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if not file.exists():
                _write_whole(file, content)
            elif file.read_bytes() != content:
                edited.append(file)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Name another folder with --output.") from None
    return edited


def _write_whole(file: Path, content: bytes) -> None:
    """Write a file under another name first, since one that was cut short would later pass for the user's edit."""
    draft = file.with_name(f".{file.name}.draft")
    draft.write_bytes(content)
    replace_path(draft, file)

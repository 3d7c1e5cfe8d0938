"""MkDocs hooks that bring files from outside docs/ into the site, so that every link also works in the repository."""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

_ROOT = Path(__file__).resolve().parents[2]
# The path in the site of each of those files, by its path in the repository.
_SITE_PATHS = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
    **{f"schemas/{file.name}": f"schemas/{file.name}" for file in (_ROOT / "schemas").glob("*.json")},
}
_REPOSITORY_PATHS = {site_path: path for path, site_path in _SITE_PATHS.items()}
_RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the files from outside docs/."""
    for path, site_path in _SITE_PATHS.items():
        files.append(File.generated(config, site_path, abs_src_path=str(_ROOT / path)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Return a page with its links, which are written for the repository, pointing to the same files in the site."""
    site_path = page.file.src_uri
    folder = posixpath.dirname(_REPOSITORY_PATHS.get(site_path, f"docs/{site_path}"))

    def relink(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(folder, link[0]))
        site_target = _SITE_PATHS.get(target, target.removeprefix("docs/"))
        return posixpath.relpath(site_target, posixpath.dirname(site_path) or ".")

    return _RELATIVE_LINK.sub(relink, markdown)

"""Where the product's own templates and assets are."""

from pathlib import Path


def bundled(folder: str) -> Path:
    """`templates` or `assets`: inside the package when it is installed, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder

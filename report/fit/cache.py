"""Fits kept between builds, in the user's private cache folder.

It only ever saves time: an entry that cannot be read or written is passed over.
"""

import hashlib
import os
import pickle
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

MOST_BYTES = 2 << 30
_CHECKSUM = hashlib.sha256().digest_size


@cache
def environment() -> str:
    """A hash of this package's own code."""
    digest = hashlib.sha256()
    package = Path(__file__).parents[1]
    for file in sorted(package.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Cache:
    folder: Path
    most_bytes: int = MOST_BYTES

    def get(self, key: str) -> Any:
        file = self.folder / key
        with suppress(Exception):  # Unpickling can raise anything.
            content = memoryview(file.read_bytes())
            if hashlib.sha256(key.encode() + content[_CHECKSUM:]).digest() == content[:_CHECKSUM]:
                file.touch()
                return pickle.loads(content[_CHECKSUM:])
        return None

    def put(self, key: str, value: object) -> None:
        content = pickle.dumps(value)
        with suppress(OSError):
            with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as draft:
                draft.write(hashlib.sha256(key.encode() + content).digest() + content)
            Path(draft.name).replace(self.folder / key)

    def trim(self) -> None:
        """Delete what was used longest ago, until the rest fits."""
        with suppress(OSError):
            entries = sorted(((file.stat(), file) for file in self.folder.iterdir()), key=lambda e: -e[0].st_mtime_ns)
            size = 0
            for status, file in entries:
                size += status.st_size
                if size > self.most_bytes:
                    file.unlink(missing_ok=True)


def private_cache() -> Cache | None:
    """None unless the folder is the user's alone: its entries are pickles, and whoever writes one can run code."""
    folder = user_cache_path("model-report") / "fits"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    if hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o077):
        return None
    return Cache(folder)

"""What tests need to know of the operating system that they run on."""

import sys
import tarfile

import pytest

IS_WINDOWS = sys.platform == "win32"


def needs_posix(feature):
    """Return a marker that skips a test on Windows, which lacks this feature."""
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows has no {feature}")


def use_cache_folder(monkeypatch, folder):
    """Make `platformdirs` put the user's caches under this folder."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(folder))


def unpack(tar_file, folder):
    """Extract a tar file. Its links come last, since Windows makes a link to a folder only if that exists."""
    with tarfile.open(tar_file) as archive:
        archive.extractall(folder, sorted(archive, key=tarfile.TarInfo.issym), filter="data")

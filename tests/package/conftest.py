"""The files of a release, on a machine that has no toolchain."""

import os
import shutil
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def no_toolchain(tmp_path_factory):
    """Leaves nothing on the path but the tools that a user of the release has."""
    folder = tmp_path_factory.mktemp("bin")
    for tool in "sam", "pipx", "uv", "uvx":
        (folder / tool).symlink_to(shutil.which(tool))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder))
        yield


@pytest.fixture(scope="session")
def dist():
    return Path(os.environ["DIST"]).resolve()


@pytest.fixture
def unpack(dist, tmp_path):
    """Unpacks the one archive of a pattern outside the checkout, and returns its folder."""

    def unpack(pattern):
        [archive] = dist.glob(pattern)
        with tarfile.open(archive) as tar:
            tar.extractall(tmp_path)
        return tmp_path / archive.name.removesuffix(".tar.gz")

    return unpack

import shutil

import pytest
import scenes


@pytest.fixture(scope="session")
def short(tmp_path_factory):
    """0.6 s of the talking portrait."""
    path = tmp_path_factory.mktemp("short") / "short.mp4"
    return scenes.write_clip(path, scenes.talking_frames()[:15], scenes.sweeps(0.6))


@pytest.fixture
def corpus(short, tmp_path):
    """Make a folder with copies of the short clip under the given names."""

    def make(*names):
        for name in names:
            (tmp_path / "videos" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(short, tmp_path / "videos" / name)
        return tmp_path / "videos"

    return make

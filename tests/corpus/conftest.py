import shutil
from concurrent.futures import Future
from contextlib import nullcontext

import made_up
import pytest
import scenes

from enface.corpus import api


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


class InlinePool:
    """Works in the test's own process, which is quicker and lets it see what is submitted."""

    def __init__(self):
        self.sources = []

    def capacity(self):
        return 1

    def submit(self, work, example):
        self.sources.append(example.file)
        future = Future()
        try:
            future.set_result(work(example))
        except OSError as error:
            future.set_exception(error)
        return future

    def collect(self, future):
        return future.result()


@pytest.fixture
def inline(monkeypatch):
    pool = InlinePool()
    monkeypatch.setattr(api, "open_pool", lambda *_: nullcontext(pool))
    return pool


@pytest.fixture
def project(inline, monkeypatch, tmp_path):
    """Make a `Project` of made-up recordings, with these options of `prepare`."""
    monkeypatch.setattr(api, "Job", made_up.MadeUpJob)
    monkeypatch.setattr(api, "fetch_weights", lambda: None)
    return lambda folder="project", **options: made_up.Project(tmp_path / folder, **options)

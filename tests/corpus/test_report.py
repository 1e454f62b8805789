import os
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from enface.corpus.clips import CorpusClip
from enface.corpus.options import ListOptions
from enface.corpus.publishing.api import publish
from enface.corpus.runner.ledger import Record
from enface.corpus.runner.work import Failure, Product
from enface.corpus.store.opening import open_store
from enface.datasets.example import Example

MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7*7 }}.mp4'
PROBE = """<script>onload = () => document.title = JSON.stringify([
  [...document.images].filter(image => image.naturalWidth == 256).length, document.images.length,
  document.scripts.length, document.querySelector(".clips b").textContent == %s,
  document.documentElement.scrollWidth <= innerWidth])</script>"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    jpeg = cv2.imencode(".jpg", np.full((64, 256, 3), 128, np.uint8))[1].tobytes()

    def done(file, confidence, yaw, notice=""):
        pose = {"yaw": yaw, "pitch": 0, "roll": 3, "turn": 0}
        clip = CorpusClip(
            file, notice=notice, face=1, frames=75, found=1, confidence=confidence, **pose
        )
        return Product([clip], {"": jpeg})

    outcomes = {MARKUP: done(MARKUP, 0.1, 0, MARKUP)}
    for k in range(12_000):
        file = f"speaker{k // 100}/{k}.mp4"
        clip = done(file, 0.5 + k % 500 / 1000, k % 170 - 85)
        outcomes[file] = Failure("bad-input", "no face") if k % 10 == 7 else clip
    with open_store(root := tmp_path_factory.mktemp("report")) as store:
        with store.database.transaction():
            for file, outcome in outcomes.items():
                store.ledger.put(file, Record(file, "", 1), outcome, {})
        options = ListOptions(MARKUP, "folders", "", None, 0, 0, 0, "", 0, 0)
        store.finish_run([Example(Path(), file) for file in outcomes], {}, options)
        publish(store)
    return root / "report.html"


def test_the_page_stays_small_at_12_000_clips(page):
    text = page.read_text("utf-8")
    assert len(text) < 1_000_000
    assert "10,801" in text
    assert "manifest.csv has all 1,200" in text
    assert not re.search(r"https?:|<script", text)


def test_in_a_browser_pictures_load_the_worst_is_first_and_names_stay_text(page, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("needs Chromium")
    # The page's own policy forbids scripts, so the probe goes in front of it.
    probed = page.read_text("utf-8").replace(
        "<meta http-equiv", PROBE % repr(MARKUP).replace("<", "\\x3c") + "<meta http-equiv", 1
    )
    (tmp_path / "probed.html").write_text(probed, "utf-8")
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    command = [
        browser,
        *flags.split(),
        f"--user-data-dir={tmp_path}/profile",
        (tmp_path / "probed.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=240).stdout
    assert "<title>[300,300,1,true,true]</title>" in dom

import os
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from enface import Segment, Transcript
from enface.corpus.clips import CorpusClip, Tracking
from enface.corpus.listing import Listed
from enface.corpus.report import report_page
from enface.corpus.runner.work import Failure
from enface.corpus.summary import Summary
from enface.datasets.example import Example

MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7*7 }}.mp4'
PROBE = """<script>onload = () => document.title = JSON.stringify([
  [...document.images].filter(image => image.naturalWidth == 256).length, document.images.length,
  document.scripts.length, document.querySelector(".clips b").textContent == %s,
  document.documentElement.scrollWidth <= innerWidth])</script>"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    def done(file, confidence, yaw, notice=""):
        tracking = Tracking(75, 1, confidence, (yaw, 0, 3), 0)
        clip = CorpusClip(file, Segment(), Transcript(), tracking=tracking, notice=notice)
        return Listed(Example(Path(), file), clip)

    def clips():
        for k in range(100_000):
            row = done(f"speaker{k // 100}/{k}.mp4", 0.5 + k % 500 / 1000, k % 170 - 85)
            yield (
                Listed(row.example, failure=Failure("bad-input", "no face")) if k % 20 == 7 else row
            )
        yield done(MARKUP, 0.1, 0, MARKUP)

    jpeg = cv2.imencode(".jpg", np.full((64, 256, 3), 128, np.uint8))[1].tobytes()
    path = tmp_path_factory.mktemp("report") / "report.html"
    summary = Summary()
    for row in clips():
        summary.count(row)
    path.write_text(report_page(MARKUP, summary, lambda source, part: jpeg), "utf-8")
    return path


def test_the_page_stays_small_at_100_000_clips(page):
    text = page.read_text("utf-8")
    assert len(text) < 2_000_000
    assert "95,001" in text
    assert "manifest.csv has all 5,000" in text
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

import os
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from enface.corpus.report import report_page, summarize
from enface.corpus.results import ClipResult
from enface.datasets.example import Example

MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7*7 }}.mp4'
PROBE = """<script>onload = () => document.title = JSON.stringify([
  [...document.images].filter(image => image.naturalWidth == 256).length, document.images.length,
  document.scripts.length, document.querySelector(".clips b").textContent == %s,
  document.documentElement.scrollWidth <= innerWidth])</script>"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    def clips():
        for k in range(100_000):
            result = ClipResult(
                frames=75, found=1, confidence=0.5 + k % 500 / 1000, angles=(k % 170 - 85, 0, 3)
            )
            yield (
                Example(Path(), f"speaker{k // 100}/{k}.mp4", str(k)),
                ClipResult("no face") if k % 20 == 7 else result,
            )
        yield (
            Example(Path(), MARKUP, "x"),
            ClipResult(frames=1, confidence=0.1, angles=(0, 0, 0), notice=MARKUP),
        )

    jpeg = cv2.imencode(".jpg", np.full((64, 256, 3), 128, np.uint8))[1].tobytes()
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(report_page(MARKUP, summarize(clips()), lambda source, part: jpeg), "utf-8")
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

"""`enface review` as a user has it: a process of its own, and Chromium."""

import csv
import http.client
import json
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest
import scenes
from playwright.sync_api import expect, sync_playwright

import enface
from enface.core.staging import reserved_folder
from enface.corpus.corrections import Correction, read_corrections
from enface.corpus.publishing import publish_again
from enface.corpus.reviewing import queries
from enface.corpus.reviewing.catalog import Catalog
from enface.corpus.reviewing.edits import Edit
from enface.corpus.reviewing.previews import Previews
from enface.media.video import Video

MARKUP = "=<img src=x onerror=alert(1)>"


@contextmanager
def serving(root):
    command = [sys.executable, "-m", "enface", "review", root, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def manifest(root):
    with (root / "manifest.csv").open(encoding="utf-8") as table:
        return {row["clip"].removeprefix("./"): row for row in csv.DictReader(table)}


def corrections(root):
    return read_corrections(root, is_by_word=False)


@pytest.fixture
def root(corpus, inline, tmp_path):
    raw = corpus("anna/1.mp4", "anna/2.mp4", f"ben/{MARKUP}.mp4")
    (table := tmp_path / "said.csv").write_text(
        f"clip,text,split\nanna/1,One,train\nanna/2,{'far too many ' * 9},train\n"
        f"{MARKUP},<b>Привет,val\n",
        "utf-8",
    )
    enface.prepare(raw, tmp_path / "out", layout="av-hubert", transcripts=table)
    return tmp_path / "out"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def opened(browser, address):
    page = browser.new_page()
    page.goto(address)
    expect(page.locator("#reviewed")).to_contain_text("reviewed")
    return page


def test_the_whole_job_from_the_keyboard_outlasts_a_kill(root, browser):
    with serving(root) as address:
        page = opened(browser, address)
        keys, name = page.keyboard, page.locator("#name")
        expect(name).to_have_text("anna/2")
        expect(page.locator("#verdict")).to_contain_text("nobody could say it")
        for video, width in (("mouth", 96), ("source", scenes.talking_frames()[0].shape[1])):
            expect(page.locator(f"#{video}")).to_have_js_property("videoWidth", width)
        keys.press("e")
        keys.press("Control+a")
        keys.type("-Two, said")
        keys.press("Enter")
        expect(page.locator("#verdict")).to_have_text("Kept")
        for key in ("Enter", "3", "u", "d"):  # with no wait between them
            keys.press(key)
        expect(name).to_have_text(f"ben/{MARKUP}")
        expect(page.locator("#said")).to_have_text("<b>Привет")
        expect(page.locator("#reviewed")).to_have_text("2 of 3 reviewed")
    assert corrections(root) == {
        "anna/2": Correction("-Two, said"),
        "anna/1": Correction(keep=False),
    }

    shutil.rmtree(root.parent / "videos")
    with serving(root) as address:
        page = opened(browser, address)
        keys = page.keyboard
        expect(page.locator("#name")).to_have_text(f"ben/{MARKUP}")
        expect(page.locator("#source + figcaption")).to_contain_text("no longer there")
        keys.press("p")
        expect(page.locator("#portraits img")).to_have_count(2)
        for key in ("ArrowRight", "Enter", "ArrowRight", "Enter", "j"):
            keys.press(key)
        expect(page.locator("#portraits b")).to_have_text(["anna"])
        keys.press("t")
        expect(page.locator("#totals .totals div")).to_contain_text(["train1 clip", "val1 clip"])
        keys.press("w")
        expect(page.locator("#message")).to_contain_text("2 clips kept, 1 left out")
    assert {row["speaker"] for row in manifest(root).values()} == {"anna"}
    assert (root / "433h_data/train.wrd").read_text() == "two said\n"
    assert [path.name for path in (root / "video/anna").iterdir()] == ["2.mp4"]


def test_a_second_tab_replaces_nothing_unseen(root, browser):
    with serving(root) as address:
        for words in (pages := {words: opened(browser, address) for words in ("first", "second")}):
            pages[words].fill("#transcript", words)
            pages[words].keyboard.press("Enter")
            expect(pages[words].locator("#said")).to_have_text("first")
        expect(pages["second"].locator("#message")).to_contain_text("You wrote: second")
    assert corrections(root) == {"anna/2": Correction("first")}


def test_timed_words_are_lit(data, inline, browser, tmp_path):
    (raw := tmp_path / "raw").mkdir()
    shutil.copy(data / "grid/s1/bbaf2n.mp4", raw)
    enface.prepare(raw, tmp_path / "out", segment=True, transcripts=data / "grid/s1.tsv")
    with serving(tmp_path / "out") as address:
        page = opened(browser, address)
        expect(page.locator("#mouth")).to_have_js_property("videoWidth", 96)
        page.evaluate("mouth.pause(); mouth.currentTime = 0.42")  # 1.26 s into the recording
        expect(page.locator("#said .now")).to_have_text("blue")


def test_only_our_own_page_is_answered(root):
    with serving(root) as address:
        parts = urlsplit(address)

        def status(path, body=None, **headers):
            connection = http.client.HTTPConnection(parts.hostname, parts.port)
            connection.request("POST" if body else "GET", path, body, headers)
            return connection.getresponse().status

        own = parts.path
        drop = json.dumps({"key": b"anna/1".hex(), "field": "keep", "old": None, "new": False})
        assert parts.hostname == "127.0.0.1"
        assert status(own) == status(own, Host="localhost:1234") == 200
        assert status("/") == status("/clips") == status(own[:-2] + "/") == 403
        assert status(own, Host="example.com") == 403
        assert status(f"{own}edit", drop, Origin="http://127.0.0.1:1") == 403
        assert status(f"{own}pages/../api.py") == 404
        assert status(f"{own}source?key={b'../said.csv'.hex()}") == 409
        assert status(f"{own}clips?sort=1;") == 409
        assert status(f"{own}edit", "[") == 400
        assert not (root / "corrections.csv").exists()
        with reserved_folder(root):  # as a running `prepare` has it
            assert (status(f"{own}edit", drop), status(f"{own}publish", "{}")) == (200, 409)
    assert corrections(root) == {"anna/1": Correction(keep=False)}


def test_the_owner_s_table_stays_theirs(root):
    catalog = Catalog(root)
    (root / "corrections.csv").write_text(
        "My notes\nFile;Why;Keep\n\nanna/1;a cough;NO\nanna/1;;no\n", "utf-16"
    )
    assert queries.one_clip(catalog, "anna/1")["code"] == "dropped"
    catalog.apply([Edit("anna/1", "keep", False, None), Edit("anna/2", "speaker", None, "=é")])
    assert (root / "corrections.csv").read_text("utf-8-sig") == (
        "My notes\nFile;Why;Keep;speaker\nanna/1;a cough;;\nanna/2;;;./=é\n"
    )
    assert queries.one_clip(catalog, "anna/2")["speaker"] == "=é"
    assert not queries.progress(catalog)["is_current"]
    publish_again(root)
    assert queries.progress(catalog)["is_current"]


def test_filters_sorting_and_pages(root, monkeypatch):
    catalog = Catalog(root)

    def found(**asked):
        return [clip["clip"][:6] for clip in queries.page_of_clips(catalog, asked)["clips"]]

    assert found(transcript="ПРИВ") == found(split="val") == found(speaker="ben") == ["ben/=<"]
    assert found(code="held") == found(code="too-many-words") == found(source="2.mp") == ["anna/2"]
    assert found(transcript="*") == found(code="unwritten") == []
    monkeypatch.setattr(queries, "PAGE_SIZE", 2)
    asked = {"sort": "-text_score", "unreviewed": "on"}
    first = queries.page_of_clips(catalog, asked)
    catalog.mark("anna/1", is_reviewed=True)
    assert (first["count"], found(**asked, after=first["next"])) == (3, ["ben/=<"])


@pytest.mark.parametrize("layout", ["folders", "auto-avsr", "av-hubert", "lrw"])
def test_a_held_clip_plays_with_its_sound_in_every_layout(layout, corpus, inline, short, tmp_path):
    enface.prepare(corpus("WORD/train/a.mp4"), root := tmp_path / "out", layout=layout)
    (root / "corrections.csv").write_text("clip,keep\nWORD/train/a,no\n")
    publish_again(root)
    clip = queries.one_clip(Catalog(root), "WORD/train/a")
    path = Previews(root, tmp_path).mouth(clip, layout)
    assert [frame.pixels.shape for frame in Video(path)] == [(96, 96, 3)] * 15
    heard, said = (scenes.read_sound(file)[:9000] for file in (path, short))
    assert np.corrcoef(heard, said)[0, 1] > 0.9


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_the_source_is_shown_at_the_clip_s_moment(suffix, talks, ffmpeg, tmp_path):
    ffmpeg("-i", talks[0], "-g", 40, "-c:a", "aac", source := tmp_path / f"talk.{suffix}")
    clip = {"source": source.name, "start": 7.0, "seconds": 1.0}
    shown = Video(Previews(tmp_path, tmp_path).source(clip, tmp_path))
    frames, all_frames = [f.pixels.astype(int) for f in shown], list(Video(source))
    nearest = min(all_frames, key=lambda frame: np.abs(frame.pixels - frames[0]).mean())
    assert (len(frames), nearest.time) == (25, pytest.approx(7.0))
    heard, said = (video.sounds()[0].read_mono(16000) for video in (shown, Video(source)))
    loudness = [
        np.reshape(sound[:15000], (-1, 200)).std(axis=1) for sound in (heard, said[112000:])
    ]
    assert np.corrcoef(*loudness)[0, 1] > 0.95


def test_bad_input_gets_one_line(root, cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = cli("review", root, "--port", taken.getsockname()[1])
    for result, cause in ((busy, "already in use"), (cli("review", root.parent), "is no corpus")):
        assert (result.returncode, result.stderr.count("\n"), cause in result.stderr) == (
            1,
            1,
            True,
        )
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(enface.SetupError, match=r"\[review\]"):
        enface.review(root)

"""`enface review` as a user has it: a process of its own, and Chromium."""

import csv
import http.client
import json
import multiprocessing
import os
import shutil
import signal
import socket
import sys
import threading
import time
import urllib.request
from contextlib import contextmanager
from urllib.parse import urlencode, urlsplit

import made_up
import numpy as np
import psutil
import pytest
import scenes
from playwright.sync_api import expect, sync_playwright

import enface
from enface.core.staging import reserved_folder
from enface.corpus.clips import CorpusClip, stored_label
from enface.corpus.corrections import Correction, read_corrections
from enface.corpus.reviewing import queries
from enface.corpus.reviewing.catalog import open_catalog
from enface.corpus.reviewing.edits import Edit
from enface.corpus.reviewing.previews import Previews
from enface.media.video import Video
from enface.text.words import TimedWord

MARKUP = "=<img src=x onerror=alert(1)>"
PROCESSES = multiprocessing.get_context("forkserver")  # which imports enface once for all tests
PROCESSES.set_forkserver_preload(["made_up", "enface.corpus.reviewing.server"])


@contextmanager
def running(root):
    """The server's process and its address. It is killed afterwards."""
    near, far = PROCESSES.Pipe()
    (server := PROCESSES.Process(target=made_up.serve, args=[root, far])).start()
    far.close()
    try:
        yield server, near.recv()
    finally:
        server.kill()
        server.join()


@contextmanager
def serving(root):
    with running(root) as (_, address):
        yield address


def manifest(root):
    with (root / "manifest.csv").open(encoding="utf-8") as table:
        return {row["clip"].removeprefix("./"): row for row in csv.DictReader(table)}


def corrections(root):
    return read_corrections(root, is_by_word=False).rows


@pytest.fixture
def root(corpus, inline, tmp_path):
    raw = corpus("anna/1.mp4", "anna/2.mp4", f"ben/{MARKUP}.mp4")
    (table := tmp_path / "said.csv").write_text(
        f"clip,text,split\nanna/1,One,train\nanna/2,{'far too many ' * 9},train\n"
        f"{MARKUP},Привет,val\n",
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


@pytest.fixture
def show(project):
    """Made-up recordings of four people, in the order in which the page lists them."""
    own = project(layout="av-hubert", val=0.25, test=0.25)
    own.record("a1", "a", "tell us now", "just trust music", confidence=0.6)
    own.record("a2", "a", "it's a café", confidence=0.65)
    for number, name in enumerate("bcd"):
        own.record(
            f"{name}1", name, "bin blue", "place red", "set green", confidence=0.7 + number / 10
        )
    own.prepare()
    return own


@contextmanager
def reviewing(browser, root, **options):
    """The page. No script of it may fail."""
    with serving(root) as address:
        page, errors = opened(browser, address, **options), []
        page.on("pageerror", errors.append)
        yield page
        page.close()
    assert not errors


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def told(page, text):
    expect(page.locator("#message")).to_contain_text(text)


def opened(browser, address, **options):
    page = browser.new_page(**options)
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
        expect(page.locator("#said")).to_have_text("Привет")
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
        expect(page.locator("#totals .totals div")).to_contain_text(
            ["train2 clips", "valno clips", "testno"]
        )
        keys.press("w")
        expect(page.locator("#message")).to_contain_text("2 clips kept, 1 left out")
        expect(page.locator("#update")).to_contain_text("anna: 1 clip moved from val to train")
    assert {row["speaker"] for row in manifest(root).values()} == {"anna"}
    assert (root / "433h_data/train.wrd").read_text("utf-8").splitlines() == ["two said", "привет"]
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
        drop = json.dumps({"key": "anna/1", "field": "keep", "old": None, "new": False})
        assert parts.hostname == "127.0.0.1"
        assert status(own) == status(own, Host="localhost:1234") == 200
        assert status("/") == status("/clips") == status(own[:-2] + "/") == 403
        assert status(own, Host="example.com") == 403
        assert status(f"{own}edit", drop, Origin="http://127.0.0.1:1") == 403
        assert status(f"{own}pages/../api.py") == 404
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{address}pages/review.js"
        ) as script:
            assert script.headers.get_content_type() == "text/javascript"
        assert status(f"{own}source?key=../said.csv") == 409
        assert status(f"{own}clips?sort=1;") == status(f"{own}clips?after=[NaN,{{}}]") == 400
        assert status(f"{own}clips?transcript={'x' * 2000}") == status(f"{own}mouth") == 400
        words = {"key": "anna/1", "field": "transcript", "old": None}
        nonsense = [words | {"new": new} for new in ("x" * 200_000, "x" * 2**20, "\ud800", 5)]
        for body in ("[", "[]", *map(json.dumps, [*nonsense, words | {"field": []}])):
            assert status(f"{own}edit", body) == 400
        assert status(f"{own}undo", '{"step": -1}') == status(f"{own}rename", "{}") == 400
        assert not (root / "corrections.csv").exists()
        with reserved_folder(root):  # as a running `prepare` has it
            assert (status(f"{own}edit", drop), status(f"{own}publish", "{}")) == (200, 409)
    assert corrections(root) == {"anna/1": Correction(keep=False)}


def test_people_are_renamed_moved_and_separated_in_one_step_each(show, browser):
    start = show.contents()
    (split,), others = show.splits()["a1/face-1"], {"train", "val", "test"}
    target = min(others - {split})
    with reviewing(browser, show.root) as page:
        card = page.locator("#portraits button")
        press(page, "p")
        card.first.click()
        press(page, "e")
        page.keyboard.type("Anna\n")
        told(page, "renaming a1/face-1 to Anna")
        page.select_option("#person-split", target)
        told(page, f"moving Anna to {target}")
        card.filter(has_text="b1/face-1").click()
        press(page, "j", "w")
        told(page, "up to date")
        expect(page.locator("#update")).to_contain_text(f"clips moved from {split} to {target}")
        assert show.splits()["Anna"] == {target}
        press(page, "t")
        expect(page.locator("#totals .totals b")).to_have_text(["train", "val", "test"])

        show.record("new", "a", "go")
        show.prepare()
        assert [show.manifest()["new/face-1/0"][name] for name in ("speaker", "split")] == [
            "Anna",
            target,
        ]

        press(page, "p")
        page.get_by_role("button", name="Separate b1/face-1").click()
        told(page, "separating b1/face-1 from Anna")
        expect(page.locator("#tracks label")).to_have_text(["a1.mp4", "a2.mp4", "new.mp4"])
        page.locator("#tracks input").nth(1).check()
        press(page, "x")
        expect(card.locator("b")).to_have_count(5)
        press(page, *"uuuuu")
        told(page, "Undid renaming a1/face-1 to Anna")
    (show.raw / "new.mp4").unlink()
    show.prepare()
    assert start.items() < show.contents().items()  # the new recording's own files stay
    assert corrections(show.root) == {}


def test_the_keys_act_on_the_person_who_was_just_renamed_or_chosen(show, browser):
    with reviewing(browser, show.root) as page:
        card = page.locator("#portraits button")
        press(page, "p")
        card.first.click()
        press(page, "e")
        page.keyboard.type("Kim\n3")  # with no wait for the new name
        told(page, "moving Kim to test")
        card.filter(has_text="b1/face-1").click()
        press(page, "e")
        page.keyboard.type("kim\n")
        told(page, "differ only in letter case, and count as different people: Kim and kim")
        press(page, "2")
        told(page, "moving kim to val")


def test_a_cell_that_both_changed_is_offered_back_beside_the_file_s(show, browser):
    with reviewing(browser, show.root) as page:
        press(page, "e")
        page.keyboard.type(" too\nd")
        told(page, "Saved: dropping a1/face-1/0")
        show.correct("clip,transcript,keep", "a1/face-1/0,from the sheet,TRUE")
        lost = page.locator("#lost li")
        expect(lost).to_contain_text(["no (the file now has: yes)", "too (the file now has: from"])
        expect(page.locator("#list li").first).to_contain_text("from the sheet")
        lost.first.get_by_role("button").click()
        expect(lost).to_have_count(1)
        page.click("#restore")
        told(page, "restoring 1 edit")
        assert corrections(show.root) == {"a1/face-1/0": Correction("tell us now too", keep=True)}
        page.fill("#transcript", "long " * 5000)
        press(page, "Enter")
        told(page, "too long")
        assert len(page.inner_text("#message")) < 300


def test_a_mended_label_and_its_doubtful_words_are_marked(show, browser):
    words = [TimedWord("tell", 0, 1, 0.95), TimedWord("us", 1, 2, 0.1), TimedWord("now", 2, 3)]
    said = enface.Transcript("tell us now", tuple(words), "subtitles", "en", 0.9, mended=1)
    with open_catalog(show.root) as catalog:
        query = "UPDATE clips SET label = ? WHERE name = 'a1/face-1/0'"
        catalog.store.database.execute(query, [stored_label(said)])
    with reviewing(browser, show.root) as page:
        expect(page.locator("#verdict")).to_have_text("Kept · label mended")
        expect(page.locator("#said .doubtful")).to_have_text(["us"])
        press(page, "j")
        expect(page.locator("#verdict")).to_have_text("Kept")


def test_edits_that_a_spreadsheet_wiped_are_offered_back(show, browser, caplog):
    saved_by_excel = 'clip;note;keep\r\nd1/face-1/0;"two\nlines";no\r\n;a note alone;\r\n'
    (table := show.root / "corrections.csv").write_bytes(saved_by_excel.encode())
    with reviewing(browser, show.root) as page:
        press(page, "j", "d", "e")
        page.keyboard.type(" too\n")
        told(page, "changing the words of a1/face-1/1")
        edited = corrections(show.root)
        table.write_bytes((saved_by_excel + "c1/face-1/0;;no\r\nnowhere;;no\r\n").encode())
        expect(page.locator("#lost")).to_contain_text("has lost 2 edits")
        show.prepare()
        assert "has lost 2 of the edits" in caplog.text
    with reviewing(browser, show.root) as page:
        page.click("#restore")
        expect(page.locator("#lost")).to_be_hidden()
        dropped = dict.fromkeys(["c1/face-1/0", "nowhere"], Correction(keep=False))
        assert corrections(show.root) == edited | dropped
        assert saved_by_excel.partition("\n")[2].encode() in table.read_bytes()
        press(page, "t")
        expect(page.locator(".notices .bad")).to_contain_text(["no clip that was written: nowhere"])
        table.write_bytes(saved_by_excel.encode())
        page.click("#dismiss")
        expect(page.locator("#lost")).to_be_hidden()
    assert list(corrections(show.root)) == ["d1/face-1/0"]


def test_typed_text_is_no_command_and_a_repeated_key_or_click_acts_once(show, browser):
    (show.raw / "broken.mp4").write_text("no video")
    show.prepare()
    with reviewing(browser, show.root) as page:
        page.dblclick("#drop")
        for _ in range(4):
            page.keyboard.down("d")
        page.keyboard.up("d")
        press(page, "Enter", "e")  # with no wait for the next clip
        page.keyboard.type(" you said\n")
        told(page, "changing the words of b1/face-1/0")
        wanted = dict.fromkeys(["a1/face-1/0", "a1/face-1/1"], Correction(keep=False))
        wanted["b1/face-1/0"] = Correction("bin blue you said")
        assert corrections(show.root) == wanted

        page.locator("#list li", has_text="broken").click()
        press(page, "e")
        page.keyboard.type("you said\n")
        told(page, "broken: it has no files")
        press(page, "u")
        told(page, "Undid changing the words of b1/face-1/0")
        expect(page.locator("#said")).to_have_text("bin blue")
        press(page, "r")
        told(page, "Redid changing the words of b1/face-1/0")
        assert corrections(show.root) == wanted

        page.fill("#transcript", MARKUP)
        press(page, "Enter")
        expect(page.locator("#said")).to_have_text(MARKUP)
        press(page, "e", "Control+a", "Delete", "Enter")
        expect(page.locator("#verdict")).to_have_text("Held · unlabelled: no words")
        expect(page.locator("#transcript")).to_have_value("")
        (show.root / "file.list").write_text("mine")
        press(page, "w")
        told(page, "replaced by enface prepare with --overwrite")


def test_search_finds_whole_words_and_names_in_a_narrow_window(show, browser):
    with reviewing(browser, show.root, viewport={"width": 700, "height": 700}) as page:
        for typed, found in [
            ("us", ["a1/face-1/0"]),
            ("IT\u2019S, a cafe\u0301!", ["a2/face-1/0"]),
            ("face", []),
            ("cafe", ["a2/face-1/0"]),
            ("a1.mp4", ["a1/face-1/0", "a1/face-1/1"]),
            ("c1/face-1/2", ["c1/face-1/2"]),
        ]:
            page.fill("[name=transcript]", typed)
            expect(page.locator("#list li > :nth-child(2)")).to_have_text(found)
        press(page, "Enter", "/", "Control+a")
        page.keyboard.type("music\nd")  # sooner than the search would start by itself
        told(page, "dropping a1/face-1/1")
        overflowing = """[...document.querySelectorAll("button, input, select, textarea, video")]
            .filter((e) => e.offsetParent && !e.matches("[type=checkbox]"))
            .filter((e) => e.getBoundingClientRect().right > innerWidth || e.offsetWidth < 24)
            .map((e) => e.outerHTML)"""
        assert page.evaluate(overflowing) == []
        page.click("#people-tab")
        page.locator("#portraits button").first.click()
        assert page.evaluate(overflowing) == []


def test_skipped_previews_are_given_up_and_ctrl_c_does_not_wait(project, browser, ffmpeg):
    own = project()
    own.record("long", "a", *["go"] * 50)
    own.prepare()
    ffmpeg(
        "-f",
        "lavfi",
        "-i",
        "testsrc2=1280x720:d=1",
        "-preset",
        "ultrafast",
        one := own.root.parent / "1.mp4",
    )
    ffmpeg("-stream_loop", 60, "-i", one, "-c", "copy", own.raw / "long.mp4")
    with open_catalog(own.root) as catalog:  # so that each preview would take many seconds
        catalog.store.database.execute("UPDATE clips SET start = 0, seconds = 60")
    with running(own.root) as (server, address):
        page, process = opened(browser, address), psutil.Process(server.pid)
        press(page, *"j" * 48, "d")
        expect(page.locator("#reviewed")).to_have_text("1 of 50 reviewed")
        assert process.num_threads() < 40
        page.goto("about:blank")
        deadline = time.monotonic() + 30
        while process.cpu_percent(0.3) > 0:
            assert time.monotonic() < deadline
        parts = urlsplit(address)
        waiting = http.client.HTTPConnection(parts.hostname, parts.port)
        waiting.request("GET", f"{parts.path}source?{urlencode({'key': 'long/face-1/0'})}")
        while not process.cpu_percent(0.1):
            assert time.monotonic() < deadline
        os.kill(server.pid, signal.SIGINT)
        assert waiting.getresponse().status == 503
        server.join(30)
        assert server.exitcode is not None


def test_sources_are_found_after_the_project_has_moved(root, browser, tmp_path):
    (moved := tmp_path / "elsewhere").mkdir()
    for name in ("videos", "out"):
        shutil.move(tmp_path / name, moved)
    with reviewing(browser, moved / "out") as page:
        width = scenes.talking_frames()[0].shape[1]
        expect(page.locator("#source")).to_have_js_property("videoWidth", width)
        expect(page.locator("#publish")).to_have_class("due")  # av-hubert's lists hold its path
        press(page, "w")
        told(page, "up to date")
    assert str(moved) in (moved / "out/433h_data/train.tsv").read_text()


def test_the_owner_s_table_stays_theirs(root):
    with open_catalog(root) as catalog:
        (root / "corrections.csv").write_text(
            "My notes\nFile;Why;Keep\n\nanna/1;a cough;NO\nanna/1;;no\n", "utf-16"
        )

        def clip(key):
            return queries.some_clips(catalog, {"keys": [key]})["clips"][0]

        assert clip("anna/1")["code"] == "dropped"
        catalog.apply([Edit("anna/1", "keep", False, None), Edit("anna/2", "speaker", None, "=é")])
        assert (root / "corrections.csv").read_text("utf-16") == (
            "My notes\nFile;Why;Keep;speaker\n\nanna/1;a cough;;\nanna/2;;;./=é\n"
        )
        assert clip("anna/2")["speaker"] == "=é"
        assert not queries.progress(catalog, {})["is_current"]
        catalog.publish()
        assert queries.progress(catalog, {})["is_current"]


def test_filters_sorting_and_pages(root, monkeypatch):
    with open_catalog(root) as catalog:

        def found(**asked):
            return [clip["clip"][:6] for clip in queries.page_of_clips(catalog, asked)["clips"]]

        assert (
            found(transcript="ПРИВЕТ") == found(split="val") == found(speaker="ben") == ["ben/=<"]
        )
        assert found(code="held") == found(code="too-many-words") == ["anna/2"]
        assert found(source="2.mp") == found(source="anna/2.mp4") == ["anna/2"]
        assert found(transcript="*") == found(transcript="ПРИВ") == found(code="unwritten") == []
        monkeypatch.setattr(queries, "PAGE_SIZE", 2)
        asked = {"sort": "-text_score", "unreviewed": "on"}
        first = queries.page_of_clips(catalog, asked)
        catalog.mark("anna/1", is_reviewed=True)
        assert (first["count"], found(**asked, after=first["next"])) == (3, ["ben/=<"])


@pytest.mark.parametrize("layout", made_up.LAYOUTS)
def test_a_held_clip_plays_with_its_sound_in_every_layout(layout, corpus, inline, short, tmp_path):
    enface.prepare(corpus("WORD/train/a.mp4"), root := tmp_path / "out", layout=layout)
    (root / "corrections.csv").write_text("clip,keep\nWORD/train/a,no\n")
    with open_catalog(root) as catalog:
        catalog.publish()
        clip, plan = catalog.facts("WORD/train/a").clip, catalog.store.options.plan
    path = Previews(root, tmp_path).mouth(clip, plan, threading.Event())
    assert [frame.pixels.shape for frame in Video(path)] == [(96, 96, 3)] * 15
    heard, said = (scenes.read_sound(file)[:9000] for file in (path, short))
    assert np.corrcoef(heard, said)[0, 1] > 0.9


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_the_source_is_shown_at_the_clip_s_moment(suffix, talks, ffmpeg, tmp_path):
    ffmpeg("-i", talks[0], "-g", 40, "-c:a", "aac", source := tmp_path / f"talk.{suffix}")
    clip, previews = CorpusClip("talk", start=7.0, seconds=1.0), Previews(tmp_path, tmp_path)
    shown = Video(previews.source(clip, source.name.encode(), tmp_path, threading.Event()))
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

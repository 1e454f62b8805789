"""The manual's examples run, and its links and commands exist."""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import scenes
from typer.main import get_command

import enface
from enface.cli.main import app
from enface.media.image import write_image

ROOT = Path(__file__).parents[1]
PAGES = {
    str(p.relative_to(ROOT)): p.read_text("utf-8")
    for p in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


@pytest.fixture
def workplace(talk, tmp_path, monkeypatch):
    shutil.copy(talk, tmp_path / "talk.mp4")
    write_image(tmp_path / "photo.jpg", scenes.talking_frames()[0])
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, "python")))
def test_python_examples_run(page, workplace):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page, "exec"), names)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere_and_commands_have_the_options_shown(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", PAGES[page]):
        assert (ROOT / page).parent.joinpath(target).exists(), target
    shell = "\n".join(blocks(page, "(?:sh|bash|console)")).replace("\\\n", " ")
    for line in re.findall(r"^(?:\$ )?enface (.*)", shell, re.MULTILINE):
        words, command = shlex.split(line, comments=True), get_command(app)
        while hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {"--help", *(name for p in command.params for name in [*p.opts, *p.secondary_opts])}
        assert {word.partition("=")[0] for word in words if re.match("--?[a-z]", word)} <= known, (
            line
        )


def test_the_api_page_names_all_that_is_public():
    assert [
        name for name in enface.__all__ if not re.search(rf"`{name}\b", PAGES["docs/api.md"])
    ] == []
    assert all(inspect.getdoc(getattr(enface, name)) for name in enface.__all__)


@pytest.mark.parametrize(
    ("example", "printed"),
    [
        ("live_camera.py", "a face in 50 of 50 frames"),
        ("data_loader.py", "(1, 50, 88, 88) [50]"),
        ("tour.py", "Frontalized(mouth=(50, 96, 96, 3), face=(50, 256, 256, 3)"),
    ],
)
def test_example_programs_run(example, printed, talk, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "template")
    assert printed in subprocess.check_output(
        [sys.executable, ROOT / "examples" / example, talk], text=True
    )

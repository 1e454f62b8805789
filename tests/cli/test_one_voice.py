"""What holds for every command."""

import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict

import pytest
from typer.main import get_command

import enface
from enface.cli.main import app
from enface.core.choices import parse_name, parse_names, parse_numbers, split_files


def leaves(command, words=()):
    inner = getattr(command, "commands", {})
    found = {}
    for name, each in inner.items():
        found |= leaves(each, (*words, name))
    return found or {" ".join(words): command}


COMMANDS = leaves(get_command(app))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_in_a_help_text_can_be_parsed(name):
    examples = re.findall(rf"^ +(?:\w+=\S+ )?enface {name} (.*)", COMMANDS[name].help, re.MULTILINE)
    assert examples
    for example in examples:
        COMMANDS[name].make_context(name, shlex.split(example))


def test_an_option_takes_one_kind_of_value_everywhere():
    """`evaluate` may take a list of that kind. `-o` and `--model` name what each command needs.

    `--labels` is a file of classes for a lip reader, and the intervals to show for `measure`.
    """
    kinds = defaultdict(set)
    for name, command in COMMANDS.items():
        for option in command.params:
            if not (name.startswith("evaluate") and option.metavar == "LIST"):
                kinds[option.opts[0]].add((option.metavar, option.multiple))
    shared = {name for name in kinds if name.startswith("--")} - {"--output", "--model", "--labels"}
    assert len(shared) > 40
    assert {name: kinds[name] for name in shared if len(kinds[name]) > 1} == {}


@pytest.mark.parametrize("name", [name for name in COMMANDS if name.startswith("evaluate")])
def test_every_protocol_has_the_common_options(name):
    options = {text for option in COMMANDS[name].params for text in option.opts}
    assert {"-o", "--json", "--limit", "--seed", "--overwrite"} <= options


def test_each_command_has_a_function_of_its_name():
    special = {"gallery": "build_gallery"}
    names = [special.get(name, re.sub("[ -]", "_", name)) for name in COMMANDS if name != "models"]
    assert set(names) <= set(enface.__all__)


def test_every_public_name_loads_without_torch():
    code = "import sys; from enface import *; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_names_and_lists_are_read_as_people_type_them(tmp_path):
    assert parse_name(" Auto_AVSR", ["lrw", "auto-avsr"], parameter="x") == "auto-avsr"
    assert parse_names(["C, a", "a"], "abc", parameter="x") == ["a", "c"]
    assert parse_numbers(["-5, 0", 2.5], float, parameter="x") == [-5, 0, 2.5]
    (path := tmp_path / "a, b.png").touch()
    assert split_files([str(path), "1,2"]) == [str(path), "1", "2"]
    for nothing in ("", ",", []):
        with pytest.raises(enface.UsageError, match="`x` must be one of a, b"):
            parse_names(nothing, ["a", "b"], parameter="x")
        with pytest.raises(enface.UsageError, match="`x` takes whole numbers"):
            parse_numbers(nothing, int, parameter="x")


def test_any_name_is_printed_in_any_locale(talk, tmp_path):
    folder = tmp_path / "顔 \udce9"
    command = [sys.executable, "-m", "enface", "frontalize", talk, "-o", folder, "--outputs=pose"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert printed.strip() == os.fsencode(folder / "pose.csv")


def test_a_folder_that_may_not_be_written_is_refused_before_any_work(talk, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path)  # as if not root
    with pytest.raises(enface.InputError, match="may not be written"):
        enface.frontalize(talk, tmp_path / "new/out", progress=lambda *_: pytest.fail("it began"))

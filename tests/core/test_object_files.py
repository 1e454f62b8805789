import json
from array import array
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

from enface import InputError
from enface.core.object_files import load_objects, save_objects
from enface.core.storage import save_arrays


class Pair(NamedTuple):
    first: object
    second: object


@dataclass(eq=False)
class Link:
    value: object
    following: object = None


OPTIONS = {"kind": "test", "classes": [Pair, Link]}


def test_values_and_links_come_back_as_they_were(tmp_path):
    plain = [
        None,
        True,
        -np.inf,
        "é",
        b"\0\xff",
        slice(1, 5),
        array("q", [2**40]),
        (np.float32(0.1),),
    ]
    plain += [deque([1, 2], 3), {(1, "a"): Pair([], np.bool_(True))}]
    chain = [Link(np.eye(2, dtype=np.float16))]
    for number in range(3000):  # longer than Python's recursion goes
        chain.append(Link(number, chain[-1]))
    chain[0].following = chain[-1]
    save_objects(tmp_path / "a.npz", (plain, {chain[0]: chain[-1]}), **OPTIONS)
    again, links = load_objects(tmp_path / "a.npz", **OPTIONS)
    assert repr(again) == repr(plain)
    ((first, last),) = links.items()
    assert first.following is last
    assert (last.following.value, repr(first.value)) == (2998, repr(chain[0].value))


@pytest.mark.parametrize(
    "tree", [[None, [["Popen", ["dict"]]]], [["Link", 1], []], [["object", 0], []], 7]
)
def test_nothing_but_the_listed_classes_is_written_or_read(tree, tmp_path):
    with pytest.raises(TypeError, match="PosixPath"):
        save_objects(tmp_path / "a.npz", [tmp_path], **OPTIONS)
    arrays = {"tree": np.frombuffer(json.dumps(tree).encode(), np.uint8)}
    save_arrays(tmp_path / "a.npz", arrays, kind="test", version=1)
    with pytest.raises(InputError, match="damaged"):
        load_objects(tmp_path / "a.npz", **OPTIONS)

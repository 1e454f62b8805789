"""Keeping linked objects of our own classes in an .npz file, for work that is to be resumed.

Reading such a file runs no code and makes objects of the listed classes only, unlike a pickle.
The objects' attributes are its format, so it suits caches that the same release reads back.
"""

import json
from array import array
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enface.core.errors import InputError
from enface.core.storage import load_arrays, save_arrays

_FORMAT_VERSION = 1


def save_objects(path: Path, value: object, *, kind: str, classes: Iterable[type]) -> None:
    """Write plain values, containers, arrays, and objects or named tuples of some `classes`."""
    writer = _Writer(classes)
    root = writer.node(value)
    # The list grows as it is walked, since objects lead to others.
    objects = [[type(own).__name__, writer.node(vars(own))] for own in writer.objects]
    tree = np.frombuffer(json.dumps([root, objects]).encode(), np.uint8)
    save_arrays(path, {"tree": tree, **writer.arrays}, kind=kind, version=_FORMAT_VERSION)


def load_objects(path: Path, *, kind: str, classes: Iterable[type]) -> Any:
    """What `save_objects` wrote. Objects that were one and the same are so again."""
    arrays = load_arrays(path, kind=kind, version=_FORMAT_VERSION, required=["tree"])
    by_name = {own.__name__: own for own in classes}
    try:
        root, listed = json.loads(arrays["tree"].tobytes())
        reader = _Reader(by_name, arrays, [object.__new__(by_name[name]) for name, _ in listed])
        for own, (_, attributes) in zip(reader.objects, listed, strict=True):
            vars(own).update(reader.value(attributes))
        return reader.value(root)
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise InputError(f"{path}: this {kind} is damaged") from error


class _Writer:
    """Turns each value into JSON's own, or into a list that begins with the name of its type."""

    def __init__(self, classes: Iterable[type]) -> None:
        self.arrays: dict[str, NDArray[Any]] = {}
        self.objects: list[object] = []
        self._classes = frozenset(classes)
        self._numbers: dict[int, int] = {}

    def node(self, value: object) -> Any:
        match value:
            case np.generic():
                return ["number", value.dtype.str, value.item()]
            case None | bool() | int() | float() | str():
                return value
            case np.ndarray():
                self.arrays[name := str(id(value))] = value
                return ["ndarray", name]
            case bytes():
                return ["bytes", value.hex()]
            case array():
                return ["array", value.typecode, value.tolist()]
            case slice():
                return ["slice", *map(self.node, (value.start, value.stop, value.step))]
            case deque():
                return ["deque", value.maxlen, *map(self.node, value)]
            case dict():
                return ["dict", *map(self.node, value.items())]
            case list() | tuple() if type(value) in (list, tuple) or type(value) in self._classes:
                return [type(value).__name__, *map(self.node, value)]
            case _ if type(value) in self._classes:
                if id(value) not in self._numbers:
                    self._numbers[id(value)] = len(self.objects)
                    self.objects.append(value)
                return ["object", self._numbers[id(value)]]
        raise TypeError(f"{type(value).__name__} is not among the classes that may be stored")


class _Reader:
    def __init__(
        self, classes: dict[str, type], arrays: dict[str, NDArray[Any]], objects: list[object]
    ) -> None:
        self.objects, self._arrays = objects, arrays
        self._named_tuples = {name: own for name, own in classes.items() if issubclass(own, tuple)}

    def value(self, node: Any) -> Any:
        match node:
            case ["number", dtype, number]:
                return np.dtype(dtype).type(number)
            case ["ndarray", name]:
                return self._arrays[name]
            case ["bytes", digits]:
                return bytes.fromhex(digits)
            case ["array", typecode, items]:
                return array(typecode, items)
            case ["slice", *bounds]:
                return slice(*map(self.value, bounds))
            case ["deque", longest, *items]:
                return deque(map(self.value, items), longest)
            case ["dict", *items]:
                return dict(map(self.value, items))
            case ["list", *items]:
                return list(map(self.value, items))
            case ["tuple", *items]:
                return tuple(map(self.value, items))
            case ["object", number]:
                return self.objects[number]
            case [name, *items]:
                return self._named_tuples[name](*map(self.value, items))
        return node

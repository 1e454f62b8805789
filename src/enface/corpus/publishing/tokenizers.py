"""The tokenizer of a recipe's corpus.

One that enface trains is a recorded fact, since every token id depends on it. It is trained again
only on request. A letter that it lacks is added at its end, which changes no id.
"""

import string
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from enface.core.errors import UsageError
from enface.core.files import PathLike
from enface.corpus.deciding import Decider, recorded_text
from enface.corpus.store.facts import STALE, TOKENIZER, Store
from enface.datasets.layouts.base import Layout
from enface.datasets.layouts.recipe import SentenceRecipe
from enface.text.tokenizer import Tokenizer
from enface.text.words import split_words

_GIVEN = "given tokenizer"
_LETTERS = "letters"
_USUAL_LETTERS = string.ascii_lowercase + "'"  # so that an English correction never adds a piece
_MOST_CLIPS_TRAINED_ON = 100_000


def read_given(layout: Layout, path: PathLike | None, *, is_new_wanted: bool) -> Tokenizer | None:
    """The user's own tokenizer, if there is one and the options make sense."""
    if not isinstance(layout, SentenceRecipe):
        if path is not None or is_new_wanted:
            option = "new_tokenizer" if path is None else "tokenizer"
            raise UsageError(f"`{option}` goes with the layouts auto-avsr and av-hubert")
        return None
    if path is not None and is_new_wanted:
        raise UsageError("`new_tokenizer` trains the corpus's own; leave `tokenizer` out")
    return None if path is None else layout.read_tokenizer(Path(path))


def choose(store: Store, given: Tokenizer | None, *, is_new_wanted: bool) -> None:
    """Record what a run asks for. A given one is copied, so that the lists can do without it."""
    if is_new_wanted:
        store.set_note(TOKENIZER, None)
    if store.set_note(_GIVEN, given and given.to_json()) or is_new_wanted:
        store.set_note(STALE, True)


def note_letters(store: Store) -> None:
    """Record the letters of all labels before any correction, in every split."""
    letters: set[str] = set()
    if isinstance(store.options.plan, SentenceRecipe):
        for facts in store.all_facts():
            if facts.clip.frames:
                letters.update(recorded_text(facts, facts.clip.said))
    store.set_note(_LETTERS, "".join(sorted(letters)))


def has_labels(store: Store, decider: Decider) -> bool:
    """Whether any clip has words, in a layout whose lists depend on that."""
    if not isinstance(store.options.plan, SentenceRecipe):
        return False
    return any(split_words(text) for text in (store.note(_LETTERS), *_corrected(decider)))


def current(store: Store, decider: Decider) -> Tokenizer | None:
    """The one that the lists are written with. The first time, it is trained."""
    options, layout = store.options, store.options.plan
    if not isinstance(layout, SentenceRecipe):
        return None
    if options.tokenizer:
        given = store.note(_GIVEN)  # an earlier release kept no copy
        return (
            Tokenizer.from_json(given) if given else layout.read_tokenizer(Path(options.tokenizer))
        )
    if not has_labels(store, decider):
        store.set_note(TOKENIZER, None)
        return None
    stored = store.note(TOKENIZER)
    is_lasting = True
    if stored and stored["layout"] == layout.name:
        tokenizer = Tokenizer.from_json(stored)
    else:
        # Until there is something to train on, one of single letters stands in.
        is_lasting = bool(labels := _training_labels(store, decider))
        tokenizer = layout.train_tokenizer(list(map(layout.spelled, labels or [_USUAL_LETTERS])))
        tokenizer = tokenizer.covering([layout.spelled(_USUAL_LETTERS)])
    # Each letter goes inside a word and at the end of one, where Greek has another sigma.
    words = split_words(" ".join(f"{own}{own}'{own}" for own in store.note(_LETTERS)))
    tokenizer = tokenizer.covering(layout.spelled(word) for word in words)
    if is_lasting:
        store.set_note(TOKENIZER, {"layout": layout.name, **tokenizer.to_json()})
    # What corrections add is not recorded, so that it goes when they do.
    added = {word for text in _corrected(decider) for word in split_words(text)}
    return tokenizer.covering(map(layout.spelled, sorted(added)))


def _corrected(decider: Decider) -> Iterable[str]:
    return (own.transcript for _, own in decider.corrected.values() if own.transcript)


def _training_labels(store: Store, decider: Decider) -> list[str]:
    """Those of `train` and `val`, from all over the corpus."""
    step = 1 + store.database.value("SELECT count(*) FROM clips") // _MOST_CLIPS_TRAINED_ON
    decisions = map(decider, islice(store.all_facts(), 0, None, step))
    kept = (own for own in decisions if not own.code and own.split in ("", "train", "val"))
    return [label for own in kept if (label := " ".join(split_words(own.label.text)))]

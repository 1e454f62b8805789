"""Numbers and signs as they are said in English, and how like a label is to what was heard."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from rapidfuzz.distance import Indel, Levenshtein
from unicode_rbnf import RbnfEngine

from enface.text.words import split_words

SIGNS = re.compile(r"[\d%$£€&@+=°#]")
"""What is written otherwise than it is said."""
_HOPELESS_LETTERS = 50  # so 0.8 allows ten in a row, or about two words
_WRITTEN = re.compile(
    r"(?P<minus>(?<![^\s(])[-−])?(?P<money>[$£€#])?"
    r"(?P<number>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:[.:]\d+)?)"
    r"(?:(?P<ending>st|nd|rd|th|'?s)\b|\s+(?P<scale>thousand|[mb]illion|trillion)\b)?"
    r"(?P<fraction>/\d+)?|[%&@+=°$£€#]",
    re.IGNORECASE | re.ASCII,
)
_SAID = {
    "%": ["percent"], "&": ["and"], "@": ["at"], "+": ["plus"], "=": ["equals"], "°": ["degrees"],
    "$": ["dollars"], "£": ["pounds"], "€": ["euros"], "#": ["number", "hashtag"],
}  # fmt: skip
# Frequent in English, and no words of the other languages that share its letters.
_ENGLISH = {
    "the", "and", "that", "this", "with", "you", "your", "they", "their", "there", "have", "were",
    "are", "about", "what", "which", "would", "from", "it", "it's", "its", "not", "been", "when",
    "who", "how", "our", "people", "years", "than",
}  # fmt: skip
_MOST_DIGITS = 15


def looks_english(text: str) -> bool:
    return not _ENGLISH.isdisjoint(split_words(text))


def likeness(label: str, heard: Iterable[str]) -> float:
    """From 0 to 1: the share of letters that a label has in common with the closest hearing."""
    letters = "".join(split_words(label))
    return max(Indel.normalized_similarity(letters, "".join(split_words(h))) for h in heard)


def agreement(label: str, heard: Iterable[str]) -> float:
    """`likeness`, or less if one stretch does not fit, which in a long label hardly lowers that."""
    letters = "".join(split_words(label))

    def with_one(hearing: str) -> float:
        misfit = worst = 0
        for step in Levenshtein.opcodes(letters, "".join(split_words(hearing))):
            length = max(step.src_end - step.src_start, step.dest_end - step.dest_start)
            misfit = max(misfit + (-length if step.tag == "equal" else length), 0)
            worst = max(worst, misfit)
        return min(likeness(label, [hearing]), max(1 - worst / _HOPELESS_LETTERS, 0))

    return max(map(with_one, heard))


def spoken_form(text: str, heard: Sequence[str] = ()) -> str | None:
    """An English text with its numbers and signs in words.

    Where there are several ways to say one, what was `heard` decides. Without that, it is None.
    """
    written = list(_WRITTEN.finditer(text))
    options = [_readings(match) for match in written]
    if not all(options) or (not heard and any(len(ways) > 1 for ways in options)):
        return None
    chosen = [ways[0] for ways in options]

    def said() -> str:
        readings = iter(chosen)
        words = _WRITTEN.sub(lambda _: f" {next(readings)} ", text)
        return re.sub(r" (?=[,.;:!?])", "", " ".join(words.split()))

    for place, ways in enumerate(options):
        if len(ways) > 1:
            scores = {}
            for chosen[place] in ways:
                scores[chosen[place]] = likeness(said(), heard)
            chosen[place] = max(ways, key=scores.__getitem__)
    if SIGNS.search(result := said()):  # digits of another script
        return None
    return result.upper() if text.isupper() else result


def _readings(match: re.Match[str]) -> list[str]:
    """The ways to say it, the likeliest first."""
    number, ending, money = match["number"], (match["ending"] or "").lower(), match["money"]
    if number is None:
        return _SAID[match[0]]
    if len(number + (match["fraction"] or "")) > _MOST_DIGITS + number.count(","):
        return []
    if match["fraction"]:
        ways = _fractions(number, int(match["fraction"][1:]))
    elif ending in ("st", "nd", "rd", "th") and number.replace(",", "").isdecimal():
        ways = [_words(int(number.replace(",", "")), "ordinal")]
    elif ending:
        ways = [re.sub("y$", "ie", _numbers(number)[0]) + "s"]
    elif match["scale"]:
        ways = [f"{_numbers(number, is_amount=True)[0]} {match['scale'].lower()}"]
    else:
        ways = _numbers(number, is_amount=bool(money))
    if money == "#":
        ways = [f"number {way}" for way in ways]
    elif money:
        unit = _SAID[money][0][:-1] if ways == ["one"] else _SAID[money][0]
        ways = [f"{way} {unit}" for way in ways]
        if not match["scale"] and (price := re.fullmatch(r"([\d,]+)\.(\d\d)", number)):
            whole, cents = (_words(int(part.replace(",", ""))) for part in price.groups())
            ways = [f"{whole} {unit} {cents}", f"{whole} {cents}", f"{whole} {unit}"]
            ways += [f"{whole} {unit} and {cents} cents", f"{cents} cents"]
    if match["minus"]:
        ways = [f"{sign}{way}" for sign in ("minus ", "negative ", "") for way in ways]
    return list(dict.fromkeys(ways))


def _numbers(text: str, *, is_amount: bool = False) -> list[str]:
    if ":" in text:
        hour, minute = map(int, text.split(":"))
        minutes = [_pair(minute), f"to {_words(minute)}"] if minute else ["o'clock", ""]
        return [f"{_words(hour)} {way}".strip() for way in minutes]
    digits, _, decimals = text.replace(",", "").partition(".")
    value = int(digits)
    if decimals:
        wholes = [_words(value)] if value else ["zero", ""]
        return [f"{whole} point {_one_by_one(decimals)}".strip() for whole in wholes]
    plain, is_bare = _words(value), not is_amount and "," not in text
    ways = [plain.replace(" and ", " "), plain]
    if value >= 100:
        ways += [re.sub("^one ", "a ", way) for way in ways]
    if 100 < value < 10_000 and value % 1000:
        hundreds, rest = _words(value // 100), value % 100
        in_pairs = f"{hundreds} {_pair(rest) if rest else 'hundred'}"
        ways.insert(0 if is_bare and 1100 <= value < 2000 else len(ways), in_pairs)
    if is_bare and len(digits) > 2 - (digits[0] == "0") and value % 100:
        ways += [_one_by_one(digits), _one_by_one(digits).replace("zero", "oh")]
    return list(dict.fromkeys(ways))


def _fractions(number: str, below: int) -> list[str]:
    above = _numbers(number)[0]
    part = {2: "half", 4: "quarter"}.get(below, _words(below, "ordinal")) + "s" * (above != "one")
    ways = [f"{above} {part}", *(f"{above}{way} {_words(below)}" for way in ("", " over"))]
    return ways + [f"a {part}"] * (above == "one")


def _pair(value: int) -> str:
    return "oh " * (value < 10) + _words(value)


def _one_by_one(digits: str) -> str:
    return " ".join(_words(int(digit)) for digit in digits)


def _words(value: int, kind: str = "cardinal") -> str:
    spelled = _english().format_number(value, ruleset_names=[f"spellout-{kind}-verbose"])
    return " ".join(split_words(spelled.text))


@cache
def _english() -> RbnfEngine:
    return RbnfEngine.for_language("en")

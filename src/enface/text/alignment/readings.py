"""The ways to say what is written otherwise in English: numbers, signs and abbreviations.

A written form is taken apart into numbers, signs and letters, and its readings are all the ways to
combine theirs. Which was said is for the sound to decide, so a reading too many does no harm.
Numbers are spelled by the Unicode CLDR's rules.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from unicode_rbnf import RbnfEngine

from enface.text.words import CHARACTER, letters_in, split_words

SIGNS = re.compile(r"[\d%$£€¥&@+=°#<>]")
"""Matches the characters that are not said as they are written, in any language."""
_MAX_DIGITS = 15
_MAX_READINGS = 200

_SCALE = r"(?:thousand|[mb]illion|trillion|bn|mn|[kmb])"
_TOKEN = re.compile(
    rf"\S*[$£€¥]\d[\d,.]*\s+{_SCALE}\b\S*|[^\w\s]*\d{{1,3}}(?:\s\d{{3}})+(?!\d)\S*|\S+",
    re.IGNORECASE,
)
_NUMBER = r"\d{1,3}(?:[,\s]\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<!\w)\.\d+"
_PART = re.compile(
    rf"(?P<currency>[$£€¥])(?P<amount>{_NUMBER})(?:\s*(?P<scale>{_SCALE})\b)?"
    r"|(?P<hour>\d{1,2}):(?P<minute>\d\d)(?!\d)"
    r"|(?P<above>\d{1,3})/(?P<below>\d{1,3})(?![\d/])"
    rf"|(?P<number>{_NUMBER})(?P<ending>(?:st|nd|rd|th|['\u2019]?s)\b)?"
    r"|(?P<letters>km/h|[^\W\d_]+(?:['\u2019][^\W\d_]+)*)|(?P<sign>\S)",
    re.IGNORECASE,
)
_WHOLE_NUMBER = re.compile(rf"([\"'(«„“]*)([0-9]{{1,{_MAX_DIGITS}}})([,.;:!?\"')»”“]*)")
_ROMAN = {"I": 1, "V": 5, "X": 10}
_ROMAN_NUMERAL = re.compile(r"(?=[IVX]{2})X{0,2}(?:IX|IV|V?I{0,3})")
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro", "¥": "yen"}
_SCALES = {"k": "thousand", "m": "million", "mn": "million", "b": "billion", "bn": "billion"}
_SIGNS = {
    "%": ["percent"], "&": ["and"], "@": ["at"], "+": ["plus"], "=": ["equals"],
    "°": ["degrees"], "#": ["number", "hashtag"], "$": ["dollars"], "£": ["pounds"],
    "€": ["euros"], "¥": ["yen"], "<": ["less than", "is less than", "under"],
    ">": ["greater than", "is greater than", "more than", "over"],
}  # fmt: skip
_BETWEEN_NUMBERS = {
    "-": ["to", "", "minus", "through"], "\u2013": ["to", "", "through"],
    "/": ["", "slash", "over"], ":": ["to", ""], ".": ["point", "dot", ""],
}  # fmt: skip
_UNITS = {
    "mph": "mile per hour", "kph": "kilometer per hour", "km/h": "kilometer per hour",
    "km": "kilometer", "m": "meter", "cm": "centimeter", "mm": "millimeter", "mi": "mile",
    "ft": "foot", "kg": "kilogram", "g": "gram", "mg": "milligram", "lb": "pound", "lbs": "pound",
    "oz": "ounce", "ml": "milliliter", "min": "minute", "sec": "second", "ms": "millisecond",
    "hr": "hour", "hrs": "hour", "hz": "hertz", "khz": "kilohertz", "mb": "megabyte",
    "gb": "gigabyte", "tb": "terabyte", "kw": "kilowatt", "db": "decibel", "c": "celsius",
    "f": "fahrenheit", "x": "time", "k": "thousand", "bn": "billion",
}  # fmt: skip
_ABBREVIATIONS = {
    "mr": ["mister"], "mrs": ["missus"], "dr.": ["doctor", "drive"], "dr": ["doctor", "drive"],
    "st.": ["saint", "street"], "prof.": ["professor"], "jr": ["junior"], "sr.": ["senior"],
    "mt.": ["mount"], "ave.": ["avenue"], "vs": ["versus"], "etc": ["et cetera"],
    "e.g.": ["e g", "for example"], "i.e.": ["i e", "that is"], "gen.": ["general"],
    "gov.": ["governor"], "sen.": ["senator"], "lt.": ["lieutenant"], "sgt.": ["sergeant"],
}  # fmt: skip
_MAY_READ_OTHERWISE = re.compile(
    rf"{SIGNS.pattern}|\b(?:(?i:{'|'.join(map(re.escape, _ABBREVIATIONS))})|[IVX][IVX]+)(?!\w)"
)
_MONTH = re.compile(
    r"(jan|febr?)(uary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|oct(ober)?"
    r"|(sept?|nov|dec)(ember)?"
)
# Frequent in English, and no words of the other languages that share its letters.
_ENGLISH = {
    "the", "and", "that", "this", "with", "you", "your", "they", "their", "there", "have", "were",
    "are", "about", "what", "which", "would", "from", "it", "it's", "its", "not", "been", "when",
    "who", "how", "our", "people", "years", "than",
}  # fmt: skip


@dataclass(frozen=True)
class Token:
    """What is `written` between spaces, and its `readings`, the likeliest first.

    A plain word is its own one reading. What cannot be read has none.
    """

    written: str
    readings: tuple[str, ...]
    is_optional: bool = False
    """It may well not have been said, as a speaker's name in a subtitle."""

    @property
    def is_sayable(self) -> bool:
        """Whether it is more than a dash, or other punctuation that stands alone."""
        return self.readings != (self.written,) or bool(split_words(self.written))

    @property
    def likeliest(self) -> str:
        return self.readings[0] if self.readings else self.written

    @property
    def key(self) -> str:
        """What two spellings of one word have in common."""
        return letters_in(self.written) or self.written


def looks_english(text: str) -> bool:
    return not _ENGLISH.isdisjoint(split_words(text))


def tokens_of(text: str) -> list[Token]:
    """Split an English text into tokens, each with the ways in which it can be read."""
    written = ["", *_TOKEN.findall(text), ""]
    around = zip(written, written[1:], written[2:], strict=False)
    return [Token(own, _readings(own, before, after)) for before, own, after in around]


def plain_tokens(text: str) -> list[Token]:
    """Split a text in another language, whose numbers and signs we cannot read, into tokens."""
    written = re.findall(f"{CHARACTER}\\W*|(?:(?!{CHARACTER})\\S)+", text)
    return [Token(own.strip(), () if SIGNS.search(own) else (own.strip(),)) for own in written]


def sayable_tokens(text: str, language: str) -> list[Token]:
    """A text's tokens, without lone punctuation. Outside English, only whole numbers are read."""
    tokens = tokens_of(text) if language == "en" else plain_tokens(text)
    for place, token in enumerate(tokens):
        if not token.readings and (number := _WHOLE_NUMBER.fullmatch(token.written)):
            ways = (number[1] + way + number[3] for way in spellings(int(number[2]), language))
            tokens[place] = Token(token.written, tuple(ways))
    return [token for token in tokens if token.is_sayable]


def spellings(value: int, language: str) -> list[str]:
    """All the forms of a number in a language, the cardinal first. None if it is not known."""
    if language not in RbnfEngine.get_supported_languages():
        return []
    engine = _engine(language)
    forms = engine.format_number(value, ruleset_names=list(engine.rulesets)).text_by_ruleset
    public = (form for name, form in forms.items() if name.startswith("spellout"))
    words = (form.replace("\xad", "") for form in (engine.format_number(value).text, *public))
    return list(dict.fromkeys(word for word in words if word and not SIGNS.search(word)))


def may_read_otherwise(text: str) -> bool:
    """A quick test, which most texts fail: whether it has a number, a sign or an abbreviation."""
    return _MAY_READ_OTHERWISE.search(text) is not None


def only_reading(text: str) -> str | None:
    """An English text as it is said, or None if some part of it could be said in several ways."""
    tokens = tokens_of(text)
    if any(len(token.readings) != 1 for token in tokens):
        return None
    return in_case_of(text, " ".join(token.readings[0] for token in tokens))


def in_case_of(original: str, text: str) -> str:
    """In capitals, if the original is."""
    return text.upper() if original.isupper() else text


def _readings(written: str, before: str, after: str) -> tuple[str, ...]:
    body = written.rstrip(",.;:!?\"')\u201d\u2019")
    tail, name = written[len(body) :], body.lstrip("\"'(\u201c").lower()
    head = body[: len(body) - len(body.lstrip("\"'(\u201c"))]
    follows_number = before[-1:].isdigit()
    if short := _ABBREVIATIONS.get(name + tail[:1]) or _ABBREVIATIONS.get(name):
        ways, tail = short, tail.removeprefix(".")
    elif name == "no" and tail == "." and after[:1].isdigit():
        ways, tail = ["number", "no"], ""
    elif _ROMAN_NUMERAL.fullmatch(numeral := body.removeprefix(head)):
        value = _roman_value(numeral)
        ways = [_words(value), f"the {_words(value, 'ordinal')}", numeral]
    elif follows_number and name in _UNITS and len(name) > 1:
        ways = _unit(name)
    elif SIGNS.search(body):
        ways = _combined(list(_parts(body.removeprefix(head))))
        if name.isdecimal() and len(name) <= 2 and 1 <= int(name) <= 31 and _is_date(before, after):
            day = _words(int(name), "ordinal")
            ways = [day, f"the {day}", f"{day} of", f"the {day} of", *ways]
    else:
        return (written,)
    return tuple(dict.fromkeys(head + way + tail for way in ways))


def _roman_value(numeral: str) -> int:
    values = [_ROMAN[letter] for letter in numeral]
    return sum(-own if own < later else own for own, later in itertools.pairwise([*values, 0]))


def _is_date(before: str, after: str) -> bool:
    return any(_MONTH.fullmatch("".join(split_words(word))) for word in (before, after))


def _combined(parts: Sequence[Sequence[str]]) -> list[str]:
    if sum(len(ways) > 1 for ways in parts) > _MAX_DIGITS:
        return []
    ways = itertools.islice(itertools.product(*parts), _MAX_READINGS)
    return [" ".join(filter(None, way)) for way in ways]


def _parts(body: str) -> Iterator[list[str]]:
    """The readings of each part."""
    for part in _PART.finditer(body):
        before, after = body[: part.start()], body[part.end() :]
        if (len(part[0]) > _MAX_DIGITS + 8 and not part["letters"]) or any(
            digit.isdigit() and not digit.isascii() for digit in part[0]
        ):
            yield []
        elif part["currency"]:
            yield _money(_CURRENCIES[part["currency"]], part["amount"], part["scale"])
        elif part["hour"]:
            yield _time(int(part["hour"]), int(part["minute"]))
        elif part["above"]:
            yield _fraction(int(part["above"]), int(part["below"]))
        elif part["number"]:
            yield _number_with_ending(part["number"], (part["ending"] or "").lower())
        elif part["letters"]:
            is_unit = part[0].lower() in _UNITS and re.search(r"[\d°]$", before)
            yield _unit(part[0].lower()) if is_unit else [part[0]]
        elif (
            part[0] in _BETWEEN_NUMBERS
            and before[-1:].isdigit()
            and after.lstrip("$£€")[:1].isdigit()
        ):
            yield _BETWEEN_NUMBERS[part[0]]
        elif part[0] in "-−" and not before and after.lstrip("$£€.")[:1].isdigit():
            yield ["minus", "negative", ""]
        else:
            yield _SIGNS.get(part[0], [""])


def _unit(name: str) -> list[str]:
    first, _, rest = _UNITS[name].partition(" ")
    plural = "feet" if first == "foot" else first if first[-1] in "zs" else f"{first}s"
    ways = [f"{plural} {rest}".strip(), _UNITS[name], " ".join(name.replace("/", ""))]
    return [*ways, *(way.replace(" per ", " an ") for way in ways), *["million"] * (name == "m")]


def _money(unit: str, amount: str, scale: str | None) -> list[str]:
    """Before a noun the unit is singular, as in "a two billion dollar plan"."""
    units = [unit] if amount == "1" and not scale else [f"{unit}s".replace("yens", "yen"), unit, ""]
    if scale:
        name = _SCALES.get(scale.lower(), scale.lower())
        return _combined([_number(amount, is_amount=True), [name, scale.lower()], units])
    if price := re.fullmatch(r"([\d,]+)\.(\d\d)", amount):
        whole, cents = _number(price[1], is_amount=True), _words(int(price[2]))
        whole += ["a"] * (price[1] == "1")
        small = "pence" if unit == "pound" else "cents"
        rest = [""] if price[2] == "00" else [_pair(int(price[2])), f"and {cents} {small}"]
        units = [unit, ""] if price[1] == "1" else units
        return [*_combined([whole, units, rest]), f"{cents} {small}"]
    return _combined([_number(amount, is_amount=True), units])


def _time(hour: int, minute: int) -> list[str]:
    minutes = [_pair(minute), f"to {_words(minute)}"] if minute else ["o'clock", "", "hundred"]
    is_past = minute <= 30
    count, named = (minute, hour) if is_past else (60 - minute, hour + 1)
    parts = {15: ["quarter", "a quarter"], 30: ["half"]}.get(count, [_words(count)])
    by_hour = [parts, ["past" if is_past else "to"], [_words(named % 12 or 12)]]
    return _combined([[_words(hour)], minutes]) + _combined(by_hour) * (0 < minute < 60)


def _fraction(above: int, below: int) -> list[str]:
    part = {2: "half", 4: "quarter"}.get(below, _words(below, "ordinal")) + "s" * (above != 1)
    ways = _combined([[_words(above)], ["", "over", "out of"], [_words(below)]])
    return [f"{_words(above)} {part}", *[f"a {part}", f"and a {part}", part] * (above == 1), *ways]


def _number_with_ending(text: str, ending: str) -> list[str]:
    digits = re.sub(r"[,\s]", "", text)
    if ending in ("st", "nd", "rd", "th") and digits.isdecimal():
        return [_words(int(digits), "ordinal")]
    if not ending:
        return _number(text)
    ways = _number(text)
    if re.fullmatch(r"1[1-9]\d0", text):  # a decade before 2000 is said in one way
        ways = ways[:1]
    plurals = [re.sub("y$", "ie", way) + "s" for way in ways]
    return plurals if digits.endswith("0") else [*plurals, f"{ways[0]} seconds"]


def _number(text: str, *, is_amount: bool = False) -> list[str]:
    digits, _, decimals = re.sub(r"[,\s]", "", text).partition(".")
    if decimals:
        wholes = [_words(int(digits))] if int(digits or 0) else ["zero", "", "oh"]
        ends = [_one_by_one(decimals, zero) for zero in ("zero", "oh")]
        ways = _combined([wholes if digits else ["", "zero"], ["point"], ends])
        return list(dict.fromkeys(ways))
    value, is_bare = int(digits), not is_amount and text.isdecimal()
    ways = [_words(value).replace(" and ", " "), _words(value)]
    if value >= 100:
        ways += [re.sub("^one ", "a ", way) for way in ways]
    if 100 < value < 10_000 and value % 1000:
        in_pairs = f"{_words(value // 100)} {_pair(value % 100) if value % 100 else 'hundred'}"
        ways.insert(0 if is_bare and 1100 <= value < 2100 else len(ways), in_pairs)
    if is_bare and (len(digits) > 2 or digits[0] == "0") and value % 100:
        ways += [_one_by_one(digits, zero) for zero in ("zero", "oh")]
    if len(groups := text.split()) > 1 and all(group[0] != "0" for group in groups):
        ways += _combined([_number(group) for group in groups])  # they may be several numbers
    return list(dict.fromkeys(ways))


def _pair(value: int) -> str:
    return "oh " * (value < 10) + _words(value)


def _one_by_one(digits: str, zero: str) -> str:
    return " ".join(_words(int(digit)) if digit != "0" else zero for digit in digits)


def _words(value: int, kind: str = "cardinal") -> str:
    spelled = _engine("en").format_number(value, ruleset_names=[f"spellout-{kind}-verbose"])
    return " ".join(split_words(spelled.text))


@cache
def _engine(language: str) -> RbnfEngine:
    return RbnfEngine.for_language(language)

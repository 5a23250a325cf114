"""What a right double click makes the backpack say: a pairing code, or the way in."""

import unicodedata
from collections.abc import Iterator, Sequence

from umi_daemon.devices.voice.dictation import Line
from umi_daemon.model.text import ENGLISH, Language, Text

GROUP = 4
CHARACTER_PAUSE_S = 0.3
GROUP_PAUSE_S = 0.9
SENTENCE_PAUSE_S = 0.6

CODE_IS = Text("The pairing code is:")
ONCE_MORE = Text("Once more:")
OFFER_WAY_IN = Text("To hear how to reach this backpack, double-click now.")
OFFER_HOTSPOT = Text("To switch its hotspot on, double-click now.")
JOIN = Text("Join this Wi-Fi network:")
PASSWORD_IS = Text("Its password is:")
OPEN = Text("In a browser, open this address:")
OR_ADDRESS = Text("On another network, open:")
CAPITAL = Text.in_context("spoken", "capital")
NO_ADDRESS = Text("This backpack has no network yet. Plug in a network cable, and try again.")
NOBODY_WAITS = Text("To pair a browser, open the console in it, and double-click again.")
SIGNS = {".": Text.in_context("spoken", "dot"), ":": Text.in_context("spoken", "colon")}


def sentence(text: Text, language: Language) -> Line:
    return Line(text.within(language), language, SENTENCE_PAUSE_S)


def code_lines(code: str, language: Language) -> Iterator[Line]:
    yield sentence(CODE_IS, language)
    yield from _twice(code, language)


def hotspot_lines(name: str, password: str, language: Language) -> Iterator[Line]:
    yield sentence(JOIN, language)
    for word in name.split("-"):
        if word.isalpha():
            yield Line(word, ENGLISH, CHARACTER_PAUSE_S)
        else:  # such as the end of a serial, which tells it from the backpack beside it
            yield from _spelt(word.lower(), language)
    yield sentence(PASSWORD_IS, language)
    yield from _twice(password, language)


def address_lines(addresses: Sequence[str], language: Language) -> Iterator[Line]:
    if not addresses:
        yield sentence(NO_ADDRESS, language)
        return
    yield sentence(OPEN, language)
    yield from _spelt(addresses[0], language)
    yield from other_address_lines(addresses[1:], language)


def other_address_lines(addresses: Sequence[str], language: Language) -> Iterator[Line]:
    for address in addresses:
        yield sentence(OR_ADDRESS, language)
        yield from _spelt(address, language)


def _twice(secret: str, language: Language) -> Iterator[Line]:
    groups = [secret[start : start + GROUP] for start in range(0, len(secret), GROUP)]
    lines = [line for group in groups for line in _spelt(group, language)]
    yield from (*lines, sentence(ONCE_MORE, language), *lines)


def _spelt(characters: str, language: Language) -> Iterator[Line]:
    for count, each in enumerate(characters, 1):
        pause_s = GROUP_PAUSE_S if count == len(characters) else CHARACTER_PAUSE_S
        if each.isupper():
            yield Line(CAPITAL.within(language), language, 0)
        yield Line(*_name_of(each, language), pause_s)


def _name_of(character: str, language: Language) -> tuple[str, Language]:
    """A password that somebody chose can hold any sign, which the engine would pass over."""
    if character in SIGNS:
        return SIGNS[character].within(language), language
    if character.isdecimal():
        return character, language
    name = character.upper() if character.isalpha() else unicodedata.name(character, "").lower()
    return name, ENGLISH

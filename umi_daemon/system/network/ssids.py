"""A Wi-Fi network's name is any 32 bytes. People get it as text, and programs also as hex."""

import unicodedata

MAX_BYTES = 32


def as_text(ssid: bytes) -> str:
    """Bytes that are not UTF-8, and characters that would hide or reorder others, are escaped."""
    return "".join(
        ascii(each)[1:-1] if _misleads(each) else each
        for each in ssid.decode(errors="backslashreplace")
    )


def _misleads(character: str) -> bool:
    joins_emoji = character == "\N{ZERO WIDTH JOINER}"
    return unicodedata.category(character) in ("Cc", "Cf", "Zl", "Zp") and not joins_emoji

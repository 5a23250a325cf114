"""A pairing code that the backpack has spoken. It is kept only in memory.

A stranger's guesses are counted apart from the listener's, so they do not use up the listener's.
Whatever addresses they come from, one code in a million at most is guessed.
"""

import secrets
from collections import Counter

CODE_DIGITS = 8
LIFE_S = 180
GUESSES_AN_ADDRESS = 5
GUESSES_IN_ALL = 100


def random_code() -> str:
    return f"{secrets.randbelow(10**CODE_DIGITS):0{CODE_DIGITS}}"


def digits_of(typed: str) -> str:
    """A Chinese keyboard may type them full width."""
    return "".join(str(int(each)) for each in typed if each.isdecimal())


class SpokenCode:
    def __init__(self, now_s: float) -> None:
        self.digits = random_code()
        self._ends_s = now_s + LIFE_S
        self._guesses: Counter[str] = Counter()

    def accepts(self, typed: str, address: str, now_s: float) -> bool:
        if (
            now_s > self._ends_s
            or self._guesses[address] >= GUESSES_AN_ADDRESS
            or self._guesses.total() >= GUESSES_IN_ALL
        ):
            return False
        self._guesses[address] += 1
        return secrets.compare_digest(digits_of(typed), self.digits)

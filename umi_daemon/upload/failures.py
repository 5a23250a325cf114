"""What a destination's error means: give up, try again soon, or wait for as long as it says."""

import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

TOO_MANY_REQUESTS = 429
REQUEST_TIMEOUT = 408
MEANINGS = {401: "the token was not accepted", 403: "access was denied"}

SECONDS = re.compile(r"\d{1,10}(\.\d+)?")
# The `RateLimit` header, as in `"api";r=0;t=55`: nothing remains for 55 seconds.
USED_UP = re.compile(r"\br\s*=\s*0\s*;\s*t\s*=\s*(\d{1,10})")
# Hugging Face may give the wait for commits and new repositories in words alone.
IN_WORDS = re.compile(r"retry this action in (?:about )?(\d{1,6}) (second|minute|hour|day)")
UNITS_S = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}


class DestinationError(Exception):
    """An answer of the destination's, in words for the user."""


class RefusedError(DestinationError):
    """The destination cannot be used as it is set up. Trying again would not help."""


class PassingError(DestinationError):
    """The same request may well succeed in a moment."""


class RateLimitError(DestinationError):
    """The destination takes no more for now. `wait_s` is None if it does not say for how long."""

    def __init__(self, detail: str, wait_s: float | None) -> None:
        super().__init__(f"its rate limit is reached, so try again later ({detail})")
        self.wait_s = wait_s


def http_failure(status: int, detail: str, headers: Mapping[str, str]) -> DestinationError:
    if 400 <= status < 500 and status not in (REQUEST_TIMEOUT, TOO_MANY_REQUESTS):
        return RefusedError(f"{MEANINGS.get(status, 'the request was refused')} ({detail})")
    wait_s = requested_wait_s(headers, detail)
    if status == TOO_MANY_REQUESTS or wait_s is not None:
        return RateLimitError(detail, wait_s)
    return PassingError(detail)


def requested_wait_s(headers: Mapping[str, str], detail: str) -> float | None:
    """The longest wait that an answer asks for. Its words are rounded, so they come last."""
    named = {name.lower(): value.strip() for name, value in headers.items()}
    waits_s = [float(seconds) for seconds in USED_UP.findall(named.get("ratelimit", ""))]
    retry_after = named.get("retry-after", "")
    if SECONDS.fullmatch(retry_after):
        waits_s.append(float(retry_after))
    with suppress(KeyError, TypeError, ValueError):  # a date, which is by the server's clock
        wait = parsedate_to_datetime(retry_after) - parsedate_to_datetime(named["date"])
        waits_s.append(max(wait.total_seconds(), 0))
    if not waits_s and (words := IN_WORDS.search(detail)):
        waits_s.append(int(words[1]) * UNITS_S[words[2]])
    return max(waits_s, default=None)

"""A camera's web address, which may hold a password or a key.

A model keeps the whole address in memory, to connect with, and dumps only its public part. So no
answer, file or log line that is made from a model can carry the secret.
"""

import re
from dataclasses import dataclass
from typing import Self

from pydantic import PlainSerializer

from umi_daemon.model.text import Text

BRIDGE = "bridge"  # the source of a camera whose pictures a bridge brings
HIDDEN = "..."
SCHEME = re.compile(r"https?://", re.IGNORECASE)
_HOST = r"(?:\[[^\]/]*\]|[^:@/?#\[\]\s]+)(?::\d+)?"
# People paste passwords unescaped, so the login runs to the last `@`, unless that is in a query.
_AS_IN_THE_STANDARD = re.compile(
    rf"(?:(?P<login>[^/?#]*)@)?(?P<host>{_HOST})(?P<target>/[^?@]*\?[^=@]*=.*)"
)
_TO_THE_LAST_AT = re.compile(r"(?:(?P<login>.*)@)?(?P<host>[^/?#]*)(?P<target>.*)")
_HOLDS_A_HOST = re.compile(rf"(?:[^/?#]*@)?{_HOST}[/?#]")
# The query, and any part of the path that looks like a setting or a generated key.
_PRIVATE_TAIL = re.compile(
    r"""
    \#
    | \?(?!(?:action=stream(?:_\d+)?|extra_headers=1)$)  # mjpg-streamer's and ustreamer's own
    | (?<=/)(?=[^/?\#]*[=;&:])
    | (?<=/)(?=[^/?\#]*?(?<![a-zA-Z\d-])(?=[a-zA-Z-]*\d)[a-zA-Z\d-]{16})
    | (?<=/)(?=[\w-]*[A-Z])(?=[\w-]*[a-z])(?=[\w-]*\d)(?=[\w-]{20})  # base64url, with a `_`
    """,
    re.VERBOSE,
)


@dataclass(frozen=True, repr=False)
class Address:
    origin: str  # the scheme, host and port
    login: str  # `user:password`, or empty
    target: str  # the path and the query

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError, whose message holds nothing of `text`."""
        scheme = SCHEME.match(text)
        rest = text[scheme.end() :] if scheme else ""
        parts = _AS_IN_THE_STANDARD.fullmatch(rest) or _TO_THE_LAST_AT.fullmatch(rest)
        if not (scheme and parts and re.fullmatch(_HOST, parts["host"])):
            raise ValueError(Text("has no valid host and port; give it as http://host:port/path"))
        if _HOLDS_A_HOST.match(login := parts["login"] or ""):
            raise ValueError(
                Text(
                    "can be read in two ways; in a password write / as %2F, ? as %3F and # as %23, "
                    "and in a path write @ as %40"
                )
            )
        return cls(scheme[0].lower() + parts["host"], login, parts["target"])

    @property
    def public(self) -> str:
        private = _PRIVATE_TAIL.search(self.target)
        if private is None:
            return self.origin + self.target
        return self.origin + self.target[: private.start()] + ("" if private[0] else HIDDEN)


def public_part(source: str) -> str:
    """A device node or the bridge is public. Of an address that cannot be read, nothing is."""
    if source.startswith("/") or source == BRIDGE:
        return source
    try:
        return Address.parse(source).public
    except ValueError:
        return f"http://{HIDDEN}"


def holds_secret(source: str) -> bool:
    return public_part(source).lower() != source.lower()


DUMPED_WITHOUT_SECRETS = PlainSerializer(public_part, return_type=str)

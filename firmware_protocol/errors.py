"""The one way in which decoding fails."""


class MalformedError(ValueError):
    """A whole frame whose payload makes no sense. It costs that message, and nothing more."""

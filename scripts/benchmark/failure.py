"""The one error that a contender can cause."""


class Failure(Exception):
    """A contender refused, timed out, answered wrongly or lost a commit."""

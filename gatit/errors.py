"""The one error that users are meant to see."""


class GatitError(Exception):
    """A problem that the user can fix, told in one sentence that quotes no patient text."""

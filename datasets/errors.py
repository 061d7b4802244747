"""The one error for a request that cannot be met, whether a file or a setting is at fault."""


class BadInput(ValueError):
    """The request cannot be run. The message is one line that names the cause."""

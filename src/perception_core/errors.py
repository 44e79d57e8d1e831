"""Every expected failure. Each message is one line that names the cause and, where there is one, the remedy."""


class PerceptionError(Exception):
    """The root of the stack's exceptions."""


class InputError(PerceptionError):
    """A file, option or goal that the user gave cannot be used."""


class FrameError(InputError):
    """One image cannot be decoded; those after it may be fine."""

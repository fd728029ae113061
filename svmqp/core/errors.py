"""What svmqp raises and warns."""


class InputError(ValueError):
    """Bad input. The message names the value and the remedy."""


class Unsupported(InputError):
    """The backend cannot take this formulation, although another may."""


class Notice(UserWarning):
    """Something svmqp did to the input that its owner should know about."""


class NoMargin(Notice):
    """ν is so small that w = 0."""

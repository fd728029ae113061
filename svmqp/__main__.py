"""The start of the ``svmqp`` command, and of ``python -m svmqp``."""

import os
import signal


def main() -> int:
    """Load the command line, and run it. Loading takes long enough for a Ctrl-C to land in it."""
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:  # a background job ignores Ctrl-C, and should go on so
        signal.signal(signal.SIGINT, _exit_interrupted)
    from svmqp import cli

    signal.signal(signal.SIGINT, usual)
    return cli.main()


def _exit_interrupted(*_: object) -> None:
    """Exit at once. A library that is being imported may turn an exception into its own error."""
    try:
        os.write(2, b"svmqp: interrupted.\n")
    finally:
        os._exit(130)


if __name__ == "__main__":
    raise SystemExit(main())

"""The `asr` command."""

import os
import signal
import sys

from asr import _native


def main() -> None:
    # Python's own handlers would keep these from ending the program.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.exit(_native.run_program([os.fsencode(argument) for argument in sys.argv[1:]]))


if __name__ == "__main__":
    main()

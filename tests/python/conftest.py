import signal

import pytest
from support import Server

# A shell's background jobs, and their children, would ignore the Ctrl-C that some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def server():
    with Server() as running:
        yield running

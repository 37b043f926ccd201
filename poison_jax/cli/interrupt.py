"""Makes Ctrl-C end the process with one line, wherever it lands.

A library may turn a KeyboardInterrupt into another error, lose it in a finaliser, or have threads that go on.
"""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

MESSAGE = "poison-jax: stopped; the same command reuses any model that it has stored"
STATUS = 130
SECONDS_TO_TIDY = 2
SHOW_CURSOR = "\x1b[?25h"


@contextmanager
def leaving_on_interrupt() -> Iterator[None]:
    """For a process's whole work. The interrupt has a moment to unwind it, which deletes unfinished files."""
    interrupted, leaving = threading.Event(), threading.Lock()

    def leave() -> NoReturn:
        leaving.acquire()
        with suppress(OSError):
            os.write(2, f"{SHOW_CURSOR if os.isatty(2) else ''}{MESSAGE}\n".encode())
        os._exit(STATUS)

    def interrupt(*_: object) -> NoReturn:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        interrupted.set()
        sys.unraisablehook = lambda _: None
        threading.excepthook = lambda _: None
        logging.disable()
        threading.Timer(SECONDS_TO_TIDY, leave).start()
        raise KeyboardInterrupt

    try:
        # A shell starts a background job with Ctrl-C ignored.
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, interrupt)
        yield
    finally:
        if interrupted.is_set():
            leave()
        # The work is done, and an interrupt would only put a traceback in the libraries' exit hooks.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

"""Waiting on conditions. The bounds are generous, since they only end a test that has failed."""

import os
import time

PATIENCE = int(os.environ.get("QODERSBX_TEST_PATIENCE", 90))


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value

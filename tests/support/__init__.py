"""What the end-to-end tests share. The fixtures are in tests/conftest.py."""

import pytest

from .engines import BACKENDS, USERS

VERBS = ("run", "exec")


def on(*backends, but=(), users=tuple(USERS), verbs=("run",)):
    """Runs a test with a `box` for each combination. No backend named means all of them.

    Each verb after the first runs for one user. Without this mark, the box is on native,
    for the ordinary user.
    """
    chosen = [backend for backend in backends or BACKENDS if backend not in but]
    return pytest.mark.on(backends=chosen, users=users, verbs=verbs)

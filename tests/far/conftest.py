"""Sandboxes on the emulated machine. These tests take long, and run only on request:

    scripts/far-machine start
    scripts/far-machine run python3 -m pytest tests/far
    scripts/far-machine stop
"""

import os

import pytest
from support.far import PLACES, FarBox, close_pods_network

collect_ignore_glob = [] if os.environ.get("QODERSBX_TEST_FAR") else ["test_*"]


@pytest.fixture(scope="session")
def enforcement():
    close_pods_network(True)


@pytest.fixture(params=PLACES)
def far(request, binary, enforcement):
    box = FarBox(binary, request.param)
    yield box
    box.close()

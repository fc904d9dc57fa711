"""What every test server needs: its program, a free port, and a way to wait."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

TARGET = Path(__file__).parent / "target"  # where `make` puts the servers that it installs


def missing(what, how):
    """Skip a test by name, or fail it where servers are required."""
    (pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip)(f"needs {what}: {how}")


def program(name, how):
    return shutil.which(name) or missing(name, how)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return value

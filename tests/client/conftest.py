import os
from pathlib import Path

import pytest

from hone_daemon import DEFAULT_HONE, serving


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    return tmp_path_factory.mktemp("hone") / "hone.db"


@pytest.fixture(scope="session")
def server(database):
    with serving(Path(os.environ.get("HONE_PROGRAM", DEFAULT_HONE)), database, "cpu") as started:
        yield started[0]

import contextlib

import pytest

from tests.live.watching import Watch
from tools.lab.stage import Stage


@pytest.fixture
def stage():
    with Stage() as made:
        yield made


@pytest.fixture(scope="module")
def watch(stalldx, tmp_path_factory):
    with contextlib.closing(Watch(stalldx, tmp_path_factory.mktemp("watch"))) as running:
        yield running

import pytest

from tests.live.stacks.subjects import Subjects
from tests.live.watching import available
from tools.lab.rig.sandbox import Sandbox


@pytest.fixture
def subjects():
    with Sandbox(120) as sandbox:
        yield available(Subjects, sandbox)

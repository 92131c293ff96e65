import contextlib
import resource

import pytest

from tests.live.stacks.subjects import Subjects
from tests.live.watching import available
from tools.lab.rig.sandbox import Sandbox


@pytest.fixture
def subjects():
    # As the unit does. Linux 5.10 counts maps against it.
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (resource.RLIM_INFINITY,) * 2)
    with Sandbox(120) as sandbox:
        yield available(Subjects, sandbox)

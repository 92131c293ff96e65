import pytest

from tests.live.daemon.running import Agent
from tools.lab.rig.sandbox import Sandbox, Unavailable


@pytest.fixture(scope="session")
def models(stalldx, tmp_path_factory):
    """On any real host `calm` always says normal and `alarm` runqueue, whatever else is running.

    Both have a head for `unknown`, so that the TAN cannot raise it.
    """
    directory = tmp_path_factory.mktemp("models")
    for name, here, elsewhere in ("calm", "normal", "runqueue"), ("alarm", "runqueue", "normal"):
        table = directory / f"{name}.csv"
        table.write_text("cpu_count,label\n" + f"1e5,{here}\n1e6,{elsewhere}\n1e7,unknown\n" * 60)
        stalldx.run("model", "train", "data", table, "kind", "gbdt", "label", "label",
                    "out", directory / name)
    return {name: directory / name for name in ("calm", "alarm")}


@pytest.fixture
def sandbox():
    with Sandbox(lifetime=900) as made:
        yield made


@pytest.fixture
def agent(stalldx, sandbox, models):
    """Not started yet. If it still runs after the test, it must stop cleanly."""
    made = Agent(stalldx, sandbox.scratch, models)
    yield made
    if made.process and made.process.poll() is None:
        try:
            made.stop()
        finally:
            made.kill()


@pytest.hookimpl(hookwrapper=True)
def pytest_pyfunc_call():
    outcome = yield
    if outcome.excinfo and isinstance(outcome.excinfo[1], Unavailable):
        pytest.skip(str(outcome.excinfo[1]))

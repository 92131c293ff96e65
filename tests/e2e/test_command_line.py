import pytest


def test_version(stalldx):
    assert stalldx.run("version").stdout.startswith("stalldx v" + stalldx.json("-V")["version"])


def test_help_goes_to_standard_error_and_is_null_as_json(stalldx):
    assert "diagnose" in stalldx.run().stderr
    assert "duration D" in stalldx.run("diagnose", "help").stderr
    assert stalldx.json("help") is None


@pytest.mark.parametrize("words, message", [
    (["nonsense"], "unknown command 'nonsense'; choose from"),
    (["re"], "ambiguous command 're'; choose from record, replay, report"),
    (["watch", "intervall", "1s"], "unknown keyword 'intervall'"),
    (["watch", "interval"], "'interval' needs a value"),
    (["watch", "interval", "1ms"], "from 10ms to 1h"),
    (["watch", "count", "0"], "count: '0' is not a whole number"),
    (["record"], "missing 'file OUT[.db]'"),
    (['x"\n\x1b'], 'x"\n\x1b'),
])
def test_mistakes_are_named(stalldx, words, message):
    assert message in stalldx.error(*words)


@pytest.mark.parametrize("words", [["model", "/nonexistent"], ["bogus"], ["--duration", "5s"]])
def test_a_plugin_that_cannot_diagnose_exits_3(stalldx, words):
    assert stalldx.run("check", *words, status=3).stdout.startswith("STALLDX UNKNOWN")

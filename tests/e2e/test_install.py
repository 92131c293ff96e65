"""make install, make deb, the unit, the man pages and the completion."""
import re
import shlex

import pytest

from tests.conftest import ROOT
from tests.installation import BUILD, make, output, unit_settings, unpack_deb


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


@pytest.fixture(scope="module")
def objects(stalldx):
    return re.findall(r"^    (\w+) ", stalldx.run("help").stderr, re.MULTILINE)


def test_a_staged_install_names_only_the_prefix_and_uninstalls(tmp_path):
    stage = tmp_path / "with space"
    make("install", "PREFIX=/opt/s", f"DESTDIR={stage}")
    unit = (stage / "opt/s/lib/systemd/system/stalldx.service").read_text()
    assert "\nExecStart=/opt/s/bin/stalldx agent run\n" in unit
    assert "stalldx v" in output(stage / "opt/s/bin/stalldx", "version", cwd="/")
    make("uninstall", "PREFIX=/opt/s", f"DESTDIR={stage}")
    assert not [path for path in stage.rglob("*") if path.is_file()]


def assert_whole_manual(folder):
    runbooks = {page.name for page in (ROOT / "docs/faults").iterdir()}
    assert runbooks and {page.name for page in (folder / "faults").iterdir()} == runbooks
    links = [page.parent / target for page in folder.rglob("*.md")
             for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())]
    assert links and [link for link in links if not link.exists()] == []


def test_the_package_is_whole_and_names_its_libraries(tmp_path):
    root = unpack_deb(tmp_path)
    control = (root / "DEBIAN/control").read_text()
    assert re.search(r"^Depends: .*libbpf.*libcsv.*libevent-openssl", control, re.MULTILINE)
    assert (root / "DEBIAN/conffiles").read_text() == "/etc/stalldx/stalldx.conf\n"
    assert (root / "etc/stalldx/stalldx.conf").exists()
    assert "usr/share/man/man8/stalldx.8.gz: OK" in output("md5sum", "-c", "DEBIAN/md5sums",
                                                           cwd=root, env={"LC_ALL": "C"})
    assert_whole_manual(root / "usr/share/doc/stalldx")


def test_the_static_binary_needs_no_library():
    static = BUILD / "stalldx-static"
    assert not re.search("NEEDED|INTERP", output("readelf", "-dl", static))
    assert "2 rows" in output(static, "data", "show", "file", "-", input="x\n1\n2\n")


def test_every_setting_in_the_example_config_is_valid(stalldx, prefix, tmp_path):
    example = (prefix / "share/stalldx/stalldx.conf").read_text()
    enabled = re.sub(r"^;(?! |model)", "", example, flags=re.MULTILINE)
    (tmp_path / "all.conf").write_text(re.sub(r"/usr/local/bin/\S+", "/bin/cat", enabled))
    stalldx.run("agent", "check", "config", tmp_path / "all.conf")


def test_systemd_accepts_the_unit_and_rates_it_as_confined(prefix):
    unit = prefix / "lib/systemd/system/stalldx.service"
    assert "stalldx" not in output("systemd-analyze", "verify", "--man=no", unit)
    # Of this, 0.5 is for the rights to read stacks and the names of containers.
    output("systemd-analyze", "security", "--offline=yes", "--threshold=32", unit)


def test_the_unit_leaves_the_kernels_symbols_in_sight():
    """make test-package shows what comes of hiding them: on 5.10, two collectors do not load."""
    settings = unit_settings()
    for name in "AmbientCapabilities", "CapabilityBoundingSet":
        assert "CAP_SYSLOG" in settings[name].split()
    assert not {"ProtectKernelTunables", "ProtectKernelLogs", "ProcSubset"} & set(settings)


def test_stopping_the_unit_spares_a_hook_that_is_sending_a_page():
    assert unit_settings()["KillMode"] == "mixed"


def test_each_man_page_is_clean_and_has_all_of_the_help(stalldx, prefix, objects):
    def render(page):
        text = output("groff", "-man", "-ww", "-Tutf8", "-P-cbou", prefix / "share/man/man8" / page)
        assert "troff:" not in text
        return "".join(text.split())

    overview = render("stalldx.8")
    assert len(objects) > 5
    for name in objects:
        assert f"stalldx-{name}(8)" in overview
        page = render(f"stalldx-{name}.8")
        for line in re.findall(r"^    \S.*", stalldx.run(name, "-h").stderr, re.MULTILINE):
            assert "".join(line.split()) in page


@pytest.fixture
def complete(prefix):
    def offers(line):
        script = (f"source {prefix}/share/bash-completion/completions/stalldx\n"
                  "compopt() { COMPREPLY=(\"<$2>\"); }\n"
                  f"COMP_WORDS=(stalldx {shlex.join(line.split(' '))})\n"
                  "COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n"
                  "_stalldx; echo \"${COMPREPLY[@]}\"")
        return output("bash", "-c", script).split()
    return offers


def test_completion_offers_every_object(complete, objects):
    assert complete("") == objects


@pytest.mark.parametrize("line, offers", [
    ("--j", "--json"),
    ("data ", "show join annotate prepare help"),
    ("-j --socket x dat sh ", "file dates year zone encoding series step aggregate"),
    ("data show file ", "<default>"),
    ("data file x ", "dates year zone encoding series step aggregate"),
    ("data show zone +05 : 30 ", "file dates year encoding series step aggregate"),
    ("data prepare fill m", "mean median"),
    ("watch count 1 in", "interval"),
    ("data nonsense ", ""),
])
def test_completion(complete, line, offers):
    assert complete(line) == offers.split()

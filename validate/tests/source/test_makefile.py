"""What make finds, refuses and hashes before it compiles anything."""

import pytest
from harness import ROOT, execute, need, succeeded


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize("libraries", ["-lmetis", "-lmetis -lGKlib"])
def test_metis_is_found_at_either_width_with_or_without_gklib(tmp_path, width, libraries):
    """In place of METIS, an archive of the one function that make tries."""
    header = f"#define IDXTYPEWIDTH {width}\nint METIS_SetDefaultOptions(void *options);\n"
    (tmp_path / "metis.h").write_text(header)
    body = "return gk_utility();" if "GKlib" in libraries else "return 0;"
    sources = {
        "metis": f"int gk_utility(void); int METIS_SetDefaultOptions(void *options) {{ {body} }}",
        "GKlib": "int gk_utility(void) { return 0; }",
    }
    for name, source in sources.items():
        (tmp_path / f"{name}.c").write_text(source)
        succeeded("sh", "-c", f"cc -c {name}.c && ar rc lib{name}.a {name}.o", cwd=tmp_path)

    settings = [f"BUILD={tmp_path}", f"CPPFLAGS=-I{tmp_path}", f"LDFLAGS=-L{tmp_path}"]
    succeeded("make", "-C", ROOT, *settings, tmp_path / "settings")
    recorded = (tmp_path / "settings").read_text()
    assert "-DWITH_METIS" in recorded and f" {libraries} -lm " in recorded


def test_mpichs_wrapper_passes_the_probes_and_compiles(tmp_path):
    """The whole build with MPICH, harness.other_build, uses the wrapper only to link."""
    need("mpicc.mpich")
    settings = [f"BUILD={tmp_path}", "CC=mpicc.mpich", "CFLAGS=-O0", "WERROR=1"]
    succeeded("make", "-C", ROOT, *settings, tmp_path / "src/comm/comm.o")
    assert "-Wall" in (tmp_path / "settings").read_text()


def test_a_metis_that_is_asked_for_and_does_not_link_stops_the_build(tmp_path):
    (tmp_path / "metis.h").write_text("#error broken\n")
    done = execute(["make", "-C", ROOT, f"BUILD={tmp_path}", f"CPPFLAGS=-I{tmp_path}", "METIS=1"])
    assert done.returncode == 2 and "no program links with METIS" in done.stderr
    assert not list(tmp_path.rglob("*.o"))


def test_no_other_file_can_be_linked_in_a_frozen_ones_place(tmp_path):
    sources = [path.relative_to(ROOT) for path in ROOT.glob("src/**/*.c") if path.name != "main.c"]
    settings = [f"BUILD={tmp_path}", "SOURCES=" + " ".join(map(str, sources))]
    done = execute(["make", "-C", ROOT, *settings, tmp_path / "build_info.c"])
    assert done.returncode == 2 and "leaves out src/main.c, which" in done.stderr


def test_the_frozen_hash_takes_any_path_and_needs_no_makefile(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "inputs").mkdir()
    (tmp_path / "src/frozen.list").write_text("# other.txt\ninputs/*.opts\n!inputs/free.*\n")

    def hash_after_editing(name):
        with (tmp_path / name).open("a") as file:
            file.write("-n 8\n")
        return succeeded("make", "-sf", ROOT / "src/provenance.mk", "frozen-hash", cwd=tmp_path)

    first = hash_after_editing("inputs/small.opts")
    assert hash_after_editing("inputs/free.opts") == hash_after_editing("other.txt") == first
    assert hash_after_editing("inputs/small.opts") != first

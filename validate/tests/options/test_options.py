"""Options, options files, and the refusal of bad input."""

import re

import pytest
from harness import ROOT, build, execute, run, sanitized


def config(*arguments, **options):
    return run("-dry_run", *arguments, program=sanitized(), **options).result["config"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {"n": 100, "tier": "tuned", "ksp_rtol": 1e-5, "fixed_its": None, "matmult": False}),
        ("--n=12 --TIER Baseline", {"n": 12, "tier": "baseline"}),
        ("-n 5 -n 1e1 -ksp_rtol 1D-7", {"n": 10, "ksp_rtol": 1e-7}),
        ("-matmult -n 4", {"matmult": True}),
        ("-matmult YES -matmult oFF", {"matmult": False}),
        ("-n 8 -ny 3", {"n": None, "nx": 8, "ny": 3, "nz": 8}),
        ("-mat_type mpiaij", {"tier": "baseline", "backend": "cpu"}),
        ("-tier tuned -mat_type aij", {"tier": "tuned"}),
        ("-mat_type aijcusparse -backend cpu", {"backend": "cpu", "tier": "baseline"}),
        ("-use_gpu_aware_mpi", {"transport": "gpu_mpi"}),
        ("-transport gpu_mpi -use_gpu_aware_mpi 0", {"transport": "staged"}),
        ("-n 9 -n_per_rank 10 -ranks 27", {"n": 30}),
        ("-n_per_rank 10 -ranks 27 -n 9", {"n": 9, "n_per_rank": None}),
        ("-stencil Q2", {"n": 99}),
    ],
)
def test_spellings(options, expected):
    found = config(options)
    assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("-n 1", 2, "-n 1 is out of range"),
        ("-n -5", 2, "-n -5 is out of range"),
        ("-n 99999999999999999999", 2, "out of range"),
        ("-n 12x", 2, "whole number, not '12x'"),
        ("-n 1.000", 2, "whole number"),
        ("-n 0x10", 2, "whole number"),
        ("-n", 2, "-n needs a value"),
        ("-n -matmult", 2, "-n needs a value"),
        ("-ksp_rtol nan", 2, "needs a number"),
        ("-ksp_rtol 1", 2, "less than 1"),
        ("-ksp_rtl 1e-3", 2, "did you mean -ksp_rtol?"),
        ("-rtol 1e-3", 2, "did you mean -ksp_rtol?"),
        ("-ksp_type gmres", 2, "the choices are cg, pipecg"),
        ("-matmult maybe", 2, "true or false"),
        ("-n 8 9", 2, "unexpected '9'"),
        ("-stencil q2 -n 8", 2, "odd"),
        ("-tier baseline -format sell", 2, "-tier tuned"),
        ("-format cusparse_sell", 2, "not available with -backend cpu"),
        ("-backend cuda", 2, "make CUDA=1"),
        ("-ranks 4", 2, "-dry_run"),
        ("-log_view table.txt", 2, ":FILE"),
        ("-options_file absent.opts", 2, "No such file"),
        ("-options_file /dev/zero", 2, "limit"),
        ("-n 20000", 3, "not enough memory"),
        ("-log_view :/absent/table.txt", 3, "cannot write"),
        ("-json /absent/result.json", 3, "cannot write '/absent/result.json'"),
        ("-json /tmp", 3, "Is a directory"),
    ],
)
def test_refusals_come_before_any_work(options, status, message, tmp_path):
    earlier = tmp_path / "result.json"
    earlier.write_text("an earlier result")
    done = run("-json", earlier, options, status=status, result=False)
    assert message in done.err
    assert done.out == ""
    assert earlier.read_text() == "an earlier result"
    assert list(tmp_path.iterdir()) == [earlier]


@pytest.mark.parametrize(
    ("options", "status"), [("-n 0", 2), ("-n 20000", 3), ("-n 8 -ksp_max_it 1", 1)]
)
def test_every_rank_exits_alike_and_one_speaks(options, status):
    script = f'{build()} {options} >/dev/null; echo "status $?"'
    done = execute([ROOT / "run/launch", 3, "sh", "-c", script])
    assert done.stdout.split("\n") == [f"status {status}"] * 3 + [""]
    assert done.stderr.count("halocg: ") == 1


def test_a_ulimit_is_checked_beforehand():
    done = execute(["sh", "-c", f"ulimit -v 2000000; {build()} -n 300"])
    assert (done.returncode, done.stdout) == (3, "")
    assert "ulimit" in done.stderr


@pytest.mark.parametrize(
    "text",
    [
        b"-n 7\n-tier baseline\n",
        b"\xef\xbb\xbf-N 7\r\n\r\n\t-tier\tBASELINE",
        b"# a comment\r-n 7 # more\r-tier 'baseline'#more\r",
        b'--n=7 --tier="baseline"\n',
        b"-n\xc2\xa07\n-tier baseline\n",
    ],
)
def test_options_files_as_people_save_them(text, tmp_path):
    (tmp_path / "job.opts").write_bytes(text)
    found = config("-options_file", tmp_path / "job.opts")
    assert (found["n"], found["tier"]) == (7, "baseline")


def test_options_files_nest_and_are_read_where_they_stand(tmp_path):
    (tmp_path / "outer.opts").write_text("-n 5\n-its 5\n-options_file inner.opts\n-repeat 5\n")
    (tmp_path / "inner.opts").write_text("-its 6\n-repeat 6\n-ksp_max_it 6\n")
    found = config("-n 4 -options_file", tmp_path / "outer.opts", "-ksp_max_it 7")
    assert [found[name] for name in ("n", "its", "repeat", "ksp_max_it")] == [5, 6, 5, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"-n 5\n-options_file ./other.opts\n", "includes itself"),
        (b"\n\n-n five\n", "job.opts:3: -n needs a whole number"),
        (b"-json 'unclosed\n", "quote"),
        ("-n 5\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_options_files(text, message, tmp_path):
    (tmp_path / "job.opts").write_bytes(text)
    (tmp_path / "other.opts").write_text("-options_file job.opts\n")
    done = run("-options_file", tmp_path / "job.opts", status=2, program=sanitized())
    assert message in done.err


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("-vec_type kokkos", 2, "-backend kokkos"),
        ("-sf_type neighbor", 2, "-transport"),
        ("-debug", 2, "-ksp_view"),
        ("-ksp_convergence_test skip", 2, "-fixed_its"),
        ("-ksp_norm_type none", 2, "-fixed_its"),
        ("-n 16 -ksp_max_it 2", 1, "-fixed_its"),
        ("-frobnicate", 2, "-help"),
    ],
)
def test_petscs_habits_are_told_what_to_do_instead(options, status, words):
    said = run(options, status=status).err
    assert words in said and "did you mean" not in said


def test_a_vec_type_that_agrees_and_petscs_environment():
    done = run("-n 4 -vec_type mpi", env={"PETSC_OPTIONS": "-n 9"})
    assert (done.result["config"]["vec_type"], done.result["config"]["n"]) == ("standard", 4)
    assert "PETSC_OPTIONS is set" in done.out


def test_every_option_is_in_the_help_the_docs_and_the_result():
    names = re.findall(r"^  -(\w+)", run("-help", ranks=2).out, re.MULTILINE)
    assert len(names) == len(set(names)) > 40
    assert set(config()) == {"mode", *names}
    docs = (ROOT / "docs/options.md").read_text()
    assert [name for name in names if not re.search(rf"`-{name}\b", docs)] == []


def test_options_left():
    assert "Option left: name:-its\n" in run("-n 4 -its 3 -options_left").out
    given = "-n 5 -n_per_rank 4 -fixed_its 2 -ksp_rtol 0.1 -ksp_divtol 9 -graph_rows 1 -probe_its 2"
    left = re.findall("name:-(.*)", run(given, "-log_sync -ksp_view -label a -options_left").out)
    assert left == ["n", "ksp_rtol", "graph_rows", "probe_its", "log_sync"]
    assert "no unused options" in run("-n 4 -its 3 -matmult -options_left").out

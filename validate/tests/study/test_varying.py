"""The `vary` setting of a study's file, and the cases that `tune` makes for a machine."""

import pytest
from tool_harness import ROOT

from halokit import BadInput  # isort: skip
from halokit.results import options  # isort: skip
from halokit.study import best, definition, jobs, tune  # isort: skip
from halokit.study.survey import Machine  # isort: skip
from halokit.study.varying import settings_of  # isort: skip


@pytest.fixture
def cases_of(tmp_path):
    def load(text):
        (tmp_path / "s.ini").write_bytes(text.encode())
        return definition.load(str(tmp_path / "s.ini")).cases

    return load


@pytest.mark.parametrize(
    "text",
    [
        "[study]\nvary =\n  ranks 2x1 1x2\n  -overlap off scatter_first\n",
        "\ufeff[Study]\r\nVary: Ranks x Threads 2 X 1, 1\u00d72\r\n"
        "\t--Overlap OFF,\xa0scatter_first \r\n",
        "[study]\nvary = ranks*threads = 2*1 1*2 # both\n\n  ; why\n  overlap: off | scatter_first",
        "[study]\nvary = -ranks 2x1 1x2 02x01 -overlap=off 'scatter_first' Off\n",
    ],
)
def test_each_combination_is_a_case_however_it_is_typed(cases_of, text):
    assert [(case.name, case.ranks, case.threads, *case.options) for case in cases_of(text)] == [
        (f"threads={threads}-{overlap}@{ranks}", ranks, threads, *words.split())
        for ranks, threads in ((2, 1), (1, 2))
        for overlap in ("off", "scatter_first")
        for words in [f"-threads {threads} -overlap {overlap}"]
    ]


def test_cases_and_rank_counts_multiply_and_contradictions_are_left_out(cases_of):
    text = "[study]\nranks = 1 2\nvary = -format csr sell\n"
    text += "[case a]\noptions = -tier baseline\n[case b]\nvary = -device_map 0,1 1,0\n"
    names = [case.name for case in cases_of(text)]
    assert names[:3] == ["a-csr@1", "a-csr@2", "b-csr-device_map=0_1@1"] and len(names) == 2 + 8


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("vary = -overlap of", "-overlap takes one of"),
        ("vary = -overlpa off", "did you mean -overlap"),
        ("vary = -overlap", "has no values"),
        ("vary = off", "neither an option"),
        ("vary = -overlap off\n  -overlap mult_first", "appears twice"),
        ("vary = -overlap off\nvary = -partition box", "further lines indented"),
        ("vary =\n-overlap off", "further lines indented"),
        ("vary = ranks 2x", "neither RANKS nor"),
        ("vary = ranks 0x2", "must be from 1"),
        ("vary = ranks 1,024", "one number or two"),
        ("vary = ranks 2x1 -threads 1 2", "both with the ranks"),
        ("ranks = 4\nvary = ranks 2x1", "ranks are varied"),
        ("sweep_from = 8\nvary = -overlap off", "no `sweep_from`"),
        ("vary = -n 10 20", "differ in -n"),
        ("vary = -coefficient_seed 1 2", "same problem"),
        ("vary = -overlap off\n[case a]\n[case b]\noptions = -fixed_its 3", "same problem"),
        ("options = -n_per_rank 9\nvary = ranks 2x1 1x2", "another problem"),
        ("options = -options_file screen\nvary = -overlap off", "no one FOM"),
        ("vary = -permute rcm", "are for a file"),
        ("vary = -label a/b a:b", "one name"),
        (
            "vary ="
            + "".join(f" -{name} 2 3 4 5 6 7" for name in ("threads", "repeat", "its", "n")),
            "1296 cases, and the limit is 1000",
        ),
    ],
)
def test_a_bad_variation_is_refused(cases_of, text, cause):
    with pytest.raises(BadInput, match=cause):
        cases_of("[study]\n" + text)


def tried(machine, extra=""):
    """The values that each option takes among the cases of `tune`."""
    cases = tune.study_for(machine, extra.split()).cases
    every = [{**settings_of(case.options), "ranks": case.ranks} for case in cases]
    return {name: {settings[name] for settings in every} for name in every[0]}, cases


def varied(values):
    return {name for name, found in values.items() if len(found) > 1}


LAPTOP = Machine(1, 2, 0, 0, "cpu", [])
CLUSTER = Machine(8, 128, 0, 0, "cpu", [])
GPUS = Machine(1, 64, 8, 8, "hip", ["staged", "gpu_mpi"])
LAUNCH = {"ranks", "threads", "partition", "overlap"}


@pytest.mark.parametrize(
    ("machine", "extra", "side", "expected"),
    [
        (LAPTOP, "", 128, LAUNCH),
        (LAPTOP, "-overlap off -threads 1 -n 30", 30, {"partition"}),
        (LAPTOP, "-f a.mtx", None, {*LAUNCH, "permute", "format"}),
        (LAPTOP._replace(cores=1), "-options_file tiny", 64, set()),
        (CLUSTER, "", 1024, {*LAUNCH, "ksp_type"}),
        (CLUSTER, "-tier baseline", 1024, LAUNCH),
        (GPUS, "", 512, {"partition", "overlap", "transport", "ksp_type", "format"}),
        (GPUS._replace(devices=1, device_ranks=1, transports=[]), "", 256, {"format"}),
    ],
)
def test_tune_varies_what_the_rules_allow_and_the_machine_has(machine, extra, side, expected):
    values, _ = tried(machine, extra)
    assert varied(values) == expected
    assert (values["nx"], values["backend"]) == ({side}, {machine.backend})


def test_every_split_fills_every_node():
    values, cases = tried(CLUSTER)
    assert values["threads"] == {1, 4, 16, 32, 128}
    assert {case.ranks * case.threads for case in cases} == {8 * 128}


def test_launchers_make_room_for_the_threads(cases_of, monkeypatch):
    (case,) = cases_of("[study]\nvary = ranks 4x8\n")
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    assert " ".join(jobs.launcher_of(case, None)) == "srun -n 4 --threads-per-core=1 -c 8"
    assert jobs.launcher_of(case, "env {ranks} PE={threads}") == ["env", "4", "PE=8"]


@pytest.mark.parametrize(
    ("given", "lines"),
    [
        (f"-options_file {ROOT}/inputs/small.opts -repeat 1 -min_time 1", ["-options_file small"]),
        ("-options_file tiny -min_time 5 -roofline false", ["-options_file tiny", "-min_time 5"]),
        ("-f a.mtx -min_time 1", [f"-f {ROOT}/a.mtx", "-min_time 1", "-repeat 3"]),
    ],
)
def test_the_winner_runs_at_full_length_from_any_folder(given, lines, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert best.lines_for(best.full_length(given.split())) == lines


@pytest.mark.parametrize("label", ["Bid #2", 'say "a b"', "Bob's", "-n 4", "$(x)"])
def test_a_value_survives_the_options_file(label, tmp_path):
    (tmp_path / "best.opts").write_text("\n".join(best.lines_for([f"-label={label}"])))
    assert options.stated_in(tmp_path / "best.opts")["label"] == label


def test_a_value_that_it_cannot_hold_is_refused():
    with pytest.raises(BadInput, match="could not hold"):
        best.lines_for(["-label", "a\n-n 2"])

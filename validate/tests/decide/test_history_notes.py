"""history --accept, and the notes that it keeps."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from histories import BASELINE, FAILED, HOSTS, TODAY, history, nights, probes, screen
from tool_harness import HOSTILE, SAMPLES, save, tool

from halokit import BadInput  # isort: skip
from halokit.decide.acceptance import note_for  # isort: skip
from halokit.results import notes  # isort: skip

KEPT = SAMPLES.with_name("notes-1")
LOST = [1] * 6 + [0.8] * 2


def folder_of(path, runs):
    for run in runs:
        save(path / f"{run['date']}-{run['config']['tier']}.json", run)
    return path


def accepted(runs, name=None, **options):
    """The notes on accepting the named job or host, or else the first job."""
    found = history(runs, **options)
    return [note_for(found, name or found.jobs[0].name, "why", "ops")]


def test_one_jobs_loss_is_accepted_with_its_reason_and_anothers_stands(tmp_path):
    runs = nights(LOST) + nights(LOST, job=BASELINE)
    tuned, baseline = sorted((job.name for job in history(runs).jobs), reverse=True)
    folder_of(tmp_path, runs)
    reason = f"new BIOS {HOSTILE}\nHistory: é"

    printed = tool("history", tmp_path, "--accept", tuned, "--reason", reason, status=1)
    step = printed.partition(tuned + "\n")[2].partition("Step on")[2].partition("Verdict")[0]
    assert f"new BIOS {HOSTILE}\\nHistory: é\n" in step and "(2 jobs, 1 with a loss)" in printed

    verdict = tmp_path / "history.json"
    tool("history", tmp_path, "--accept", baseline.upper(), "--reason", "same", "--json", verdict)
    jobs = {job["name"]: job for job in json.loads(verdict.read_text())["jobs"]}
    assert jobs[tuned]["steps"][0]["notes"][0]["reason"] == reason

    # Neither the notes nor the verdict is taken for a result.
    assert "Unreadable" not in tool("history", tmp_path, "--json", verdict)
    assert "history.json" not in tool("check", "--input", "none", tmp_path)


@pytest.mark.parametrize(
    ("before", "after", "status", "since"),
    [
        (LOST, [], "ok", None),
        (LOST, [0.8] * 9, "ok", None),
        (LOST, [0.77] * 3, "ok", None),
        (LOST, [0.74] * 2, "loss", "2030-01-09"),
        (LOST, [0.8] * 3 + [0.74] * 2, "loss", "2030-01-12"),
        (LOST, [0.5], "slow", "2030-01-09"),
        (LOST, [1] * 5 + [0.8] * 2, "loss", "2030-01-14"),
        ([1] * 7 + [0.5], [], "ok", None),
        ([1] * 7 + [0.5], [0.5] * 3, "ok", None),
        ([1] * 7 + [0.5], [0.45] * 3, "loss", "2030-01-09"),
        ([1, 1, 1, 0.5], [0.5] * 4, "ok", None),
    ],
)
def test_todays_level_becomes_the_expected_one(before, after, status, since):
    (job,) = history(nights(before + after), notes=accepted(nights(before))).jobs
    assert (job.status, job.since) == (status, since)


def test_a_note_is_not_shown_at_a_loss_that_was_mended_before_it():
    runs = nights(LOST + LOST)
    (job,) = history(runs, notes=accepted(runs)).jobs
    assert [len(step.notes) for step in job.trend.steps] == [0, 0, 1]


def test_a_probe_is_accepted_alone_or_with_its_job():
    runs = [probes(day, speed, speed) for day, speed in enumerate(LOST)]
    latency, _ = history(runs).probes()
    alone = history(runs, notes=accepted(runs, latency.name))
    assert [probe.status for probe in alone.probes()] == ["ok", "loss"]
    assert history(runs, notes=accepted(runs)).outcome()[0] == 0


def test_a_silent_job_is_retired_until_it_runs_again():
    def runs(*more):
        return [
            *nights([1] * 6, first=TODAY - 25, job=BASELINE),
            *more,
            *nights([1] * 6, first=TODAY - 5),
        ]

    kept = accepted(runs(), max_age=2)
    assert history(runs(), max_age=2, notes=kept).outcome()[0] == 0
    again = runs(*nights([1], first=TODAY - 19, job=BASELINE))
    assert history(again, max_age=2, notes=kept).outcome() == (1, "STALE")


@pytest.mark.parametrize(("scheduled", "is_retired"), [("old", False), ("renamed", True)])
def test_a_job_that_left_the_schedule_can_be_retired_that_day(scheduled, is_retired):
    runs = nights([1] * 6, lambda day: {"config.label": "old"}, first=TODAY - 5)
    (note,) = accepted(runs, max_age=2, pauses=[(scheduled, 1)])
    assert note.retired == is_retired


def test_a_job_that_never_ran_well_can_only_be_retired():
    runs = nights([1] * 6) + nights([1], lambda day: FAILED, first=5, job=BASELINE)
    (note,) = accepted(runs, history(runs).jobs[1].name)
    assert note.retired and [history(runs, notes=kept).outcome()[0] for kept in ([], [note])] == [
        1,
        0,
    ]


def test_accepting_a_loss_does_not_excuse_a_later_silence():
    lost = nights(LOST, first=TODAY - 27, job=BASELINE)
    found = history(lost + nights([1] * 6, first=TODAY - 5), max_age=2, notes=accepted(lost))
    assert found.outcome() == (1, "STALE")


def fleet(speeds, kinds=lambda day: ["slow"]):
    return [
        screen(
            day,
            dict.fromkeys(HOSTS, 1 + day / 1e4) | {"n2": speed, "n3": min(2 * speed, 1)},
            [(kind, "n2") for kind in kinds(day) if speed < 1],
        )
        for day, speed in enumerate(speeds)
    ]


@pytest.mark.parametrize(
    ("before", "after", "sick"),
    [
        ([1] * 4 + [0.6] * 3, [0.6] * 5, []),
        ([1] * 6 + [0.6], [0.6] * 5, []),
        ([1] * 4 + [0.6] * 3, [0.52] * 3, ["n2"]),
        ([1] * 4 + [0.6] * 3, [1] * 11 + [0.6] * 3, ["n2"]),
        ([1] * 4 + [0.3] * 3, [], ["n3"]),
    ],
)
def test_a_host_is_accepted_alone_and_a_further_loss_still_alarms(before, after, sick):
    found = history(fleet(before + after), notes=accepted(fleet(before), "n2"))
    assert [host.name for host in found.sick_hosts()] == sick


def test_a_host_that_was_accepted_as_slow_is_still_named_for_its_link():
    runs = fleet([0.6] * 9, lambda day: ["slow", "link"] if day >= 6 else ["slow"])
    (host,) = history(runs, notes=accepted(runs[:6], "n2")).sick_hosts()
    assert host.verdict == "was a suspect in 3 of the latest 9 runs (link)"


def test_a_label_serves_as_a_name_if_one_job_has_it():
    def label(day):
        return {"config.label": "Alps"}

    runs = nights(LOST, label)
    assert accepted(runs, " alps ")[0].name == history(runs).jobs[0].name
    with pytest.raises(BadInput, match="may be any of alps-"):
        accepted(runs + nights(LOST, label, job=BASELINE), "Alps")


def test_no_note_is_written_unless_all_can_be(tmp_path):
    name = history(nights(LOST)).jobs[0].name
    folder_of(tmp_path, nights(LOST))
    assert "go together" in tool("history", tmp_path, "--accept", name, status=2)
    printed = tool(
        "history", tmp_path, "--accept", name, "--accept", "n9", "--reason", "x", status=2
    )
    assert f"no job or host 'n9'; those with an alarm are {name}" in printed
    assert not notes.files_in(tmp_path)


def test_notes_that_are_made_at_the_same_moment_are_all_kept(tmp_path):
    (note,) = accepted(nights(LOST))
    made = [note._replace(reason=str(number)) for number in range(16)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda note: notes.save(note, tmp_path), made))
    kept, unreadable = notes.load_all([tmp_path])
    assert sorted(kept) == sorted(made) and not unreadable


def test_notes_of_version_1_keep_their_meaning():
    kept, unreadable = notes.load_all([KEPT])
    runs = nights(LOST) + fleet([1] * 4 + [0.6] * 3)
    assert not unreadable and [note.kind for note in kept] == ["host", "job"]
    assert kept[1].line() == "Accepted on 2030-01-08 by ops: Power cap of 500 W, ticket №7"
    assert [history(runs, notes=given).outcome()[0] for given in (kept, kept[:1], kept[1:])] == [
        0,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (
            lambda text: text.replace('note": 1', 'note": 2'),
            "a note of version 2; these tools read 1",
        ),
        (lambda text: text[:-9], "the note is damaged"),
        (lambda text: text.replace('"through"', '"thru"'), "the note has no through"),
        (lambda text: text.replace('"retired": false', '"retired": "no"'), "not true or false"),
    ],
)
def test_a_later_or_damaged_note_is_refused_and_left_as_it_is(tmp_path, damage, words):
    text = damage((KEPT / "job.halocg-note").read_text())
    path = folder_of(tmp_path, nights([1])) / "job.halocg-note"
    path.write_text(text)

    assert words in tool("history", tmp_path, status=2)
    assert "nothing was accepted" in tool(
        "history", tmp_path, "--accept", "x", "--reason", "y", status=2
    )
    assert "would overwrite" in tool("history", tmp_path, "--json", path, status=2)
    assert notes.files_in(tmp_path) == [path] and path.read_text() == text


def test_a_note_that_an_editor_saved_with_a_bom_and_crlf_is_the_same():
    content = (KEPT / "job.halocg-note").read_bytes()
    assert notes.parse(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")) == notes.parse(content)

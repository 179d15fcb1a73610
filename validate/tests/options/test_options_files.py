"""Holds the tools' reading of options files to halocg's own parser."""

import json
import re
from pathlib import Path
from random import Random
from unittest.mock import ANY

import pytest
from harness import build, execute, run
from tool_harness import ROOT

from halokit import BadInput  # isort: skip
from halokit.results import options  # isort: skip
from halokit.results.option_table import OPTIONS  # isort: skip

# Left to the run to decide, or filled in from another setting.
DERIVED = ("overlap", "mat_type", "use_gpu_aware_mpi", "log_view_gpu_time")
NUMBERS = (
    "0 1 3 7 16 +9 -1 007 1.000 1. .5 0.5 1D-5 1d1 1E+1 1.5e1 1e 1e999 1e-999 1,5 0x10 nan 1_1"
)
FLAGS = ["true", "FALSE", "Yes", "no", "on", "off", "1", "0", "maybe", '""']
VIEWERS = [":f", "ascii", "ASCII:f", ":f:ascii_xml", "ascii_x", ":'a b'", "::ascii_info", ":"]
TEXTS = ["a", "bob's.json", '"a b"', "'#'", 'a"b"', "'a'\"b\"", "a#b", "a\\b", "x='y z'", '"open']
TEXTS += [
    "-5",
    "a\vb",
    "'a\xa0b'",
    "caf\xe9",
    "a\u2028b",
    "''",
    "here",
    "beside",
    "both",
    "x" * 4096,
]
JUNK = ["stray", "-", "--", "---n 3", "-fixed_it 3", "\u2013n 3", "-=3", "\0", "-n 3 " * 129]


@pytest.fixture(scope="module")
def listed():
    """Each option that -help lists, with the word after it."""
    found = re.findall(r"^  -(\w+) (\S*)", run("-help", result=False).out, re.MULTILINE)
    assert len(found) > 50
    return dict(found)


def assert_read_alike(paths):
    """Returns how many halocg accepted."""
    done = execute([build(target="unit/programs/print_options"), *paths])
    assert done.returncode == 0, done.stderr
    readings = json.loads(done.stdout)
    for path, theirs in zip(paths, readings, strict=True):
        try:
            ours = options.in_force(options.stated_in(path))
        except BadInput as error:
            assert isinstance(theirs, str), (path.read_bytes(), error)
            continue
        assert isinstance(theirs, dict), (path.read_bytes(), theirs)
        ours["options_file"] = str(path)
        for name in set(theirs) - set(DERIVED):
            same = {ours[name], theirs[name]} <= {"nccl", "rccl"} or ours[name] == theirs[name]
            assert same, (path.read_bytes(), name, ours[name], theirs[name])
    return sum(isinstance(reading, dict) for reading in readings)


def test_the_table_has_every_option_and_choice_of_the_program(listed):
    assert set(listed) <= set(OPTIONS)
    for name, argument in listed.items():
        if OPTIONS[name].choices:
            assert set(argument.split("|")) <= set(OPTIONS[name].choices), name


def test_the_shipped_inputs_are_read_alike():
    paths = sorted((ROOT / "inputs").glob("*.opts"))
    assert assert_read_alike(paths) == len(paths)


def test_a_named_input_is_found_anywhere_unless_a_file_has_its_name(tmp_path):
    def config(name):
        return run("-dry_run -options_file", name, cwd=tmp_path).result["config"]

    for path in (ROOT / "inputs").glob("study-*.opts"):
        assert config(path.stem) == {**config(path), "options_file": path.name, "json": ANY}
    (tmp_path / "small").mkdir()
    (tmp_path / "small.opts").write_text("-n 5")
    assert [config(name)["n"] for name in ("small", "small.opts", "tiny.opts")] == [128, 5, 64]
    assert "xlarge" in run("-options_file smal", status=2, cwd=tmp_path).err


def typed_value(name, argument, random):
    option = OPTIONS[name]
    if name == "options_file":
        return random.choice(
            [f"{random.randrange(12)}.opts"] * 8 + ["absent", ".", "tiny", "large.opts"]
        )
    if option.choices:
        word = random.choice(argument.split("|"))
        return random.choice([word] * 6 + [word.upper(), f"'{word}'", "mpi" + word, word[:-1]])
    if option.kind is bool:
        return random.choice([None] * 5 + FLAGS + VIEWERS * (name == "log_view"))
    if option.kind is str:
        return random.choice(TEXTS)
    low, high = option.limits
    edges = [f"{number:.12g}" for number in (low, high, low, high, low - 1, high + 1)]
    return random.choice(random.choice([edges, edges, NUMBERS.split()]))


def typed_file(listed, random):
    # -help and -version skip the checks of a run.
    every = sorted(set(listed) - {"help", "version"})
    entangled = [*options.SIDES, *options.OTHER_SIZES, "stencil", "options_file", "log_view"]
    entangled += ["mat_type", "backend", "tier", "format", "use_gpu_aware_mpi", "transport"]
    entangled += ["min_time", "repeat", "json"]
    text = random.choice(["", "", "\ufeff", "# Bob's input\n"])
    for _ in range(random.randint(1, 5)):
        name = random.choice(random.choice([every, entangled]))
        value = typed_value(name, listed[name], random)
        text += random.choice(["-", "-", "--"]) + random.choice([name, name, name.upper()])
        if value is not None:
            text += random.choice([" ", " ", "=", "\t", "\xa0", " \f "]) + value
        text += random.choice([" ", "\n", "\n", "\r\n", "\r", " # it's -n 5\n", "#\n\n  "])
        text += random.choice(JUNK) + "\n" if random.random() < 0.02 else ""
    return text.encode() + random.choice([b"", b"", b"# caf\xe9"])


def test_random_files_are_read_alike(listed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name in ("here", "both", "in/both", "in/beside"):
        Path(name).touch()
    random, paths = Random(1), [Path(f"in/{number}.opts") for number in range(1500)]
    for path in paths:
        path.write_bytes(typed_file(listed, random))
    paths[0].write_text("-options_file 0.opts")
    assert 400 < assert_read_alike(paths) < 1100


def test_the_limits_on_nesting_are_the_same(tmp_path):
    paths = [tmp_path / f"{number}.opts" for number in range(36)]
    for path, inner in zip(paths, [*paths[1:33], None], strict=False):
        path.write_text(f"-options_file {inner.name}" if inner else "-n 5")
    paths[33].write_text("-options_file 32.opts\n" * 999)
    paths[34].write_text("-options_file 32.opts\n" * 1000)
    paths[35].write_text("#" * (options.MAX_FILE_BYTES + 1))
    assert assert_read_alike([*paths[:2], *paths[33:]]) == 2


def test_an_empty_file_draws_a_warning(tmp_path):
    (tmp_path / "failed.opts").touch()
    done = run("-options_file", tmp_path / "failed.opts", "-dry_run")
    assert "failed.opts' is empty" in " ".join(done.result["warnings"])

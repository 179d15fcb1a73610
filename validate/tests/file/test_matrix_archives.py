"""-f with gzip and tar, as SuiteSparse and the Matrix Market ship their files."""

import gzip
import io
import tarfile

import numpy as np
import pytest
from harness import other_build, run, sanitized
from matrices import banded, market_text, petsc_bytes, positive_definite, save

RNG = np.random.default_rng(0)
MATRIX = positive_definite(banded(RNG, 3000, [1, 40]), RNG)
TEXT = market_text(MATRIX, "symmetric").encode()
VECTOR = b"%%MatrixMarket matrix array real general\n1 1\n1\n"


def tar(members, style=tarfile.GNU_FORMAT):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=style) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(content), 0.5
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def history(folder, content, **launch):
    done = run("-f", save(folder, content), "-repeat 1 -roofline false", **launch)
    return done.result["solve"]["residual_history"]


def patched(archive, at, field):
    """Changes the header that holds this byte, and mends its checksum."""
    data, start = bytearray(archive), at // 512 * 512
    data[at : at + len(field)] = field
    data[start + 148 : start + 156] = b" " * 8
    data[start + 148 : start + 155] = b"%06o\0" % sum(data[start : start + 512])
    return bytes(data)


def with_pax_size(content):
    """As a member of 8 GiB or more is written: its own header says 0."""
    member = tarfile.TarInfo("a.mtx")
    member.pax_headers = {"size": str(len(content))}
    return member.tobuf(tarfile.PAX_FORMAT) + content + bytes(1024 + -len(content) % 512)


DEEP = {f"{'f' * 120}/a_b.mtx": TEXT[:99], f"{'f' * 120}/a.mtx": TEXT, f"{'f' * 120}/._a.mtx": b"x"}
LONG = {f"{'é' * 110}_b.mtx": TEXT[:99], f"{'é' * 110}.mtx": TEXT}
PETSC_VECTOR = np.array([1211214, 1, 0, 0], ">i4").tobytes()
BESIDE_PETSC = {"A.info": b"-matload_block_size 1\n", "b": PETSC_VECTOR, "README": b"x"}
PACKED = gzip.compress(TEXT)
READ = {
    "gzip": PACKED,
    "gzip in two members": gzip.compress(TEXT[:999]) + gzip.compress(TEXT[999:]),
    "gzip of PETSc": gzip.compress(petsc_bytes(MATRIX)),
    "SuiteSparse": gzip.compress(tar({"a/a_b.mtx": VECTOR, "a/a.mtx": TEXT, "a/a_x.txt": b"x"})),
    "macOS": tar({"a/._a.mtx": b"\0\5", "a/a.mtx": TEXT, "a/README": b"x"}, tarfile.PAX_FORMAT),
    "long names": tar({f"{'f' * 95}/a_b.mtx": VECTOR, f"{'f' * 95}/a.mtx": TEXT}),
    "GNU path": tar(DEEP),
    "ustar path": tar(DEEP, tarfile.USTAR_FORMAT),
    "pax path": gzip.compress(tar(DEEP, tarfile.PAX_FORMAT)),
    "GNU name": gzip.compress(tar(LONG)),
    "pax name": tar(LONG, tarfile.PAX_FORMAT),
    "pax size": with_pax_size(TEXT),
    "Version 7": patched(tar({"a.mtx": TEXT}), 257, bytes(8)),
    "PETSc's info": tar({"A.dat.info": b"", "A.dat": petsc_bytes(MATRIX)}),
    "PETSc's folder": gzip.compress(tar({**BESIDE_PETSC, "A": petsc_bytes(MATRIX, ">i8")})),
    "a right-hand side": tar({"b.mtx": VECTOR, "A.mtx": TEXT}),
}
REFUSED = {
    "holes": (patched(tar({"a.mtx": TEXT}), 156, b"S"), "a file with holes"),
    "two of PETSc's": (tar({name: petsc_bytes(MATRIX) for name in "AB"}), "several files"),
    "only notes": (tar({"README": b"x", "A.info": b"x"}), "no matrix"),
    "truncated": (PACKED[:-20], "gzip data is truncated"),
    "damaged": (PACKED[:-8] + bytes(8), "gzip data is damaged"),
    "twice": (gzip.compress(PACKED), "compressed twice"),
    "two matrices": (tar({"a.mtx": TEXT, "other.mtx": TEXT}), "several files"),
    "Rutherford-Boeing": (tar({"a_b.mtx": VECTOR, "a.rb": b"a\n1 1\nrsa 1 1 1\n"}), "Boeing"),
    "truncated tar": (tar({"a.mtx": TEXT})[:9000], "tar archive is truncated"),
    "bad line": (
        gzip.compress(tar({"a.mtx": TEXT + b"x\n"})),
        f"line {len(TEXT.splitlines()) + 1}",
    ),
}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return history(tmp_path_factory.mktemp("plain"), TEXT, ranks=3)


@pytest.mark.parametrize("kind", READ)
def test_an_archive_gives_the_same_solve(kind, plain, tmp_path):
    assert history(tmp_path, READ[kind], ranks=3) == plain


@pytest.mark.parametrize("kind", REFUSED)
def test_a_bad_archive(kind, tmp_path):
    content, words = REFUSED[kind]
    assert words in run("-f", save(tmp_path, content), status=2, program=sanitized()).err


def tar_header(name, size):
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf(tarfile.GNU_FORMAT)


COMPLEX = b"%%MatrixMarket matrix coordinate complex general\n9 9 9\n"
TINY = market_text(np.eye(2)).encode()
BEFORE_A_FLOOD = {
    "complex": (COMPLEX, "line 1: the matrix is complex"),
    "complex in a tar": (tar_header("a_1/a_1.mtx", 1 << 33) + COMPLEX, "the matrix is complex"),
    "PETSc vector": (PETSC_VECTOR, "a vector"),
    "text": (TINY, "far more than"),
    "PETSc": (petsc_bytes(np.eye(2)), "far more than"),
    "member": (tar_header("a.mtx", 1 << 33) + TINY, "far more than"),
    "other member": (tar({"a.mtx": TINY})[:1024] + tar_header("x", 1 << 33), "far more than"),
    "whole tar": (tar({"A": petsc_bytes(np.eye(2))}), "far more than"),
}


@pytest.mark.parametrize("kind", BEFORE_A_FLOOD)
def test_unpacking_stops_at_what_the_header_promises(kind, tmp_path):
    """Only a reader that went through all the zeros would find the last checksum wrong."""
    start, words = BEFORE_A_FLOOD[kind]
    content = gzip.compress(start) + gzip.compress(bytes(1 << 20)) * 300
    assert words in run("-f", save(tmp_path, content[:-8] + bytes(8)), status=2).err


def test_a_build_without_zlib_names_the_command(tmp_path):
    assert "gunzip" in run("-f", save(tmp_path, PACKED), status=2, program=other_build()).err
    assert history(tmp_path, TEXT, program=other_build())

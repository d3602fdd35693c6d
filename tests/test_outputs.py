import hashlib
import os
import stat
import subprocess
import sys

import pytest

from fewvox import outputs
from fewvox.errors import InputError, OutputError
from fewvox.outputs import OverwriteError

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and /dev")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.tsv"


def test_only_empty_and_unedited_files_are_replaced(path):
    path.touch()
    for text in "one", "two":
        outputs.check([path])
        outputs.write(path, text)
    path.write_text("mine")
    with pytest.raises(OverwriteError, match=r"out\.tsv.*`overwrite=True`"):
        outputs.check([path])
    with pytest.raises(OverwriteError):
        outputs.write(path, "three")
    assert path.read_text() == "mine"
    assert {file.name for file in path.parent.iterdir()} == {"out.tsv", ".fewvox"}
    outputs.write(path, "three", overwrite=True)
    assert path.read_text() == "three"


def test_an_input_is_never_replaced(path):
    outputs.write(path, "one")
    with pytest.raises(InputError, match="one of the inputs"):
        outputs.check([path], [path], overwrite=True)


def test_the_payload_outlives_an_edit_but_not_the_file(path):
    outputs.write(path, "one", payload={"words": ["ŋa"]})
    path.write_text("edited")
    assert outputs.payload(path) == {"words": ["ŋa"]}
    path.unlink()
    assert outputs.payload(path) is None


def test_a_merge_replaces_only_what_it_read_and_stays_the_users(path):
    path.write_text("later edit")
    with pytest.raises(OverwriteError):
        outputs.write(path, "edit and more", merged=b"edit")
    outputs.write(path, "later edit and more", merged=b"later edit", precious=True, payload=1)
    assert (outputs.origin_of(path), outputs.payload(path)) == ("user", 1)


def test_a_file_that_cannot_be_judged_is_copied_and_the_copy_named(path, caplog):
    path.write_text("old")
    path.with_name("out.tsv.bak").write_text("older")
    outputs.write(path, "new", origin=lambda _: "unsure")
    assert [path.with_name(name).read_text() for name in ("out.tsv.bak", "out.tsv.2.bak")] == ["older", "old"]
    assert "out.tsv.2.bak" in caplog.text
    path.write_text("edited")
    assert outputs.origin_of(path, lambda _: "unedited") == "user"  # The record knows better.


def test_work_is_kept_when_a_file_appears_meanwhile(path):
    outputs.check([path])
    path.write_text("mine")
    with pytest.raises(OutputError, match=r"out\.new\.tsv"):
        outputs.deliver(path, lambda to: outputs.write(to, "result"))
    assert (path.read_text(), path.with_name("out.new.tsv").read_text()) == ("mine", "result")


def test_a_seal_is_the_sha256_of_the_blank_file(path):
    blank = f"head {outputs.BLANK_SEAL} {'body' * 1000}".encode()
    outputs.write(path, blank, sealed=True)
    assert path.read_bytes() == blank.replace(b"0" * 64, hashlib.sha256(blank).hexdigest().encode())
    assert outputs.seal_holds(path)
    assert list(path.parent.iterdir()) == [path]
    path.write_bytes(path.read_bytes() + b" ")
    assert outputs.seal_holds(path) is False


@posix
def test_permissions_are_kept_and_read_only_files_refused(path):
    outputs.write(path, "one")
    path.chmod(0o600)
    os.utime(path, (0, 0))
    outputs.write(path, "two")
    assert path.stat().st_mtime > 0
    assert {stat.S_IMODE(file.stat().st_mode) for file in (path, *path.with_name(".fewvox").iterdir())} == {0o600}
    path.chmod(0o444)
    with pytest.raises(OverwriteError, match="read-only"):
        outputs.check([path], overwrite=True)
    with pytest.raises(OverwriteError, match="read-only"):
        outputs.write(path, "three", overwrite=True)


@posix
def test_a_link_is_written_through_and_its_target_protected(path, tmp_path):
    path.symlink_to(target := tmp_path / "elsewhere/real.tsv")
    outputs.write(path, "one")
    assert path.is_symlink()
    assert target.read_text() == "one"
    target.write_text("mine")
    with pytest.raises(OverwriteError):
        outputs.check([path])


@posix
def test_standard_output_is_appended_to(path):
    path.write_text("log\n")
    code = "from fewvox import outputs; outputs.check(['/dev/stdout']); outputs.write('/dev/stdout', 'row')"
    with path.open("a") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert path.read_text() == "log\nrow"
    assert list(path.parent.iterdir()) == [path]

import errno

import pytest

from fewvox import files, outputs
from fewvox.errors import InputError, LimitError, OutputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_byte_order_mark_decides(tmp_path, encoding):
    (tmp_path / "a").write_text("jɛ̃ हिंदी", encoding=encoding)
    assert files.read_text(tmp_path / "a") == "jɛ̃ हिंदी"


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16le"])
def test_other_encodings_must_be_named(tmp_path, encoding):
    text = "été" if encoding == "windows-1252" else "plain"
    (tmp_path / "a.txt").write_text(text, encoding=encoding)
    with pytest.raises(InputError, match=r"a\.txt.*`encoding=`"):
        files.read_text(tmp_path / "a.txt")
    assert files.read_text(tmp_path / "a.txt", encoding) == text
    with pytest.raises(InputError, match="Unknown encoding"):
        files.read_text(tmp_path / "a.txt", "klingon")


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "a").open("wb") as file:
        file.truncate(files.MAX_TEXT_BYTES + 1)
    with pytest.raises(LimitError):
        files.read_text(tmp_path / "a")


def test_walk_skips_system_files_and_follows_links_once(tmp_path):
    for name in "c/z/a", "c/.DS_Store", "c/z/._a", "c/__MACOSX/a", "c/.git/a", "elsewhere/b":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    for link, target in ("linked", "elsewhere"), ("loop", "c"), ("alias", "c/z"):
        (tmp_path / "c" / link).symlink_to(tmp_path / target)
    assert files.walk(tmp_path / "c") == [tmp_path / "c/linked/b", tmp_path / "c/z/a"]


def test_an_input_is_recognised_under_another_name(tmp_path):
    (tmp_path / "in").touch()
    (tmp_path / "link").symlink_to(tmp_path / "in")
    outputs.check([tmp_path / "new"], [tmp_path / "in"])
    with pytest.raises(InputError, match="one of the inputs"):
        outputs.check([tmp_path / "link"], [tmp_path / "in"])


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_an_interrupted_write_leaves_the_earlier_file_alone(tmp_path, failure):
    def write_half():
        with files.replacing(tmp_path / "out") as draft:
            draft.write_text("half")
            raise failure

    files.write_text(tmp_path / "out", "whole")
    with pytest.raises(failure):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_an_output_that_cannot_be_made_is_refused_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    for output in tmp_path, tmp_path / "file" / "below" / "model":
        with pytest.raises(InputError, match=r"is a folder|Cannot write in"):
            outputs.check([output], [])


def test_a_full_disk_is_reported_with_the_file(tmp_path):
    with (
        pytest.raises(OutputError, match=r"write .*out: No room\. Make room"),
        files.replacing(tmp_path / "out"),
    ):
        raise OSError(errno.ENOSPC, "No room")

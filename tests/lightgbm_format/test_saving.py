"""`save_model` treats a path as `open` does, and a failure leaves the old file."""

import os
import resource
import stat
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.data import numerical

from sklearn_silvic import SilvicRegressor

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture(scope="module")
def model():
    return SilvicRegressor(n_estimators=1, num_leaves=2).fit(*numerical(100))


@pytest.fixture
def path():
    """An existing file, in a folder that any user can reach and write in."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        path = Path(folder, "model.txt")
        path.write_text("old")
        path.chmod(0o666)
        yield path


@contextmanager
def as_ordinary_user():
    """Root may write anything."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def test_a_pipe_and_a_terminal_are_written_through(model, path):
    os.mkfifo(pipe := path.with_name("pipe"))
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        model.save_model(pipe)
        assert reader.read() == model.model_to_string()
    assert stat.S_ISFIFO(pipe.stat().st_mode)
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as reader, open(terminal, "wb"):
        model.save_model(os.ttyname(terminal))
        assert reader.read(4) == b"tree"


def test_a_descriptor_still_refers_to_what_was_written(model, path):
    with path.open("r+") as file:
        model.save_model(f"/dev/fd/{file.fileno()}")
        file.seek(0)
        assert file.read() == model.model_to_string()


@pytest.mark.parametrize(
    "name", ["model.txt", ".", "new/", "model.txt/", "model.txt/a", "a/../b", "loop", "x" * 300]
)
def test_what_open_refuses_is_refused_alike(model, path, name):
    path.chmod(0o444)
    path.with_name("loop").symlink_to("loop")
    errors = []
    for write in (lambda to: open(to, "w").close(), model.save_model):
        with as_ordinary_user(), pytest.raises(OSError, match="Errno") as caught:
            write(f"{path.parent}/{name}")
        errors.append(str(caught.value))
    assert errors[0] == errors[1]
    assert (sorted(os.listdir(path.parent)), path.read_text()) == (["loop", "model.txt"], "old")


@needs_root
@pytest.mark.parametrize("owner", [0, 1234])
def test_the_owner_stays_whoever_saves(model, path, owner):
    os.chown(path, owner, 4321)
    os.seteuid(0 if owner else NOBODY)
    try:
        model.save_model(path)
    finally:
        os.seteuid(0)
    found = path.stat()
    assert (found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)) == (owner, 4321, 0o666)
    assert (os.listdir(path.parent), path.read_text()) == (["model.txt"], model.model_to_string())


def test_a_writable_file_in_a_read_only_folder(model, path):
    path.parent.chmod(0o555)
    with as_ordinary_user():
        model.save_model(path)
    assert path.read_text() == model.model_to_string()


def test_all_names_of_a_file_get_the_model(model, path):
    path.write_text("long and old" * 1000)
    path.with_name("twin").hardlink_to(path)
    path.with_name("ahead").symlink_to("new")
    for name, other in (("twin", "model.txt"), ("ahead", "new")):
        model.save_model(path.with_name(name))
        assert path.with_name(other).read_text() == model.model_to_string()


def test_a_reader_of_the_old_file_is_not_disturbed(model, path):
    with path.open() as reader:
        model.save_model(path)
        assert reader.read() == "old"


@pytest.mark.parametrize("name", ["model.txt", "twin", "new"])
def test_a_write_that_stops_halfway_changes_nothing(model, path, name):
    if name == "twin":
        path.with_name(name).hardlink_to(path)
    before, limits = sorted(os.listdir(path.parent)), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match=f"too large.*{name}"):  # noqa: PT012
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
            model.save_model(path.with_name(name))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (sorted(os.listdir(path.parent)), path.read_text()) == (before, "old")

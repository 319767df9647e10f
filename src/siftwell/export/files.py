"""Files that appear whole or not at all."""

import errno
import itertools
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from siftwell.base.paths import StrPath
from siftwell.base.terminal import printable
from siftwell.errors import OutputError


@contextmanager
def blaming(path: StrPath) -> Iterator[None]:
    """Turn the system's refusals into an OutputError that names the file."""
    try:
        yield
    except OSError as error:
        advice = "; free some space and run the command again" if error.errno == errno.ENOSPC else ""
        raise OutputError(
            f"cannot write {printable(str(path))}: {error.strerror or error}{advice}"
        ) from error


def check_name(path: StrPath) -> None:
    """Refuse a name that is too long, or a circle of links. From Python 3.14, `Path.is_dir` hides both."""
    with blaming(path), suppress(FileNotFoundError, NotADirectoryError):
        Path(path).stat()


def check_writable(path: StrPath) -> None:
    """Raise OutputError unless a file can be put at `path`. Nothing is left behind."""
    check_name(path)
    with blaming(path):
        real = Path(os.path.realpath(path))
        if real.is_dir() or str(path).endswith(("/", os.sep)):
            raise OSError("it is a folder; name a file in it")
        if Path(path).exists() and not os.access(path, os.W_OK):
            raise OSError("it is read-only; change that or choose another name")
        if _is_stream(Path(path)):
            return
        if not real.parent.is_dir():
            raise OSError(f"there is no folder {printable(str(real.parent))}; make it first")
        tempfile.TemporaryFile(dir=real.parent).close()


@contextmanager
def whole_file(path: StrPath, *, private: bool = False) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` if the block ends well. A private file is its owner's alone."""
    check_writable(path)
    with blaming(path), closing(Draft(Path(path), private=private)) as draft:
        with draft.path.open("wb") as stream:
            yield stream
        draft.sync()
        draft.publish(Path(path))


def write_whole(path: StrPath, data: bytes | str, *, private: bool = False) -> None:
    with whole_file(path, private=private) as stream:
        stream.write(data.encode(errors="backslashreplace") if isinstance(data, str) else data)


class Draft:
    """The next version of `target`, in a hidden folder beside it that also takes a writer's scratch files."""

    def __init__(self, target: Path, *, private: bool = False) -> None:
        self.target = target
        with ExitStack() as cleanup:
            if _is_stream(target):
                self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            else:
                self.folder = cleanup.enter_context(_folder_beside(Path(os.path.realpath(target))))
            self.path = self.folder / "draft"
            self.path.touch(0o600 if private else 0o666, exist_ok=False)
            if target.is_file() and not private:
                _copy_permissions(target, self.path)
            self._cleanup = cleanup.pop_all()

    def sync(self) -> None:
        with self.path.open("r+b") as stream:
            os.fsync(stream.fileno())

    def publish(self, destination: Path) -> None:
        if _is_stream(destination):
            with self.path.open("rb") as source, destination.open("wb") as stream:
                shutil.copyfileobj(source, stream)
            return
        real = Path(os.path.realpath(destination))
        if destination != self.target and real.exists():
            _copy_permissions(real, self.path)
        if real.parent != self.folder.parent:
            # A symlink leads elsewhere, and a rename cannot cross file systems.
            with closing(Draft(real)) as nearer:
                shutil.copy(self.path, nearer.path)
                nearer.sync()
                nearer.publish(real)
            return
        self.path.replace(real)
        with suppress(OSError), _opened(real.parent) as folder:  # not every system can sync a folder
            os.fsync(folder)

    def close(self) -> None:
        self._cleanup.close()


def _is_stream(path: Path) -> bool:
    """Whether this is a device or a pipe, which a rename would destroy."""
    return path.exists() and not path.is_file() and not path.is_dir()


def _copy_permissions(old: Path, new: Path) -> None:
    found = old.stat()
    with suppress(OSError):  # some file systems have none
        new.chmod(stat.S_IMODE(found.st_mode) | stat.S_IWUSR)
    if sys.platform != "win32":
        with suppress(OSError):  # only root may give a file away
            os.chown(new, -1, found.st_gid)
            os.chown(new, found.st_uid, -1)


@contextmanager
def _folder_beside(target: Path) -> Iterator[Path]:
    """A hidden, locked folder beside a file. One that a killed process left is cleared and used again."""
    for number in itertools.count():
        folder = target.with_name(f".{target.name[:50]}.siftwell-{number}")
        with suppress(OSError), _locked(folder):
            shutil.rmtree(folder)
        with ExitStack() as held:
            try:
                folder.mkdir()
                held.enter_context(_locked(folder))
            except (FileExistsError, BlockingIOError):
                continue
            held.callback(shutil.rmtree, folder, ignore_errors=True)
            yield folder
            return


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    if sys.platform == "win32":
        yield  # Windows itself refuses to remove files that are in use
        return
    import fcntl

    with _opened(folder) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            pass  # a network file system with no locks
        yield


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)

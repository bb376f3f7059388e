"""Gets the files of named atlases into the cache, whole or not at all."""

import io
import tarfile
import zlib
from dataclasses import dataclass
from hashlib import sha256
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from fcverse.core.atomic import write_bytes
from fcverse.core.errors import InputError
from fcverse.core.folders import cache_folder

MAX_BYTES = 64 * 2**20
TIMEOUT_SECONDS = 30
_FAILURES = (OSError, HTTPException, EOFError, KeyError, tarfile.TarError, zlib.error)


@dataclass(frozen=True)
class RemoteFile:
    """A published file."""

    folder: str
    url: str
    digest: str = ""
    """The start of its SHA-256, where the address always gives the same bytes."""
    member: str = ""
    """Its name inside what `url` gives, if that is a tar archive or a page to visit."""
    by_hand: bool = False
    mirror: str = ""
    """Another address of the same file, for when `url` fails."""

    @property
    def path(self) -> Path:
        return cache_folder() / "atlases" / self.folder / (self.member or self.url).rpartition("/")[2]


def obtain(remotes: list[RemoteFile]) -> None:
    """Download what is not yet in the cache. After a failure, say how to supply by hand all that is still lacking."""
    for remote in remotes:
        if remote.path.is_file():
            continue
        try:
            write_bytes(remote.path, _download(remote))
        except _FAILURES as error:
            steps = [_by_hand(other) for other in remotes if not other.path.is_file()]
            raise InputError(
                f"{remote.path.name} could not be downloaded ({error}). Try again on a machine with network access "
                "that shares this cache, or supply the files by hand:\n" + "\n".join(steps)
            ) from None


def _by_hand(remote: RemoteFile) -> str:
    source = " or ".join(filter(None, [remote.url, remote.mirror]))
    what = f"{remote.member} from {source}" if remote.member else source
    return f"  Get {what} and save it as {remote.path}"


def _download(remote: RemoteFile) -> bytes:
    if remote.by_hand:
        raise OSError("its authors hand it out on their own site")
    try:
        return _download_from(remote.url, remote)
    except _FAILURES:
        if not remote.mirror:
            raise
        return _download_from(remote.mirror, remote)


def _download_from(url: str, remote: RemoteFile) -> bytes:
    with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        content = response.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise OSError(f"it is larger than {MAX_BYTES // 2**20} MB")
        if response.length or not content:
            raise OSError(f"the connection ended after {len(content):,} bytes")
        if response.headers.get_content_type() == "text/html":
            raise OSError("the answer was a web page")
    if not sha256(content).hexdigest().startswith(remote.digest):
        raise OSError("what arrived is not the published file")
    if not remote.member:
        return content
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        if archive.getmember(remote.member).size > MAX_BYTES or not (file := archive.extractfile(remote.member)):
            raise OSError(f"{remote.member} is not the published file")
        return file.read()

"""Files on disk or at an HTTP address, opened for reading in part."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from bench.datasets.errors import BadInput

REMOTE_BLOCK_BYTES = 2**20
SILENCE_SECONDS = 60


def is_remote(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def file_name(location: str) -> str:
    """An address may hold a password or a token, so only this part is shown or stored."""
    return Path(unquote(urlsplit(location).path) if is_remote(location) else location).name


def shown(location: str) -> str:
    if not is_remote(location):
        return location
    address = urlsplit(location)
    return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"


@contextmanager
def opened(location: str, *, whole: bool = False) -> Iterator[IO[bytes]]:
    """`whole` asks for a single stream, which cannot seek."""
    if not is_remote(location):
        with Path(location).open("rb") as file:
            yield file
        return
    size = 0 if whole else REMOTE_BLOCK_BYTES
    with (
        _remote(location) as web,
        web.open(location, block_size=size, cache_type="blockcache") as f,
    ):
        yield f


def version_of(location: str) -> dict[str, Any]:
    """Return the size, and a stamp that changes with the file, or None if there is none."""
    if not is_remote(location):
        path = Path(location).resolve()
        state = path.stat()
        times = state.st_mtime_ns, state.st_ctime_ns
        return {"size": state.st_size, "stamp": (str(path), *times)}
    with _remote(location) as web:
        facts = web.info(location)
    return {"size": facts.get("size"), "stamp": facts.get("ETag") or facts.get("Last-Modified")}


@contextmanager
def _remote(location: str) -> Iterator[Any]:
    import aiohttp
    import fsspec

    # The default limit is on the whole transfer, which a large file would exceed.
    patience = aiohttp.ClientTimeout(connect=SILENCE_SECONDS, sock_read=SILENCE_SECONDS)
    try:
        yield fsspec.filesystem("http", client_kwargs={"timeout": patience, "trust_env": True})
    except (FileNotFoundError, TimeoutError, aiohttp.ClientError) as error:
        cause = error.__cause__ or error
        reason = getattr(cause, "message", None) or getattr(cause, "strerror", None)
        raise BadInput(
            f"{shown(location)}: cannot be fetched: {reason or type(cause).__name__}"
        ) from None

"""Open a file in whichever layout it has. Whatever goes wrong is put in one line, with its path."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from bench.datasets.errors import BadInput
from bench.datasets.readers import fno_paper, own_format, pdebench, plain, the_well
from bench.datasets.readers.access import file_name, shown
from bench.datasets.readers.containers import open_container
from bench.datasets.readers.plain import Hints
from bench.datasets.readers.recording import Recording

READERS = (own_format, the_well, pdebench, fno_paper)
# What the formats' libraries raise on a file that is cut short or damaged.
DAMAGE = (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError)
DAMAGE_IN_ARCHIVES = (zipfile.BadZipFile, zlib.error, struct.error)


@contextmanager
def open_recording(location: str, hints: Hints = Hints()) -> Iterator[Recording]:
    """Arrays named in the hints are read as the user says, even in a layout that is known."""
    with blamed_on(location), open_container(location) as container:
        readers = () if hints.name_arrays else READERS
        found = (reader.recognise(container, file_name(location)) for reader in readers)
        recording = next(filter(None, found), None) or plain.read(container, hints)
        yield recording if hints.periodic is None else replace(recording, periodic=hints.periodic)


@contextmanager
def blamed_on(location: str) -> Iterator[None]:
    path = shown(location)
    try:
        yield
    except BadInput as error:
        raise error if str(error).startswith(path) else type(error)(f"{path}: {error}") from None
    except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except (*DAMAGE, *DAMAGE_IN_ARCHIVES) as error:
        reason = " ".join(str(error).replace(location, path).split())
        if "range requests" in reason or "streaming HTTP" in reason:
            raise BadInput(f"{path}: its server cannot send it in part; download it") from None
        raise BadInput(f"{path}: is truncated or damaged ({reason})") from None

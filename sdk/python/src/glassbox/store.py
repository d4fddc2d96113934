"""The application's own store of raw values, from which a decision can be replayed."""

import json
import os
from pathlib import Path
from tempfile import mkstemp
from typing import Protocol

from glassbox.canonical import Json
from glassbox.errors import ValueStoreError

MAX_VALUE_BYTES = 16 << 20


class ValueStore(Protocol):
    """Somewhere to keep values, in normal form, under their digests."""

    def put(self, digest: str, value: Json) -> None:
        """Stores a value durably, or raises `ValueStoreError`."""


def encode(value: Json) -> bytes:
    """Not the canonical form, in which a large float would be read back as an integer."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
    if len(text) > MAX_VALUE_BYTES:
        raise ValueStoreError(f"a value is larger than {MAX_VALUE_BYTES} bytes")
    return text


class DirectoryStore:
    """One file for each value, named `<digest>.json`. The directory is made when first needed."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self._directory = Path(directory).absolute()

    def put(self, digest: str, value: Json) -> None:
        """Stores a value durably and all at once."""
        text, path = encode(value), self._directory / f"{digest}.json"
        try:
            if not (path.is_file() and path.read_bytes() == text):
                self._write(path, text)
        except OSError as error:
            # The whole error names the file, and so the digest.
            message = f"the value store {self._directory} cannot be used: {error.strerror}"
            raise ValueStoreError(message) from None

    def _write(self, path: Path, text: bytes) -> None:
        self._directory.mkdir(parents=True, exist_ok=True)
        descriptor, name = mkstemp(dir=self._directory, prefix=".tmp")
        draft = Path(name)
        try:
            with os.fdopen(descriptor, "wb") as file:
                # Agents and the operator are different users, who share the store by its group.
                os.fchmod(descriptor, 0o640)
                file.write(text)
                file.flush()
                os.fsync(descriptor)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        directory = os.open(self._directory, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)

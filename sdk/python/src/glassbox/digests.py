"""The digest that stands for a raw value in spans and receipts."""

import hmac
from hashlib import sha256

from glassbox.canonical import Json, NotPlainError, canonical
from glassbox.normal_form import MAX_SAFE_INTEGER, normal_form

DOMAIN = b"glassbox.runtime.value.v1\0"
MIN_KEY_BYTES = 16
# Deeper than usual data, and soon reached by a container that is inside itself.
_PLAIN_DEPTH = 16


class Digester:
    """Digests values with SHA-256 or, given a secret key, with HMAC-SHA256 over the same bytes.

    Anyone can confirm a guess at the value behind a plain digest. Behind a keyed one, only those
    who hold the key can.
    """

    def __init__(self, key: bytes | None = None) -> None:
        if key is not None and (not isinstance(key, bytes) or len(key) < MIN_KEY_BYTES):
            raise ValueError(f"a digest key must be at least {MIN_KEY_BYTES} bytes")
        self.keyed = key is not None
        self._start = sha256(DOMAIN) if key is None else hmac.new(key, DOMAIN, sha256)

    def digest(self, value: object) -> str:
        """The digest of `value`, in hex. Raises `UndigestableError` if its content is unknown."""
        try:
            # Most values are their own normal form, and need no copy.
            text = canonical(value, _PLAIN_DEPTH, MAX_SAFE_INTEGER)
        except NotPlainError:
            return self.digest_json(normal_form(value))
        return self._hash(text)

    def digest_json(self, value: Json) -> str:
        """The digest of a value that is already in normal form."""
        return self._hash(canonical(value))

    def _hash(self, text: bytes) -> str:
        state = self._start.copy()
        state.update(text)
        return state.hexdigest()

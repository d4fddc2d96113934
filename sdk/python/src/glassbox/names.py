"""The receiver's rules for names, checked here so that a mistake shows where it is made."""

import re

MAX_NAME_BYTES = 512
MAX_URN_BYTES = 2048

# Neither control characters nor halves of surrogate pairs.
_TEXT = re.compile("[^\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_URN = re.compile(r"urn:li:[A-Za-z][A-Za-z0-9]*:\S(.*\S)?")
_DIGEST = re.compile("[0-9a-f]{64}")


def checked_name(what: str, name: str) -> str:
    if not _fits(name, MAX_NAME_BYTES):
        raise ValueError(
            f"{what} must be 1 to {MAX_NAME_BYTES} bytes of text, without control characters"
        )
    return name


def checked_urn(what: str, urn: str) -> str:
    if not (_fits(urn, MAX_URN_BYTES) and _URN.fullmatch(urn)):
        raise ValueError(
            f"{what} must be a DataHub URN of at most {MAX_URN_BYTES} bytes, "
            "such as urn:li:dataset:(urn:li:dataPlatform:postgres,shop.orders,PROD)"
        )
    return urn


def checked_digest(what: str, digest: str) -> str:
    if not (isinstance(digest, str) and _DIGEST.fullmatch(digest)):
        raise ValueError(f"{what} must be 64 lowercase hex digits")
    return digest


def _fits(text: object, limit: int) -> bool:
    return isinstance(text, str) and bool(_TEXT.fullmatch(text)) and len(text.encode()) <= limit

"""A string that is put in every raw value, and the search for it."""

from base64 import b64encode

MARKER = "RAWVALUE7f3a9c"


def spellings(text):
    """As it is, in hex, as a list of bytes, and in base64 from each of the three alignments."""
    raw = text.encode()
    in_base64 = [b64encode(raw[skip:][: (len(raw) - skip) // 3 * 3]) for skip in range(3)]
    return [raw, raw.hex().encode(), str(list(raw))[1:-1].encode(), *in_base64]


def holds(content, text):
    content = content.encode() if isinstance(content, str) else content
    return any(spelling in content for spelling in spellings(text))


def files(paths):
    return b"".join(path.read_bytes() for path in paths if path.is_file())


def assert_raw_free(place, content, control):
    """`control` is known to be there, which shows that the search can see into the place."""
    # Worked out apart from the assertions, which would print all of the content.
    visible, leaked = holds(content, control), holds(content, MARKER)
    assert visible, f"the search cannot find {control!r} in {place}"
    assert not leaked, f"a raw value is in {place}"

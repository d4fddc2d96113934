"""A string that is put in every raw value, and the search for it."""

import sqlite3
from base64 import b64encode
from contextlib import closing
from pathlib import Path

import zstandard

MARKER = "RAWVALUE7f3a9c"

DICTIONARY = Path(__file__).parents[3] / "migrations" / "dictionary.txt"


def spellings(text):
    """As it is, in hex, as a list of bytes, and in base64 from each of the three alignments."""
    raw = text.encode()
    in_base64 = [b64encode(raw[skip:][: (len(raw) - skip) // 3 * 3]) for skip in range(3)]
    return [raw, raw.hex().encode(), str(list(raw))[1:-1].encode(), *in_base64]


def holds(content, text):
    content = content.encode() if isinstance(content, str) else content
    return any(spelling in content for spelling in spellings(text))


def unpacked(rows):
    """What the compressed cells of a database's rows hold."""
    reader = zstandard.ZstdDecompressor(zstandard.ZstdCompressionDict(DICTIONARY.read_bytes()))
    cells = (bytes(cell) for row in rows for cell in row if isinstance(cell, bytes | memoryview))
    return b"".join(reader.decompress(it) for it in cells if it.startswith(zstandard.FRAME_HEADER))


def files(paths):
    """Their bytes, and what is compressed in any that is GlassBox's database."""
    paths = [path for path in paths if path.is_file()]
    content = b"".join(path.read_bytes() for path in paths)
    for path in (it for it in paths if it.name == "state.sqlite3"):
        with closing(sqlite3.connect(path)) as database:
            tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            for (table,) in tables.fetchall():
                content += unpacked(database.execute(f"SELECT * FROM {table}"))
    return content


def assert_raw_free(place, content, control):
    """`control` is known to be there, which shows that the search can see into the place."""
    # Worked out apart from the assertions, which would print all of the content.
    visible, leaked = holds(content, control), holds(content, MARKER)
    assert visible, f"the search cannot find {control!r} in {place}"
    assert not leaked, f"a raw value is in {place}"

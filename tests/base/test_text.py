import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cosim.base.errors import InputError
from cosim.base.text import ASSUMED_WINDOWS, decode, read_text

MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), min_size=1)


@settings(derandomize=True, max_examples=50)
@given(TEXTS, st.sampled_from(MARKED), st.sampled_from(["\n", "\r\n", "\r"]))
def test_unicode_is_read_exactly_and_never_guessed_at(text, encoding, newline):
    saved = text.replace("\n", newline)
    assert decode(f"\ufeff{saved}".encode(encoding)).text == text
    assert decode(saved.encode()).text == text


@pytest.mark.parametrize(
    ("declared", "saved", "is_assumed"),
    [
        ("cp1252", "cp1252", False),
        ("latin-1", "latin-1", False),
        ("windows-1251", "utf-8", False),
        ("utf-16", "utf-16-be", False),
        ("utf-16", "cp1252", True),
        ("utf-8", "cp1252", True),
        ("no-such-encoding", "cp1252", True),
    ],
)
@pytest.mark.parametrize("padding", ["", " "])
def test_an_xml_declaration_counts_only_if_it_is_true(declared, saved, is_assumed, padding):
    text = f'<?xml version="1.0" encoding="{declared}"?><körper/>{padding}'
    decoded = decode(text.encode(saved))
    assert (decoded.text, decoded.encoding == ASSUMED_WINDOWS) == (text, is_assumed)


@pytest.mark.parametrize("raw", [b"a = 1\0\0", b"\x81\x8d", "a = 1".encode("utf-16")[:-1]])
def test_what_is_not_text_is_refused(tmp_path, raw):
    (tmp_path / "a.toml").write_bytes(raw)
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_text(tmp_path / "a.toml", 100)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_empty_file_is_empty_text(tmp_path, encoding):
    (tmp_path / "a.toml").write_bytes("".encode(encoding))
    assert read_text(tmp_path / "a.toml", 100) == ""

"""Text files, language names, and words in different scripts."""

import codecs

import pytest

from asr_runtime import AsrError
from asr_runtime.text.files import check_encoding, decode_text, read_text, split_terms
from asr_runtime.text.languages import language_code
from asr_runtime.text.scripts import group_words
from asr_runtime.text.words import TimedWord, words_after


@pytest.mark.parametrize(
    "data",
    [
        "Zoë\nNew York\nC++\n".encode(),
        "\r\n Zoë \r\n\r\nNew\u00a0York\r\nC++".encode("utf-8-sig"),
        "Zoë\rNew York\rC++\r".encode(),
        "Zoë, New York,\nC++,,\n".encode("utf-16"),
        codecs.BOM_UTF16_BE + "Zoë\tNew York\tC++".encode("utf-16-be"),
        '"Zoë";"New York";C++'.encode("utf-16-le"),
    ],
)
def test_lists_as_people_save_them(tmp_path, data):
    (tmp_path / "terms").write_bytes(data)
    assert split_terms(read_text(tmp_path / "terms")) == ["Zoë", "New York", "C++"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Łódź", "cp1250"),
        ("Dvořák\nPlzeň", "cp1250"),
        ("Київ\nЛьвів", "cp1251"),
        ("José\nMüller\nIt’s", "cp1252"),
        ("Αθήνα\nΠάτρα", "cp1253"),
        ("東京\n大阪", "shift_jis"),
        ("北京\n上海", "gbk"),
        ("Ibáñez", "cp1252"),
        ("张伟", "gbk"),
        ("Šiauliai", "cp1257"),
        ("Şahin", "cp1254"),
        ("Müller", "mac_roman"),
        ("Müller", "cp850"),
    ],
)
@pytest.mark.parametrize("around", ["{}", "We spoke with {} about the plans for next year.\n" * 50])
def test_a_name_in_a_code_page_is_never_changed(tmp_path, text, encoding, around):
    text = around.replace("{}", text)
    (tmp_path / "terms").write_bytes(text.encode(encoding))
    with pytest.raises(AsrError, match=r"several ways.*save it as UTF-8.*--encoding"):
        read_text(tmp_path / "terms")
    assert read_text(tmp_path / "terms", encoding) == text


@pytest.mark.parametrize(
    ("word", "encoding", "shown"),
    [("Ibáñez", "cp1252", "cp1252"), ("张伟", "gbk", "gb18030"), ("Šiauliai", "cp1257", "cp1257")],
)
def test_the_word_that_is_in_doubt_is_shown(word, encoding, shown):
    with pytest.raises(AsrError, match=f"'{word}' in {shown}"):
        decode_text(f"Ann\n{word}\n".encode(encoding), "terms")


def test_a_code_page_with_one_likely_reading_needs_no_name():
    text = "今天我们在北京开会，讨论明年的工作计划和发展方向。" * 9
    assert decode_text(text.encode("gbk"), "text") == text


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_named_code_page_leaves_unicode_files_alone(saved):
    assert decode_text("Ibáñez".encode(saved), "terms", "cp1252") == "Ibáñez"


def test_a_named_encoding_that_does_not_settle_it_is_refused():
    with pytest.raises(AsrError, match="'谢小' in gbk or 'лС' in utf-8"):
        decode_text("谢小".encode("gbk"), "terms", "gbk")
    with pytest.raises(AsrError, match="not text in utf-8"):
        decode_text("Ibáñez".encode("cp1252"), "terms", "utf-8")
    for name in ("klingon", "base64"):
        with pytest.raises(AsrError, match="there is no encoding"):
            check_encoding(name)


@pytest.mark.parametrize("text", ["", "Ann\n" * 100_000 + "Zoë"], ids=["empty", "a late accent"])
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", ""), ("utf-8", "\x1a"), ("utf-32", "")])
def test_unicode_is_read_without_a_warning(tmp_path, caplog, text, encoding, ending):
    (tmp_path / "terms").write_bytes((text + ending).encode(encoding))
    assert (read_text(tmp_path / "terms"), caplog.text) == (text, "")


def test_a_file_that_is_not_text_is_refused(tmp_path):
    (tmp_path / "terms").write_bytes(b"PK\x03\x04\x00\x00\x00\x00\x81")
    with pytest.raises(AsrError, match="save it as UTF-8"):
        read_text(tmp_path / "terms")


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("DE", "de"),
        ("german", "de"),
        ("pt-BR", "pt"),
        ("zh_Hans_CN", "zh"),
        (" Haitian Creole", "ht"),
        ("nb", "no"),
        ("Lao", "lo"),
    ],
)
def test_codes_and_names(typed, code):
    assert language_code(typed) == code


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([" Hel", "lo", ",", ' "', "world", '."'], [" Hello,", ' "world."']),
        ([" ¿", "Qué", "?", " Oui", " !"], [" ¿Qué?", " Oui !"]),
        (
            ["今日", "は", "、", "「", "", "鬱", "」", "コ", "ー", "。"],
            ["今日", "は、", "「鬱」", "コー。"],
        ),
        (["约", "1", "5", "米"], ["约", "15", "米"]),
        ([" done", " ..."], [" done ..."]),
    ],
)
def test_pieces_group_into_words(pieces, expected):
    assert ["".join(pieces[at] for at in group) for group in group_words(pieces)] == expected


@pytest.mark.parametrize(
    ("later", "rest"),
    [
        ("We met, Ann and I, today", "I, today"),
        ("Well we met Anne and I today", "I today"),
        ("met Ann and a dog", "a dog"),
        ("We met", ""),
    ],
)
def test_known_words_are_found_again_however_they_are_rewritten(later, rest):
    known, found = (
        [TimedWord(w, (), 1, ()) for w in text.split()] for text in ("We met Ann and", later)
    )
    assert [word.text for word in words_after(known, found)] == rest.split()

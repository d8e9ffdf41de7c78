"""Replacements: the matching, the table's file, and each way in."""

import random

import pytest
from helpers.audio import SAMPLE, pcm
from helpers.commands import assert_one_line, run
from helpers.streams import finals, play

from asr_runtime import AsrError, Segment, Word
from asr_runtime.apps.cli.replacements import read_replacements
from asr_runtime.pipeline.cleaning import Cleaner
from asr_runtime.text.matching import PhraseTable
from asr_runtime.transcript.words import split_words

TABLE = {
    "post gress": "Postgres",
    "post": "mail",
    "mail": "letters",
    "asap": "as soon as possible",
    "npm": "npm",
    "c++": "CPP",
    "café": "bar",
    "5": "five",
    "you know": "",
    "comma": ",",
    "full stop": ".",
    "new line": "\n",
    "new paragraph": "\n\n",
    "东京": "京都",
    "कम": "अधिक",
}


def segment_of(text):
    words = [Word(start=at, end=at + 1, text=own) for at, own in enumerate(split_words(text))]
    return Segment(start=0, end=len(words), text=text, words=words, language="en")


def replaced(*texts, table=TABLE, **keywords):
    return Cleaner(replacements=PhraseTable(table), **keywords).clean(map(segment_of, texts))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We use POST Gress, mostly.", "We use Postgres, mostly."),
        ('"Post-gress" is post gress\'s name.', '"Postgres" is Postgres\'s name.'),
        ("Post it by post. Gress agrees.", "Mail it by mail. Gress agrees."),
        ("A poster, a lamppost, an e-mail, post.com.", None),
        ("Come ASAP!", "Come as soon as possible!"),
        ("NPM and C++ but not C.", "npm and CPP but not C."),
        ("The cafe\u0301.", "The bar."),
        ("Take 5, not 5.5 or 5,000 or 1:5.", "Take five, not 5.5 or 5,000 or 1:5."),
        ("You know, it is, you know, fine, you know.", "It is, fine."),
        ("Dear Jo, comma, new line, thanks full stop bye", "Dear Jo,\nThanks. Bye"),
        ("That is all. New paragraph. Next.", "That is all.\n\nNext."),
        ("New paragraph, then this, new line.", "\n\nThen this,\n"),
        ("New line. New line.", "\n\n"),
        ("我去东京了。", "我去京都了。"),
        ("कम कमी नकम", "अधिक कमी नकम"),
    ],
)
def test_whole_words_are_replaced_once_in_any_case(text, expected):
    (segment,) = replaced(text)
    assert segment.text == "".join(word.text for word in segment.words) == (expected or text)


def test_words_keep_their_times():
    (segment,) = replaced("Use post gress asap please", table=TABLE | {"please": "now"})
    times = {word.text.strip(): (word.start, word.end) for word in segment.words}
    assert (times["Use"], times["Postgres"], times["now"]) == ((0, 1), (1, 3), (4, 5))
    assert (times["as"][0] > 3, times["possible"][1]) == (True, 4)


def test_a_break_gives_the_next_segment_a_capital_and_survives_more_cleaning():
    assert [s.text for s in replaced("New line", "and so", "You know.")] == ["\n", "And so"]
    (segment,) = Cleaner(fillers=False).clean(replaced("Yes. New line, um, no."))
    assert segment.text == "Yes.\nNo."


def test_any_mix_keeps_the_other_words_and_the_order_of_times():
    chance, others = random.Random(0), ["alpha", "beta"]
    for _ in range(2000):
        said = chance.choices([*TABLE, *others], k=chance.randint(1, 6))
        text = " ".join(word + chance.choice(["", "", ",", "."]) for word in said)
        words = [word for segment in replaced(text) for word in segment.words]
        left = "".join(word.text for word in words).lower()
        assert [left.count(word) for word in others] == [said.count(word) for word in others]
        assert "new" not in left and "comma" not in left and "full" not in left, text
        times = [time for word in words for time in (word.start, word.end)]
        assert times == sorted(times)


@pytest.mark.parametrize(
    "data",
    [
        b'post gress,Postgres\nnew line,\\n\ncomma,","\nyou know,',
        b"post gress\tPostgres\r\n\r\nnew line\t\\n\r\ncomma\t,\r\nyou know\t\r\n",
        "From\tTo\npost gress\tPostgres\nnew line\t\\n\ncomma\t,\nyou know\t".encode("utf-16"),
        b"\xef\xbb\xbfsep=;\r\nMy table;;\r\n;;\r\nFind;Replace with;\r\npost gress;Postgres;\r\n"
        b'new line;"\n";\r\ncomma;,;\r\nyou know;;\r\n',
        b"Note\tWritten\tHeard\nx\tPostgres\tpost gress\n\t\\n\tnew line\n\t,\tcomma\n\t\tyou know",
        b'# A remark, too\n"post gress", "Postgres"\nnew line , \\n\ncomma, ","\nyou know,\n',
    ],
)
def test_the_table_as_it_is_saved(tmp_path, data):
    (path := tmp_path / "table.csv").write_bytes(data)
    expected = {phrase: TABLE[phrase] for phrase in ("post gress", "new line", "comma", "you know")}
    assert read_replacements(path, None) == expected


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("a,b\npost gress Postgres", "line 2: 'post gress Postgres' is not two columns"),
        ("a,b,c", "line 1"),
        ("a,b\na,c", "line 2: 'a' has two replacements"),
        ("a,b\nA,c", "'A' has two replacements"),
        ("?,b", "only words"),
    ],
)
def test_a_wrong_table_is_explained(tmp_path, text, phrase):
    (path := tmp_path / "table.csv").write_text(text)
    with pytest.raises(AsrError, match=phrase):
        read_replacements(path, None)


def test_files_and_live_finals(fake, sample):
    table, expected = {"brown fox": "Firefox"}, "Quick Firefox jumps over lazy dog."
    assert fake.transcribe(sample, replacements=table).text == expected
    for pause in (0.5, None):
        (segment,) = finals(play(fake.stream(replacements=table, pause=pause), sample))
        assert segment.text == expected
    for wrong in (["a", "b"], {"a": 1}, {"a" * 101: "b"}):
        with pytest.raises(AsrError, match="replacement"):
            fake.transcribe(sample, replacements=wrong)


def test_the_commands(fake, sample, tmp_path):
    (table := tmp_path / "table.tsv").write_text("jumps over\t\\n\\n\n")
    (stored := tmp_path / "a.json").write_text(fake.transcribe(sample).to("json"))
    expected = "Quick brown fox\n\nLazy dog.\n"
    assert run("fake-transcribe", SAMPLE, "--replace", table).stdout == expected
    assert run("fake-asr-runtime", "convert", stored, "--replace", table).stdout == expected
    assert (
        run("fake-transcribe", "--live", "--replace", table, input=pcm(sample)).stdout == expected
    )
    assert_one_line(run("fake-transcribe", SAMPLE, "--replace", "missing.csv"), 2, "missing.csv")

"""Titles, addresses, codes, capitals, stutters and spoken marks. A bar is a pause."""

import random
from dataclasses import replace
from string import ascii_uppercase, digits

import pytest
from helpers.audio import SAMPLE
from helpers.commands import run

from asr_runtime import Segment, Transcript, Word
from asr_runtime.pipeline.cleaning import Cleaner
from asr_runtime.pipeline.live.transcripts import joined_up
from asr_runtime.text.matching import PhraseTable
from asr_runtime.text.numbers import ONES
from asr_runtime.text.scripts import joined
from asr_runtime.transcript.words import split_words

NAMES = ("Okafor", "Lindqvist", "De Vries", "Tanaka", "O'Neill")
DIGIT_WORDS = dict(zip(digits, ["zero", *ONES], strict=True))


def segments_of(said, language="en", pause=1):
    now = 0.0
    for text in said.split("|"):
        words = [
            Word(start=now + at / 4, end=now + (at + 1) / 4, text=own)
            for at, own in enumerate(split_words(text))
        ]
        yield Segment(start=now, end=words[-1].end, text=text, words=words, language=language)
        now = words[-1].end + pause


def written(said, language="en", **settings):
    """It must be the same whether the segments come at once, or one by one."""
    settings = {"forms": True, "numerals": True, "warns": False} | settings
    segments, cleaner = [*segments_of(said, language)], Cleaner(**settings)
    whole = Cleaner(**settings).clean(segments)
    one_by_one = [each for s in segments for each in cleaner.clean([s], s.end + 0.5)]
    assert [*one_by_one, *cleaner.clean([])] == whole
    assert all("".join(word.text for word in each.words) == each.text for each in whole)
    times = [time for each in whole for word in each.words for time in (word.start, word.end)]
    assert times == sorted(times)
    return joined(segment.text for segment in whole)


def rows(table):
    """A row without an arrow must stay as it is, but for its pauses."""
    cells = [row.strip().replace("\\n", "\n").split(" > ") for row in table.strip().splitlines()]
    return pytest.mark.parametrize(
        ("said", "wanted"), [(row[0], row[-1].replace("|", " ")) for row in cells]
    )


@rows("""
    mister Shimerda went with him. > Mr. Shimerda went with him.
    After a while, misses Shimerda. > After a while, Mrs. Shimerda.
    Ask doctor|Lee or Mr Park. > Ask Dr. Lee or Mr. Park.
    I met mister and misses Lee on monday. > I met Mr. and Mrs. Lee on Monday.
    She misses John, and the doctor John saw is away.
    Ann, who left, misses Mary.
    See my eye doctor Monday, mister. I will.
    Go to shop.example dot com and log in. > Go to shop.example.com and log in.
    It is w w w dot example dot co dot uk slash help. > It is www.example.co.uk/help.
    Write to Jo dot Lee at example dot org. > Write to jo.lee@example.org.
    My email is jo at my dash shop dot net, thanks. > My email is jo@my-shop.net, thanks.
    Email us at example dot com. > Email us at example.com.
    Find the forms at example.com or on the dot.
    The dot com bubble and a big dot com company dot it.
    The booking code is B seven K to QX. > The booking code is B7K2QX.
    The plate is M P four nine, said T D. > The plate is MP49ZTD.
    It is spelled J, O, N. > It is spelled JON.
    That's S-M-I-T-H, and I said N G U Y E N I think. > That's SMITH, and I said NGUYEN I think.
    We went from A to B, and rows B 7 to C 9 are free.
    Take vitamin B 12, or options A B C.
    Call this number 9 AM to 5 PM, as the booking is for 2 to 4 PM.
    The code for US, UK, EU, UAE and for Q1 2023 to Q2 2024 is in seats 12 A, 12 B.
    It is spelled S M I T H, J O H N. > It is spelled SMITH, JOHN.
    Email me, or shop at amazon dot com. > Email me, or shop at amazon.com.
    I met a former dot com millionaire with a polka dot app.
    We saw The Who in concert, read It in 1986, and click Yes to code in Go now.
    Our longtime family doctor John said, hey mister Can you help?
    A $100 Dollar Tree voucher buys a £5 pound cake.
    In 2020 I paid twenty twenty five, and the score was twenty nineteen.
    I I I think J. R. R. Tolkien wrote it.
    Revenue was EUR seventeen billion euros. > Revenue was €17 billion.
    It cost USD $40, or $3 million dollars. > It cost $40, or $3 million.
    The EUR fell, and EUR 17 billion left.
    It has claws,|And a herbivore does too. > It has claws, and a herbivore does too.
    It makes it look Quite good. > It makes it look quite good.
    We flew to The Hague,|Paris and|I left.
    He said, We are late. That is The End.
    You can call two three four times a day.
    We are open from eighteen thirty until twenty thirty.
    It went from forty up to fifty thousand dollars.
    When I was twenty one of my friends died.
    When she was thirty two colleagues left.
    It was twelve.|Point five percent.
    It was twelve. Point five percent.
    There were twenty five of them. > There were 25 of them.
    2020 was good.|Twenty twenty one was flat. > 2020 was good. 2021 was flat.
    We grew in 2020, with twenty twenty vision.
""")
def test_forms(said, wanted):
    assert written(said) == wanted


def test_forms_of_other_words():
    chance = random.Random(0)
    for _ in range(200):
        title, short = chance.choice([("mister", "Mr."), ("missus", "Mrs."), ("doctor", "Dr.")])
        name, gap = chance.choice(NAMES), chance.choice(" |")
        assert written(f"Then {title}{gap}{name} left.") == f"Then {short} {name} left."

        parts = [*chance.sample(["mail", "acme", "north", "b2b"], 2), chance.choice(["org", "io"])]
        assert written(f"See {' dot '.join(parts)}, please.") == f"See {'.'.join(parts)}, please."

        code = "".join(chance.sample(ascii_uppercase, 3) + chance.sample(digits, 3))
        code = "".join(chance.sample(code, len(code)))
        spelt = [DIGIT_WORDS.get(sign, sign) for sign in code]
        spelt[1:-1] = ("to" if word == "two" else word for word in spelt[1:-1])
        assert written(f"The code is {' '.join(spelt)}.") == f"The code is {code}."

        word = chance.choice(["but", "which", "rather", "they", "because", "nothing"])
        assert written(f"We tried,|{word.title()} came.") == f"We tried, {word} came."


def test_a_code_with_a_guess_in_it_is_doubtful():
    cleaner = Cleaner(forms=True, numerals=True)
    (doubt,) = Transcript(segments=cleaner.clean(segments_of("The code is K see 9 T."))).doubts
    assert (doubt.text, doubt.alternative) == ("KC9T.", "K see 9 T.")


@pytest.mark.parametrize(
    ("language", "said", "wanted"),
    [
        ("zh", "你好,请坐?|我们走吧|因为|下雨了", "你好，请坐？我们走吧。因为下雨了。"),
        ("zh", "我觉得这个|非常重要,你好吗", "我觉得这个非常重要，你好吗？"),
        ("ja", "私は昨日|東京に行きました", "私は昨日東京に行きました。"),
        ("zh", "价格是3.5元,见example.com", "价格是3.5元，见example.com"),
        ("ja", "雨です|私は|行きます, 明日", "雨です。私は行きます、明日。"),
        ("de", "Wir kamen an,|Und Sie gingen. Der Mister Maier", None),
    ],
)
def test_other_languages(language, said, wanted):
    assert written(said, language) == (wanted or "Wir kamen an, und Sie gingen. Der Mister Maier")


@rows("""
    The the plan is, it doesn't doesn't need it. > The plan is, it doesn't need it.
    I, I think we we we|we need need more. > I think we need more.
    It is in the in the box, I think I think so. > It is in the box, I think so.
    And it it works. > And it works.
    He had had a very very long day.
    Dial five five five or 2 2 7, on Bora Bora.
    I told you you should log in in the morning.
    No, no. No. I know, I know. Again and again and again.
    What it is is spelt H A L L.
""")
def test_repeats(said, wanted):
    assert written(said, repeats=False, forms=False, numerals=False) == wanted
    assert written(said, forms=False, numerals=False) == said.replace("|", " ")


def test_any_stutter_leaves_the_sentence():
    chance, sentence = random.Random(1), "we should send the new report to our board"
    words = sentence.split()
    for _ in range(200):
        at, size = chance.randrange(len(words)), chance.randint(1, 3)
        said = words[: at + size] + words[at:]
        assert written(" ".join(said), repeats=False) == " ".join(words)


@pytest.mark.parametrize(
    ("language", "said", "wanted"),
    [
        (
            "en",
            "We leave at noon.|Full stop.|Is it early.|Question mark.",
            "We leave at noon. Is it early?",
        ),
        ("en", "Dear Jo.|Comma.|New paragraph.|thanks full|stop", "Dear Jo,\n\nThanks."),
        ("en", "It rained.|Comma.|But we went period", "It rained, but we went."),
        ("en", "It is open bracket nearly close bracket done.", "It is (nearly) done."),
        ("en", "He said open quote yes close quote full stop", "He said “yes”."),
        ("en", "Add a comma after the trial period ends, on that point.", None),
        (
            "de",
            "Wir kommen Komma wenn es geht Punkt|Neuer Absatz.|Gut",
            "Wir kommen, wenn es geht.\n\nGut",
        ),
        ("de", "Das ist der Punkt, ein wichtiger Punkt. Drei Komma fünf.", None),
        ("en", "She has colon cancer, a new line of work and a trial period.", None),
        ("en", "Is it plan A question mark", "Is it plan A?"),
        ("fr", "Ça va point d'interrogation oui virgule merci point", "Ça va\xa0? Oui, merci."),
        ("fr", "Mon point de vue est un point faible.", None),
        ("es", "Hola coma amigo punto y aparte adiós punto", "Hola, amigo.\n\nAdiós."),
        ("es", "Su punto de vista, en coma.", None),
    ],
)
def test_dictation(language, said, wanted):
    assert written(said, language, dictation=True) == (wanted or said)
    assert "\n" not in written(said, language)


def test_a_users_phrase_crosses_a_long_pause_and_beats_a_command():
    table = PhraseTable({"post gress": "Postgres", "full stop": "!"})
    cleaner = Cleaner(replacements=table, dictation=True)
    (segment,) = cleaner.clean(segments_of("We use post|gress.|Full stop.", pause=9))
    assert (segment.text, segment.words[-1].end) == ("We use Postgres!", 10)


def test_a_mark_that_is_said_after_a_live_final_has_gone_out():
    cleaner = Cleaner(dictation=True)
    said = segments_of("We leave.|Full stop.|Is it early.|Question mark.|Yes.|Comma, a bit.")
    finals = [final for segment in said for final in cleaner.clean([segment])]
    assert [final.text for final in finals][:3] == ["We leave.", "Is it early.", "?"]
    assert Transcript(segments=joined_up(finals)).text == "We leave. Is it early? Yes, a bit."


def test_the_keywords_and_the_flags(fake, model, sample, tmp_path):
    def spoil(attempt, call):
        first, second, third, *others = attempt.words
        said = (first, second._replace(text=" quick"), third._replace(text=" comma"), *others)
        return replace(attempt, words=said)

    model.spoil = spoil
    assert fake.transcribe(sample).text.startswith("Quick quick comma jumps")
    assert fake.transcribe(sample, dictation=True, repeats=False).text.startswith("Quick, jumps")
    assert run("fake-transcribe", SAMPLE, "--dictation", "--no-repeats").returncode == 0
    stored = Transcript(segments=segments_of("It it works.|Comma.|mister Lee."))
    (path := tmp_path / "a.json").write_text(stored.to("json"))
    assert run("asr-runtime", "convert", path).stdout == f"{stored.text}\n"
    done = run("asr-runtime", "convert", path, "--dictation", "--no-repeats")
    assert done.stdout == "It works, mister Lee.\n"


@pytest.mark.parametrize("said", ["We um ran off.", "We ran ran off."])
def test_a_dispute_keeps_its_alternative_when_its_first_word_is_dropped(said):
    (segment,) = segments_of(said)
    pairs = zip(segment.words[1:], ("went away", "", ""), strict=True)
    marked = (replace(word, doubtful=True, alternative=other) for word, other in pairs)
    heard = Transcript(segments=[replace(segment, words=(segment.words[0], *marked))])
    (doubt,) = Cleaner(fillers=False, repeats=False).clean_whole(heard).doubts
    assert (doubt.text, doubt.alternative) == ("ran off.", "went away")

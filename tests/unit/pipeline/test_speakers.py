"""Speakers without their networks: clustering, words, scores and options."""

import numpy as np
import pytest

from asr_runtime import AsrError, Segment, Transcript, Turn, Word
from asr_runtime.apps.evaluation.speakers import read_rttm, score_speakers
from asr_runtime.audio.channels.overlaps import Shared
from asr_runtime.options import Options
from asr_runtime.pipeline.speakers.activity import Activity
from asr_runtime.pipeline.speakers.attribution import attribute
from asr_runtime.pipeline.speakers.channel_turns import ChannelTurns
from asr_runtime.pipeline.speakers.clustering import BLOCK
from asr_runtime.pipeline.speakers.diarization import Diarization
from asr_runtime.pipeline.speakers.finding import Speaker, find_speakers, main_voice
from asr_runtime.pipeline.speakers.known_voices import recognise
from asr_runtime.pipeline.speakers.phrases import Phrase, PhraseCutter
from asr_runtime.pipeline.speakers.segmentation import FRAME_SECONDS, HOP, WINDOW
from asr_runtime.pipeline.speakers.spectrum import BANDS, frame_powers, timbre
from asr_runtime.pipeline.speakers.voices import CHANNEL_DIRECTIONS
from asr_runtime.pipeline.speakers.windows import STEP, Window

ANY = (1, 100)


def phrases(order, seconds=3.0, likeness=0.0, heard_as=None, seed=0):
    """One for each person in `order`, 4 s apart. `heard_as` is what the windows made of them."""
    random = np.random.default_rng(seed)
    common, *voices = random.normal(size=(max(order) + 2, 192))
    made = []
    for at, person in enumerate(order):
        vector = likeness**0.5 * common + (1 - likeness) ** 0.5 * voices[person]
        vector += (chance := random.normal(0, (0.9 / seconds) ** 0.5, 192))
        sound = 0.7 * (voices[person] + chance)[:BANDS]  # Two differ by 1, as real ones do.
        windows = range(3 * at, 3 * at + 7) if heard_as else ()
        local = {first: seconds * np.eye(3)[heard_as[at]] for first in windows}
        vector /= np.linalg.norm(vector)
        made.append(Phrase(4.0 * at, 4.0 * at + seconds, seconds, local, vector, False, sound))
    return made


def shuffled(counts):
    return np.random.default_rng(0).permutation(np.repeat(range(len(counts)), counts))


def counts_of(found):
    return [len(speaker.spans) for speaker in found.speakers]


@pytest.mark.parametrize("counts", [[1], [30], [20, 2], [9] * 7, [BLOCK] * 3])
def test_voices_are_counted(counts):
    assert counts_of(find_speakers(phrases(shuffled(counts)), ANY)) == counts


def test_a_given_count_costs_an_outlier_and_no_real_voice():
    assert counts_of(find_speakers(phrases(shuffled([20, 20, 1])), (2, 2))) == [21, 20]


@pytest.mark.parametrize(("heard_as", "counts"), [(0, [9]), (1, [8, 1])])
def test_a_second_of_another_voice_is_a_person_only_if_it_was_heard_as_one(heard_as, counts):
    order, windows = [0] * 4 + [1] + [0] * 4, [0] * 4 + [heard_as] + [0] * 4
    heard = phrases(order, heard_as=windows)
    heard[4] = phrases(order, seconds=1.1, heard_as=windows)[4]
    assert counts_of(find_speakers(heard, ANY)) == counts


def test_alike_voices_are_two_if_they_were_heard_as_two():
    order = [0, 1] * 6
    assert counts_of(find_speakers(phrases(order, likeness=0.75, heard_as=order), ANY)) == [6, 6]
    assert counts_of(find_speakers(phrases(order, likeness=0.75, heard_as=[0] * 12), ANY)) == [12]


@pytest.mark.parametrize(
    ("order", "heard_as", "likeness", "counts"),
    [
        ([0] * 6 + [1] * 4, [0] * 10, 0.35, [10]),
        ([0] * 6 + [1] * 4, [0] * 6 + [1] * 4, 0.35, [6, 4]),
        ([0] * 6 + [1] * 4, [0] * 10, 0.0, [6, 4]),
        ([0] * 3 + [1] * 4 + [0] * 3, [0] * 10, 0.35, [6, 4]),
    ],
)
def test_only_a_lone_unnoticed_change_is_the_microphones(order, heard_as, likeness, counts):
    found = find_speakers(phrases(order, likeness=likeness, heard_as=heard_as), ANY)
    is_lone_and_unnoticed = order == sorted(order) and not any(heard_as)
    assert (counts_of(found), found.is_close_call) == (counts, is_lone_and_unnoticed)


def test_until_the_end_a_second_voice_may_only_be_taking_its_first_turn():
    heard = phrases([0] * 6 + [1] * 4, likeness=0.35, heard_as=[0] * 10)
    assert counts_of(find_speakers(heard, ANY, is_whole=False)) == [6, 4]


def test_a_count_that_is_too_high_costs_a_phrase_and_not_half_a_voice():
    found = find_speakers(phrases(shuffled([20, 20]), likeness=0.2), (3, 3))
    assert (counts_of(found), found.told_apart) == ([20, 19, 1], 2)


def test_timbre_tells_alike_voices_apart():
    heard = phrases([0, 1] * 6, likeness=0.4)
    assert counts_of(find_speakers(heard, ANY)) == [6, 6]
    same = [phrase._replace(timbre=heard[0].timbre) for phrase in heard]
    assert counts_of(find_speakers(same, ANY)) == [12]


def test_timbre_follows_the_microphone_and_not_the_level(sample):
    own = timbre(frame_powers(sample))
    assert timbre(frame_powers(sample / 100)) == pytest.approx(own, abs=1e-3)
    assert (timbre(frame_powers(np.diff(sample))) - own).std() > 1


def test_a_telephone_neither_hides_a_known_voice_nor_names_a_stranger():
    def on_line(heard):
        return [p._replace(vector=p.vector + 2 * CHANNEL_DIRECTIONS[:, 0]) for p in heard]

    heard = phrases([0, 1] * 6)
    found = [main_voice(on_line(heard[at:6:2])) for at in (0, 1)]
    assert recognise(found, {"Ann": main_voice(heard[6::2])}) == {0: "Ann"}
    assert recognise(found[1:], {"Ann": main_voice(on_line(heard[6::2]))}) == {}


def test_known_voices_settle_a_close_call():
    counts = []
    for likeness in np.arange(0.45, 0.6, 0.01):
        heard = phrases([0, 1] * 8, likeness=likeness)
        known = [main_voice(heard[at::2]) for at in (8, 9)]
        counts.append([len(find_speakers(heard[:8], ANY, (), k).speakers) for k in ((), known)])
    assert [1, 2] in counts and [2, 1] not in counts


def labelled(heard, texts, count=ANY, channels=()):
    diarization = Diarization(Options(speakers=count), {})
    for phrase in heard:
        diarization.add(None, phrase)
    turns = [Turn(p.start, p.end, c) for p, c in zip(heard, channels, strict=False)]
    diarization.channels.add(turns, (), Shared())
    said = [segment(text, p.start) for text, p in zip(texts, heard, strict=True) if text]
    return diarization.label(said, is_whole=True)


def order_of(transcript):
    return "".join(each.speaker for each in transcript.segments)


def test_someone_who_says_no_words_is_no_speaker():
    heard = phrases([0, 0, 1, 0, 1, 0])
    assert {t.speaker for t in labelled(heard, ["Yes."] * 6).turns} == {"A", "B"}
    assert {t.speaker for t in labelled(heard, ["So.", "So.", "", "So.", "", "So."]).turns} == {"A"}


@pytest.mark.parametrize(
    ("before", "last"), [("Is it the blue one?", "B"), ("So " * 9 + "it", "A")]
)
def test_words_decide_a_reply_that_has_no_voice(before, last):
    heard = phrases([0, 1, 0, 1, 1, 0])
    heard.append(Phrase(23.2, 23.4, 0.2, {}))
    assert order_of(labelled(heard, ["Well."] * 5 + [before, "Yes."])) == "ABABBA" + last


def test_a_word_that_could_be_anothers_is_doubtful():
    heard = phrases([0, 1] * 4)
    between = heard[0].vector + heard[1].vector
    heard.append(Phrase(40, 40.6, 0.6, {}, between / np.linalg.norm(between)))
    result = labelled(heard, ["Well then."] * 9)
    assert [s.words[0].doubtful for s in result.segments] == [False] * 8 + [True]


def test_a_close_call_on_the_count_is_warned_of_unless_it_was_given():
    results = [
        (labelled(heard, ["Well."] * 8), labelled(heard, ["Well."] * 8, (1, 1)))
        for heard in (phrases([0, 1] * 4, likeness=each) for each in np.arange(0, 1, 0.04))
    ]
    warned = [at for at, (free, _) in enumerate(results) if "--speakers" in "".join(free.warnings)]
    last_of_two = max(at for at, (free, _) in enumerate(results) if "B" in order_of(free))
    assert {last_of_two, last_of_two + 1} & {*warned} and len(warned) <= 4
    assert not any(given.warnings for _, given in results)


def test_voices_decide_only_within_a_channel_that_has_several():
    heard = [*phrases([0, 1, 2] * 4), Phrase(47.2, 47.4, 0.2, {})]
    texts = ["Well."] * 11 + ["So " * 9 + "it", "Yes."]
    assert order_of(labelled(heard, texts)) == "ABC" * 4 + "C"
    assert order_of(labelled(heard, texts, channels="ABB" * 4 + "A")) == "ABC" * 4 + "A"


def test_split_channels_stay_apart_even_where_no_voice_was_heard():
    said = [segment("Hi.", speaker="A"), segment("Yes.", 1, speaker="B")]
    assert (
        order_of(Diarization(Options(split_channels=True), {}).label(said, is_whole=True)) == "AB"
    )


def talk(shared_seconds=0.0, echoing=()):
    turns = ChannelTurns()
    turns.add(
        [Turn(0, 20, "A"), Turn(21, 40, "B")], [Turn(5, 7, "B")], Shared(shared_seconds, echoing)
    )
    return turns


def test_channels_are_the_speakers_unless_the_sound_or_the_count_says_otherwise():
    left, right, slip = (Speaker(None, [span], []) for span in ((0, 12), (25, 40), (0, 3)))
    assert talk().speakers([left], ANY) == {"A": [left], "B": []}
    assert talk().speakers([left, right, slip], ANY) == {"A": [left], "B": [right]}
    assert talk().speakers([left, right, slip], (3, 3)) == {"A": [left, slip], "B": [right]}
    assert talk().speakers([left, left], ANY) == {"A": [left, left], "B": []}
    assert not talk().speakers([left, right, Speaker(None, [(14, 27)], [])], ANY)
    assert talk(echoing="A").speakers([left], ANY)
    assert not talk().speakers([left], (3, 3))
    assert not talk().speakers([left], (1, 1))
    assert not talk(shared_seconds=30).speakers([left], ANY)
    assert not talk(echoing="AB").speakers([left], ANY)


def test_words_in_the_mix_are_not_given_to_one_who_was_heard_apart():
    both = [segment("Yes.", 5.5, speaker=speaker) for speaker in (None, "B")]
    assert [each.speaker for each in talk().attribute(both)] == ["A", "B"]


@pytest.mark.parametrize("seed", range(5))
def test_phrases_cover_the_speech_however_the_windows_number_their_speakers(seed):
    random, frames, step = np.random.default_rng(seed), 589, STEP // HOP
    truth = np.zeros((frames + 20 * step, 3), np.float32)
    for person in truth.T[:2]:
        edges = np.cumsum(random.integers(20, 500, 20))
        for first, last in zip(edges[::2].clip(0, 3500), edges[1::2].clip(0, 3520), strict=True):
            person[first:last] = 1
    cutter, found = PhraseCutter(), []
    for first in range(0, 21 * step, step):
        activity = truth[first : first + frames, random.permutation(3)]
        found += cutter.feed(Window(first, np.zeros(WINDOW, np.float32), activity))
        assert len(cutter._samples) < 2 * WINDOW
    found += cutter.finish()
    covered = np.zeros(len(truth))
    for phrase, _ in found:
        first, last = (round(time / FRAME_SECONDS - 1.33) for time in (phrase.start, phrase.end))
        covered[first:last] += 1
        assert truth[first:last].all(axis=0).any()
    assert (covered == truth.sum(axis=1)).all()


def segment(text, start=0.0, **fields):
    """Each word takes 0.3 s."""
    words = [
        Word(start=start + 0.3 * at, end=start + 0.3 * (at + 1), text=" " * bool(at) + word)
        for at, word in enumerate(text.split())
    ]
    return Segment(start=start, end=words[-1].end, text=text, words=words, **fields)


def who_said(segments, *turns):
    parts = attribute(segments, Activity(Turn(*turn) for turn in turns))
    assert all("".join(word.text for word in part.words) == part.text for part in parts)
    return [f"{part.speaker}: {part.text}" for part in parts]


@pytest.mark.parametrize("change", [0.95, 1.2, 1.45])
def test_a_change_that_is_a_word_out_moves_to_the_sentences_end(change):
    said = [segment("can I help you? i lost my card")]
    found = who_said(said, (0, change, "A"), (change, 2.4, "B"))
    assert found == ["A: can I help you?", "B: i lost my card"]


def test_a_clear_change_falls_even_within_a_sentence():
    said = [segment("and then we went to no that is not so")]
    found = who_said(said, (0, 1.5, "A"), (1.5, 3, "B"))
    assert found == ["A: and then we went to", "B: no that is not so"]


def test_a_short_yes_keeps_its_speaker_and_a_murmur_takes_no_word():
    said = [segment("is it the blue one?"), segment("Yes.", 1.5), segment("then take it now", 1.8)]
    turns = [(0, 1.5, "A"), (1.5, 1.8, "B"), (1.8, 3, "A"), (0.6, 0.9, "B")]
    assert who_said(said, *turns) == ["A: is it the blue one?", "B: Yes.", "A: then take it now"]


def test_a_reply_over_a_quotation_is_the_listeners():
    said = [segment("so the plan was mine."), segment("Right.", 1.6), segment("And I kept it.", 2)]
    found = who_said(said, (0, 3.2, "A"), (1.55, 1.95, "B"))
    assert found == ["A: so the plan was mine.", "B: Right.", "A: And I kept it."]


@pytest.mark.parametrize("early", [0.3, 0.6])
def test_the_end_of_a_question_stays_with_the_one_who_asks(early):
    said = [segment("do you know where it went?"), segment("It went home.", 1.9)]
    found = who_said(said, (0, 1.8 - early, "A"), (1.8 - early, 2.8, "B"))
    assert found == ["A: do you know where it went?", "B: It went home."]


def test_words_that_nobody_or_both_were_heard_to_say_are_doubtful():
    turns = [Turn(0, 3, "A"), Turn(2, 4, "B"), Turn(6, 9, "A")]
    said = [segment("mine for sure", 0.1), segment("Yes.", 2.3), segment("so faint", 9.7)]
    marks = [[word.doubtful for word in each.words] for each in attribute(said, Activity(turns))]
    assert marks == [[False] * 3, [True], [True, True]]


def test_errors_are_scored_outside_the_collar_whatever_the_labels():
    reference = [Turn(0, 10, "Ann"), Turn(8, 20, "Bob")]
    said = [segment("one two", 1, speaker="B"), segment("three", 15, speaker="B")]
    turns = [Turn(0, 8, "B"), Turn(8, 14, "A"), Turn(14, 16, "B"), Turn(16, 21, "A")]
    score = score_speakers(reference, Transcript(segments=said, turns=turns))
    # Missed from 8.25 to 9.75, confused from 14 to 16, and invented from 20.25 to 21.
    assert score.seconds == pytest.approx((1.5 + 2 + 0.75, 7.5 + 2 * 1.5 + 9.5))
    assert (score.words, score.counts) == ((1, 3), (2, 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no SPEAKER lines"),
        ("SPEAKER a 1 nan 1 <NA> <NA> A", "line 1"),
        ("\nSPEAKER a 1 0 1", "line 2"),
        ("SPEAKER a 1 0 1 <NA> <NA> A\nSPEAKER b 1 0 1 <NA> <NA> A", "several recordings"),
    ],
)
def test_a_broken_reference_is_explained(tmp_path, text, message):
    (tmp_path / "a.rttm").write_text(text)
    with pytest.raises(AsrError, match=message):
        read_rttm(tmp_path / "a.rttm")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        *(({"speakers": n}, "speakers must") for n in (0, 101, 2.5, "2", True, (3, 2), (1, 2, 3))),
        ({"speakers": 2, "split_channels": True}, "cannot go with split"),
        ({"voices": ["a.wav"]}, "must map names"),
        ({"voices": {"Ann": ("a.wav", 5, 2)}}, "for 'Ann': end .2 s. must come after"),
        ({"voices": {"Ann": ("a.wav", "1:05", 80)}}, "for 'Ann': start must be a number"),
        ({"voices": {" ": "a.wav"}}, "name must be text"),
    ],
)
def test_wrong_options_are_refused_before_any_download(fake, sample, keywords, message):
    with pytest.raises(AsrError, match=message):
        fake.transcribe(sample, **keywords)

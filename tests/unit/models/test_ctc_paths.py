"""CTC's search and forced alignment, on scores that are written out."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from asr_runtime.models.ctc.alignment import Spellings, viterbi
from asr_runtime.models.ctc.family import CtcFamily, Reach
from asr_runtime.models.ctc.model import CtcSpan
from asr_runtime.models.hotwords import Node
from asr_runtime.models.seam import DecodeRequest, ModelInfo
from asr_runtime.text.detokenizer import Vocabulary

PIECES = ["_", "<|nospeech|>", ".", "▁No", "▁no", "▁go", "▁to", "day", "▁today", "東京", "へ"]


class Family(CtcFamily):
    vocabulary_size, blank, frame_seconds, lead, doubt_weight = len(PIECES), 0, 1.0, 0.0, 1.0
    reach = Reach(lead, 0.0)
    features = encoder = None

    def __init__(self):
        tokenizer = Tokenizer(models.BPE({piece: at for at, piece in enumerate(PIECES)}, []))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        tokenizer.add_special_tokens(PIECES[:2])
        vocabulary = Vocabulary(tokenizer, len(PIECES), lambda: tokenizer)
        self.info = ModelInfo(
            name="", family="", vocabulary=vocabulary, languages=(), span_seconds=(0, 30)
        )


def span(*frames):
    """Each frame lasts a second. It is a sure piece, or some pieces' probabilities."""
    probabilities = np.full((len(frames), len(PIECES)), 1e-9, np.float32)
    for row, frame in zip(probabilities, frames, strict=True):
        for piece, probability in (frame if isinstance(frame, dict) else {frame: 1}).items():
            row[PIECES.index(piece)] = probability
    model = SimpleNamespace(family=(family := Family()), spellings=Spellings(family))
    return CtcSpan(model, np.log(probabilities), len(frames))


def outline(words):
    return [(word.text, word.start, word.end, round(word.certainty, 2)) for word in words]


@pytest.mark.parametrize("hotwords", [None, Node()], ids=["greedy", "searched"])
def test_repeats_merge_unless_a_blank_parts_them(hotwords):
    heard = span({"▁no": 0.6, "_": 0.4}, {"▁no": 0.9, "_": 0.1}, "_", "▁no", "▁to", "day", ".")
    assert outline(heard.decode(DecodeRequest(hotwords=hotwords)).words) == [
        (" no", 0, 2, 0.9),
        (" no", 3, 4, 1),
        (" today.", 4, 6, 1),
    ]


@pytest.mark.parametrize(
    "frames", [["_"], ["<|nospeech|>", "_"], ["_", "."], ["<|nospeech|>", "."]]
)
def test_its_text_for_non_speech_is_no_words(frames):
    assert span(*frames).decode(DecodeRequest()).words == ()


def test_a_resumed_attempt_is_judged_by_its_own_words_alone():
    heard = span({"▁no": 0.5, "_": 0.4}, "_", {"▁go": 0.9, "_": 0.1})
    rest = heard.decode(DecodeRequest(resumes_at=1.5))
    assert (rest.text, rest.confidence) == ("go", pytest.approx(0.9))


def test_a_prefixs_last_word_is_not_repeated_when_its_time_moves():
    prefix = span("▁no").decode(DecodeRequest()).words
    request = DecodeRequest(prefix=prefix, resumes_at=prefix[-1].end)
    assert span("_", "▁No", "▁go").decode(request).text == "go"
    assert span("▁no", "▁No", "▁go").decode(request).text == "No go", "it was said twice"


def test_given_text_is_timed_whatever_its_case_punctuation_and_tokens():
    heard = span("_", {"▁No": 0.5, "▁no": 0.5}, ".", "▁to", "day", "_", "▁today", "▁today")
    assert outline(heard.aligner().align([" NO!", " today,", " \u2014 Today"])) == [
        (" NO!", 1, 2, 1),
        (" today,", 3, 5, 1),
        (" \u2014 Today", 6, 8, 1),
    ]


def test_a_word_that_was_heard_otherwise_or_cannot_be_spelt_lands_on_its_sound():
    heard = span("▁no", "_", "_", "▁go", "_", "_", "▁today")
    for word in ("to", "7"):
        assert outline(heard.aligner().align(["no", word, "today"]))[1] == (word, 3, 4, 0)


def test_characters_without_spaces_share_their_tokens_time():
    assert outline(span("_", "東京", "へ").aligner().align([" 東", "京", "へ。"])) == [
        (" 東", 1, 1.5, 1),
        ("京", 1.5, 2, 1),
        ("へ。", 2, 3, 1),
    ]


def test_words_are_found_within_the_given_time_and_amid_others():
    aligner = span("▁go", "▁no", "▁today", "▁no", "▁to", "▁go", "▁no").aligner()
    assert outline(aligner.align(["today", "go"])) == [("today", 2, 3, 1), ("go", 5, 6, 1)]
    assert outline(aligner.align(["no"], 2, 5)) == [("no", 3, 4, 1)]


@pytest.mark.parametrize("text", ["", "no go no", "no " * 10_000])
def test_no_words_or_too_many_give_none(text):
    assert span("▁no", "▁go").aligner().align(text.split()) == ()


@pytest.mark.parametrize("seed", range(5))
def test_the_path_is_the_best_of_all(seed):
    pieces = np.array([[0, -1, -1], [0, 1, -1], [0, 2, 3], [0, 1, 4]])
    scores = np.random.default_rng(seed).normal(size=(4, 5)).astype(np.float32)

    def total(path):
        steps = itertools.pairwise([(0, 0), *path])
        is_whole = all(a == b or b[0] - b[1] == a[0] for a, b in steps) and path[-1][0] == 3
        return sum(scores[at, pieces[s]] for at, s in enumerate(path)) if is_whole else -np.inf

    states = [tuple(state) for state in np.argwhere(pieces >= 0)]
    best = max(itertools.product(states, repeat=4), key=total)
    assert total([tuple(state) for state in viterbi(pieces, scores)]) == pytest.approx(total(best))

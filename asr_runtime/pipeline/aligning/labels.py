"""Tells speakers' labels from words such as "Note:", by whether they were said."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from asr_runtime.pipeline.aligning.gaps import Placed
from asr_runtime.pipeline.aligning.matching import RUN
from asr_runtime.pipeline.aligning.script import LABEL, Script
from asr_runtime.text.scripts import is_spoken
from asr_runtime.transcript.words import split_words


def with_speakers(script: Script, placed: Sequence[Sequence[Placed]]) -> Script:
    """The same object if it has no labels."""
    if any(segment.speaker is not None for segment in script.segments):
        return script
    labels = [LABEL.match(segment.text) for segment in script.segments]
    said, followed = defaultdict(list), set()
    for label, words in zip(labels, placed, strict=True):
        if label and is_spoken(label[1]):
            count = len(split_words(label[0]))
            said[label[1]].append(_share_found(words[:count]))
            if _share_found(words[count : count + RUN]) > 0.5:  # Unlike that of "Title: My talk".
                followed.add(label[1])
    names = {name for name in followed if fmean(said[name]) < 0.5}
    if sum(len(said[name]) for name in names) < 2:  # A lone one is as likely "Chapter 1:".
        return script
    segments, speaker = [], None
    for label, segment in zip(labels, script.segments, strict=True):
        speaker = None if script.is_timed else speaker  # In plain text, a turn runs on.
        if label and label[1] in names:
            speaker, segment = label[1], replace(segment, text=segment.text[label.end() :])
        segments.append(replace(segment, speaker=speaker))
    return replace(script, segments=tuple(segments))


def _share_found(words: Sequence[Placed]) -> float:
    return fmean([not each.word.doubtful for each in words] or [0])

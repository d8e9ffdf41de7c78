"""Fakes of the models that `auto` runs. Each hears the same seven words."""

import math
import weakref
from copy import copy
from dataclasses import replace

from asr_runtime.errors import ModelError
from asr_runtime.store.catalogue import CATALOGUE, GRANITE, PARAKEET
from asr_runtime.store.lineup import BASE, SMALL, TURBO
from asr_runtime.text.languages import NAMES
from helpers.fake import SENTENCES, FakeModel

# A sentence's first two words stand for its language.
ENGLISH, TURKISH, JAPANESE = SENTENCES[:3]
OPENINGS = {"lazy fox": "tr", "quick dog": "ja"}


def language_of(found):
    return OPENINGS.get(" ".join(found[:2]).lower(), "en")


def language_of_text(text, known):
    """The seven words are English to the real classifier, and so is a lost model's nonsense."""
    return {language if (language := language_of(text.split())) in known else "en": 1.0}


def sure_of(word, certainty):
    return word._replace(certainty=certainty, logprobs=(math.log(certainty),))


def knowing(*languages):
    """It is lost in any other language, sentence by sentence."""

    def spoil(attempt, call):
        heard, sentence = [], []
        for word in attempt.words:
            sentence.append(word)
            if word.text.endswith("."):
                is_known = language_of([each.text.strip() for each in sentence]) in languages
                lost = (
                    sure_of(w._replace(text=f"{w.text[:3]}{languages[-1]}"), 0.4) for w in sentence
                )
                heard += (sure_of(w, 0.98) for w in sentence) if is_known else lost
                sentence = []
        return replace(attempt, words=tuple(heard))

    return spoil


class Hub:
    """Which models are on the machine, which were downloaded, and the fakes that they load as."""

    def __init__(self):
        self.present, self.downloaded, self.is_online = set(), [], True
        self.tried, self.outlooks, self.opened = [], [], []
        self.models = {
            name: FakeModel(name, cores=1) for name in (PARAKEET, GRANITE, BASE, SMALL, TURBO)
        }
        for name, model in self.models.items():
            model.info = replace(model.info, languages=(*NAMES,), batch_size=1)
            model.language_of = lambda found: {language_of(found): 1.0}
            if languages := CATALOGUE[name].languages:
                plain = {"detects_language": False, "longest_prompt": 0, "tasks": ("transcribe",)}
                model.info = replace(model.info, languages=languages, doubt_below=0.8, **plain)
                model.no_speech_prob = lambda exact: None
        self.models[PARAKEET].spoil = knowing("en")
        self.models[GRANITE].spoil = knowing("en", "ja")

    def build(self, choice):
        if choice.name not in self.present:
            self.tried.append(choice.name)
            if not self.is_online:
                raise ModelError("the hub cannot be reached")
            self.downloaded.append(choice.name)
            self.outlooks.append(choice.source.outlook)
            self.present.add(choice.name)

    def open(self, choice):
        self.build(choice)
        model = self.models[choice.name]
        loaded = copy(model)  # It shares the lists of calls, and goes when it is let go of.
        loaded.spoil = lambda attempt, call: model.spoil(attempt, call)
        self.opened.append((choice.name, weakref.ref(loaded)))
        return model, loaded

    @property
    def in_memory(self):
        return {name for name, reference in self.opened if reference()}


def outline(result):
    return [(segment.text, segment.language, segment.model) for segment in result.segments]


def changed(model, change):
    model.spoil = lambda attempt, call: replace(attempt, words=tuple(change(attempt.words)))


def misheard(text, certainty):
    """With that text in place of "jumps"."""
    return lambda found: (
        sure_of(word._replace(text=text), certainty) if word.text == " jumps" else word
        for word in found
    )

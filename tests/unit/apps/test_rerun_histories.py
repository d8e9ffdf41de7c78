"""Random histories of a folder: whatever happens between reruns, nothing is wrong or lost."""

import itertools
import math
import os
import random
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from helpers.audio import RATE
from helpers.fake import PLACES
from helpers.reruns import ctrl_c, record, rerun, rerun_with, speech
from helpers.scoring import words

from asr_runtime.apps.jobs import job

NAMES = ("a", "b", "a.new")  # The last is also a name that the outputs of `a` can take.
STEPS = 45


class Killed(BaseException):
    pass


class History:
    def __init__(self, seed, model):
        self.random, self.model = random.Random(seed), model
        phrases = [" ".join(each) for each in itertools.permutations(PLACES, 3)]
        self.random.shuffle(phrases)
        self.phrases = iter(phrases)
        self.spoken = {}  # The sentences of each recording, by name.
        self.beams, self.formats = 1, ["txt"]
        self.finished, self.edits = set(), []
        model.spoil = self.marked

    @staticmethod
    def marked(attempt, call):
        """So that the text shows which options it was made with."""
        tag = " " + "x" * call.request.beam_size
        marked = (word._replace(text=tag + word.text.lstrip()) for word in attempt.words)
        return replace(attempt, words=tuple(marked))

    @property
    def command(self):
        return "in", "-o", "out", "-f", ",".join(self.formats), "--beam-size", self.beams

    def add_or_replace(self):
        name = self.random.choice(NAMES)
        self.spoken[name] = [next(self.phrases) for _ in range(self.random.choice([1, 3]))]
        record(path := f"in/{name}.wav", *self.spoken[name])
        if self.random.random() < 0.5:  # As a copy that keeps its date.
            os.utime(path, (1e9, 1e9))

    def cut_short(self):
        name = self.random.choice(sorted(self.spoken))
        self.spoken[name] = self.spoken[name][:-1] or self.spoken[name]
        os.truncate(f"in/{name}.wav", 2 * (len(speech(self.spoken[name])) - RATE))

    def rename_or_swap(self):
        old = self.random.choice(sorted(self.spoken))
        new = self.random.choice([name for name in NAMES if name != old])
        moves = [(old, "_"), *[(new, old)] * (new in self.spoken), ("_", new)]
        for source, target in moves:
            os.rename(f"in/{source}.wav", f"in/{target}.wav")
            self.spoken[target] = self.spoken.pop(source)

    def edit(self):
        if paths := sorted(Path("out").glob("[!.]*")):
            self.edits.append(f"#{len(self.edits)}#")
            with self.random.choice(paths).open("a") as file:
                file.write(self.edits[-1])

    def change_options(self):
        self.beams = 3 - self.beams
        self.formats = self.random.choice([["txt"], ["txt", "tsv"]])

    def damage_a_record(self):
        if paths := sorted(Path("out").glob(".asr-runtime/*")):
            path = self.random.choice(paths)
            path.write_bytes(path.read_bytes()[: self.random.randrange(40)])

    def interrupt(self):
        rerun_with(ctrl_c, self.random.randint(1, 3), *self.command)

    def kill(self):
        """From some change to the disk on, none takes place."""
        left = itertools.count(self.random.randrange(10), -1)

        def mortal(real):
            def call(*given, **named):
                if next(left) <= 0:
                    raise Killed
                return real(*given, **named)

            return call

        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            for name in ("replace", "link", "unlink"):
                patch.setattr(os, name, mortal(getattr(os, name)))
            rerun(*self.command)

    def finish(self):
        assert rerun(*self.command) == 0
        for name, sentences in self.spoken.items():
            plain = " ".join(sentences)
            wanted = " ".join("x" * self.beams + word for word in plain.split())
            for format in self.formats:
                own = re.compile(rf"{re.escape(name)}(\.new(-\d+)?)?\.{format}")
                paths = [path for path in Path("out").iterdir() if own.fullmatch(path.name)]
                assert wanted in map(heard, paths)
            self.finished.add(plain)
        before, searches = self.contents(), len(self.model.calls)
        assert rerun(*self.command) == 0
        assert (self.contents(), len(self.model.calls)) == (before, searches)

    def contents(self):
        return {path: path.read_text() for path in Path("out").glob("[!.]*")}

    def check_nothing_is_lost(self):
        everything = "".join(self.contents().values())
        assert [edit for edit in self.edits if edit not in everything] == []
        kept = {re.sub(r"\bx+", "", heard(path)) for path in Path("out").glob("*.txt")}
        assert self.finished <= kept


def heard(path):
    return " ".join(word for word in words(path.read_text()).split() if word.startswith("x"))


@pytest.mark.parametrize("seed", range(int(os.environ.get("ASR_RUNTIME_TEST_HISTORIES", 3))))
def test_every_recording_ends_with_its_own_transcript_and_no_edit_is_lost(
    seed, fake, model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(job, "SAVING_SECONDS", 0)
    monkeypatch.setattr(job, "SAVING_SHARE", math.inf)
    monkeypatch.setattr(os, "fsync", lambda file: None)
    Path("in").mkdir()
    history = History(seed, model)
    changes = [history.add_or_replace, history.cut_short, history.rename_or_swap]
    changes += [history.edit, history.edit, history.change_options, history.damage_a_record]
    runs = [history.interrupt, history.kill, history.kill, history.finish, history.finish]
    steps = history.random.choices([*changes, history.add_or_replace, *runs], k=STEPS)
    for step in [history.add_or_replace, *steps, history.finish]:
        print(step.__name__)
        step()
        history.check_nothing_is_lost()

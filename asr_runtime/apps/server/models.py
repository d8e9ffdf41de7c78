"""The models that are served, and the names by which clients ask for them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from asr_runtime.apps.server.errors import Refusal
from asr_runtime.apps.server.records import note
from asr_runtime.errors import OptionError
from asr_runtime.options import Options
from asr_runtime.options.checks import TASKS
from asr_runtime.pipeline.live.stream import Stream
from asr_runtime.pipeline.transcriber import Transcriber
from asr_runtime.store.catalogue import AUTO, CATALOGUE, SHORT_NAMES
from asr_runtime.store.lineup import EVERY_MODEL
from asr_runtime.text.languages import language_tag
from asr_runtime.text.terms import listed_terms

OPENAI_MODELS = re.compile(r"whisper-1|gpt-[\w.-]*(transcribe|realtime)[\w.-]*")
# What other runtimes call their conversions of the same weights.
CONVERTERS = "systran|guillaumekln|mobiuslabsgmbh|deepdml|dropbox-dash|istupakov|usefulsensors"
CONVERSION = re.compile(
    rf"(?:(?:{CONVERTERS})/)?(?:faster-|ggml-|nemo-)?(.+?)(?:-ct2|-onnx|\.bin)?", re.DOTALL
)
NICKNAMES = {**SHORT_NAMES, "turbo": "whisper-large-v3-turbo", "large": "whisper-large-v3"}


class ServedModel:
    def __init__(self, transcriber: Transcriber, defaults: Options) -> None:
        self.transcriber, self.defaults = transcriber, defaults
        transcriber.prepare(replace(defaults, prompt=""), TASKS)
        transcriber.downloads = False  # No request ever waits for one.
        self.info = transcriber.plan(Options(language=defaults.language)).info
        # Wrong defaults stop the server. This also keeps their hotwords compiled.
        self.usual = transcriber.plan(self.options())

    def answers_to(self, name: str) -> bool:
        """A name is only ever compared, so a client cannot make the server open another model."""
        name, match = name.lower(), CONVERSION.fullmatch(name.lower())
        bare = match[1].replace("distil-whisper-", "distil-") if match else name
        spellings = {name, NICKNAMES.get(bare, bare), f"whisper-{bare}"}
        own = EVERY_MODEL if self.info.name == AUTO else [self.info.name.partition("@")[0]]
        entries = [CATALOGUE[each] for each in own if each in CATALOGUE]
        names = {text for entry in entries for text in (entry.name, entry.repository.lower())}
        return name == self.info.name.lower() or bool(spellings & names)

    def options(self, **asked: object) -> Options:
        """What a client leaves out or empty stays as the server's flags set it."""
        given = {
            name: value for name, value in asked.items() if value not in (None, "", [], (), {})
        }
        options = self.defaults.updated(**given)
        if not options.prompt or self.info.longest_prompt or self.info.name == AUTO:
            return options
        terms = [] if options.hotwords else listed_terms(options.prompt)
        outcome = "was used as hotwords" if terms else "was passed over"
        warning = f"{self.info.family} models take no prompt, so it {outcome}"
        options = options.updated(prompt=None, hotwords=options.hotwords or terms)
        return replace(options, warnings=(warning,))

    def stream(
        self, rate: float, pause: float | None, *, partials: bool, **asked: object
    ) -> Stream:
        live = self.options(**asked).updated(sample_rate=rate, pause=pause, partials=partials)
        return Stream(self.transcriber, live)


class ServedModels:
    def __init__(
        self, transcribers: Sequence[Transcriber], defaults: Options, *, takes_any_name: bool
    ) -> None:
        self.all = [ServedModel(transcriber, defaults) for transcriber in transcribers]
        self.names = [model.info.name for model in self.all]
        self._takes_any_name = takes_any_name
        if twice := [name for name in self.names if self.names.count(name) > 1]:
            raise OptionError(
                f"two models are named {twice[0]}; serve each once, under its own name"
            )

    def first_knowing(self, language: str | None) -> str | None:
        code = language and language_tag(language).partition("-")[0]
        return next((model.info.name for model in self.all if code in model.info.languages), None)

    def pick(self, name: str | None, *, takes_any_name: bool = False) -> ServedModel:
        name = (name or "").strip()
        exact = (model for model in self.all if model.info.name == name)
        by_alias = sorted(self.all, key=lambda model: model.info.name == AUTO)  # It has the most.
        model = next(exact, None) or next((m for m in by_alias if m.answers_to(name)), None)
        if not model and name and not OPENAI_MODELS.fullmatch(name):
            note(asked_for=name)
            if not (takes_any_name or self._takes_any_name):
                raise Refusal(
                    404,
                    f"this server has no model {name!r:.80}; use {', '.join(self.names)} or "
                    "whisper-1, or start it with --any-model",
                    "model_not_found",
                    "model",
                )
        model = model or self.all[0]
        note(model=model.info.name)
        return model

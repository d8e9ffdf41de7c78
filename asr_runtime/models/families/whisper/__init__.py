"""Whisper in every size, with its English-only, large-v3, turbo and distilled shapes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asr_runtime.engine.graph.heads import Heads
from asr_runtime.errors import ModelError
from asr_runtime.models.families.whisper import frontend, network
from asr_runtime.models.families.whisper.declared import declared_language, declared_task
from asr_runtime.models.families.whisper.folding import FOLDINGS, WINDOW_FRAMES, named_folding
from asr_runtime.models.families.whisper.sinks import find_sinks
from asr_runtime.models.seq2seq.family import Seq2SeqFamily, Window
from asr_runtime.store.checkpoint import ModelSettings, require
from asr_runtime.support.tensors import SAMPLE_RATE, Array, Floats

# English-only vocabularies hold the language tokens too, but those models never learnt them.
SMALLEST_MULTILINGUAL_VOCABULARY = 51_865
# Encoder and decoder layers. These small decoders know only what they were trained on afterwards.
DISTILLED_DEPTHS, TURBO_DEPTHS = (32, 2), (32, 4)
# Shorter spans would be quicker, as attention is quadratic, but it errs more without context.
SPAN_SECONDS = (15.0, 29.5)

# Whisper writes these languages without marks, unless the text before them has some.
STYLE_PROMPTS = {"zh": "好的\uff0c我明白了。", "ja": "はい、分かりました。"}


class Whisper(Seq2SeqFamily):
    max_frames = WINDOW_FRAMES
    frame_seconds = frontend.FRAME_SAMPLES / SAMPLE_RATE
    foldings = FOLDINGS
    folding = FOLDINGS[0]

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings, "Whisper", SPAN_SECONDS)
        config = settings.config
        require(
            config,
            {
                "activation_function": ["gelu"],
                "scale_embedding": [False],
                "max_source_positions": [WINDOW_FRAMES],
            },
        )
        self.window_sizes = {"feature_frames": 2 * self.max_frames, "frames": self.max_frames}
        self.width = config["d_model"]
        self.max_tokens = config["max_target_positions"]
        self.decoder_layers = config["decoder_layers"]
        self.decoder_heads = self._heads(config["decoder_attention_heads"])
        self._bands = config["num_mel_bins"]
        layers, heads = config["encoder_layers"], self._heads(config["encoder_attention_heads"])
        self.encoder = lambda nn: network.encoder(nn, layers, heads, self._bands)
        self.decoder = lambda nn: network.decoder(nn, self.decoder_layers, self.decoder_heads)
        self._sinks: dict[int, float] = {}

        self.end_token = self._token("endoftext")
        self.start_token = self._token("startoftranscript")
        self._no_timestamps = self._token("notimestamps")
        self.no_speech_token = self._no_timestamps - 1  # Its name differs between versions.
        if settings.generation.get("no_timestamps_token_id") not in (None, self._no_timestamps):
            raise ModelError(
                "tokenizer.json does not fit this Whisper model: it numbers <|notimestamps|> "
                "otherwise than generation_config.json; use the model's own tokenizer"
            )
        rules = {**config, **settings.generation}
        # Everything after the end token is a control or timestamp token, never text.
        controls = range(self.end_token + 1, self.vocabulary_size)
        self.suppressed = (*(rules.get("suppress_tokens") or ()), *controls)
        self.suppressed_at_start = tuple(rules.get("begin_suppress_tokens") or ())

        self.info = replace(
            self.info,
            languages=("en",),
            joined_seconds=SPAN_SECONDS[1],
            longest_prompt=self.max_tokens // 2 - 1,  # As it was trained.
            stable_certainty=0.7,  # It shares its probability among a word's cases and spellings.
        )
        if rules.get("is_multilingual", self.vocabulary_size >= SMALLEST_MULTILINGUAL_VOCABULARY):
            tokens = range(self.start_token + 1, self._token("translate"))
            self.language_tokens = {
                str(self.tokenizer.id_to_token(t)).strip("<|>"): t for t in tokens
            }
            self.info = replace(
                self.info,
                languages=tuple(self.language_tokens),
                tasks=("transcribe", "translate"),
                usual_language=declared_language(settings, self.language_tokens),
                usual_task=declared_task(settings),
            )
            depths = (layers, self.decoder_layers)
            if depths == DISTILLED_DEPTHS and settings.languages == ("en",):
                self.info = replace(self.info, languages=("en",), tasks=("transcribe",))
            elif depths == TURBO_DEPTHS and self.info.usual_task != "translate":
                self.info = replace(self.info, untrained_tasks=("translate",))

    def set_up_folding(self, attention_in_silence: Floats | None, checked: str | None) -> None:
        if checked:  # One that a later release named is not known to be safe.
            self.folding = checked if checked in self.foldings else "exact"
        self._sinks = {} if attention_in_silence is None else find_sinks(attention_in_silence)

    def window(self, samples: Floats, *, exact: bool) -> Window:
        name, seconds = "exact" if exact else self.folding, len(samples) / SAMPLE_RATE
        folding = named_folding(name, self.width, seconds, knows_sinks=bool(self._sinks))
        return frontend.window(samples, self._bands, folding, self._sinks)

    def whole_input(self, window: Window) -> dict[str, Array]:
        features = window.inputs["features"]
        rest = self.window_sizes["feature_frames"] - features.shape[1]
        return {"features": np.pad(features, ((0, 0), (0, rest), (0, 0)), "edge")}

    def opening(self, language: str | None, task: str, prompt: Sequence[int] = ()) -> list[int]:
        if not prompt and task == "transcribe" and language in STYLE_PROMPTS:
            prompt = self.info.vocabulary.tokens(STYLE_PROMPTS[language])
        context = [self._token("startofprev"), *prompt] if prompt else []
        job = (
            [self.language_tokens[language or "en"], self._token(task)]
            if self.language_tokens
            else []
        )
        return [*context, self.start_token, *job, self._no_timestamps]

    def _heads(self, count: int) -> Heads:
        return Heads(count=count, size=self.width // count, output_name="out_proj")

    def _token(self, name: str) -> int:
        token: int | None = self.tokenizer.token_to_id(f"<|{name}|>")
        if token is None or token >= self.vocabulary_size:
            raise ModelError(f"tokenizer.json does not fit this Whisper model: it lacks <|{name}|>")
        return token

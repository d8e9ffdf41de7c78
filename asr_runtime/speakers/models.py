"""Loads the speaker networks when a call first asks for speakers."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from asr_runtime.extras import require
from asr_runtime.speaker_options import SpeakerOptions
from asr_runtime.store.hub_files import HubFile, fetch
from asr_runtime.store.speaker_models import SEGMENTATION
from asr_runtime.tensors import SAMPLE_RATE

if TYPE_CHECKING:
    from asr_runtime.speakers.diarization import DiarizationConfig
    from asr_runtime.speakers.windows import SpeakerNetworks


class SpeakerModels:
    def __init__(self, embedding: HubFile | Path, cores: int) -> None:
        self._embedding = embedding
        self._threads = cores
        self._networks: SpeakerNetworks | None = None
        self._loading = threading.Lock()

    def configure(
        self, options: SpeakerOptions | None, sample_rate: float = SAMPLE_RATE
    ) -> DiarizationConfig | None:
        """`sample_rate` is that of any voices that are arrays."""
        if options is None:
            return None
        networks = self.networks()
        from asr_runtime.speakers.diarization import DiarizationConfig
        from asr_runtime.speakers.known_voices import enrol

        voices = {
            name: enrol(name, audio, sample_rate, networks)
            for name, audio in options.voices.items()
        }
        return DiarizationConfig(networks, (options.fewest, options.most), voices)

    def networks(self) -> SpeakerNetworks:
        with self._loading:
            if self._networks is None:
                require("speakers")
                from asr_runtime.speakers.embedding import Embedder
                from asr_runtime.speakers.segmentation import Segmentation
                from asr_runtime.speakers.windows import SpeakerNetworks

                embedder = Embedder(fetch(self._embedding))
                segmentation = Segmentation(fetch(SEGMENTATION))
                self._networks = SpeakerNetworks(segmentation, embedder, self._threads)
            return self._networks

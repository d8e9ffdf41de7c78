"""Runs sherpa-onnx's diarization on one clip, in that peer's own environment."""

import json
import sys
import time

import numpy as np
import sherpa_onnx


def main(segmentation: str, embedding: str, clip: str, threshold: str) -> None:
    pyannote = sherpa_onnx.OfflineSpeakerSegmentationPyannoteModelConfig(segmentation)
    diarizer = sherpa_onnx.OfflineSpeakerDiarization(
        sherpa_onnx.OfflineSpeakerDiarizationConfig(
            sherpa_onnx.OfflineSpeakerSegmentationModelConfig(pyannote, num_threads=2),
            sherpa_onnx.SpeakerEmbeddingExtractorConfig(embedding, num_threads=2),
            sherpa_onnx.FastClusteringConfig(threshold=float(threshold)),
        )
    )
    samples = np.load(clip)
    began = time.perf_counter(), time.process_time()
    found = diarizer.process(samples).sort_by_start_time()
    times = time.perf_counter() - began[0], time.process_time() - began[1]
    print(json.dumps([[(turn.start, turn.end, str(turn.speaker)) for turn in found], *times]))


if __name__ == "__main__":
    main(*sys.argv[1:])

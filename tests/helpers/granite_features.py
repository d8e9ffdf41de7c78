"""Granite's features from torch and transformers. Its own extractor would need torchaudio."""

import torch
from transformers.audio_utils import mel_filter_bank

from helpers.audio import RATE


def granite_features(samples):
    """[1, pairs, 320]"""
    frames = len(samples) // 160
    frames += frames % 2
    audio = torch.zeros(max(len(samples), 160 * frames - 159))
    audio[: len(samples)] = torch.tensor(samples)
    spectra = torch.stft(audio, 512, 160, 400, torch.hann_window(400), return_complex=True)
    filters = torch.tensor(mel_filter_bank(257, 80, 0, RATE / 2, RATE, mel_scale="htk")).float()
    mel = (spectra.abs().square().T[:frames] @ filters).clamp(min=1e-10).log10()
    mel = mel.clamp(min=mel.max() - 8) / 4 + 1
    later, earlier = (mel[(torch.arange(frames) + step).clamp(0, frames - 1)] for step in (1, -1))
    return torch.cat([mel, (later - earlier) / 2], dim=1).reshape(1, -1, 320)

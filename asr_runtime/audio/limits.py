"""Bounds on what audio may claim to be, checked before anything is allocated for it."""

from asr_runtime.errors import AudioError
from asr_runtime.options import check_number

LOWEST_RATE = 1_000
HIGHEST_RATE = 768_000
MOST_CHANNELS = 64


def check_sample_rate(option: str, rate: object) -> None:
    check_number(option, rate, LOWEST_RATE, HIGHEST_RATE)


def check_format(rate: float, channels: int) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise AudioError(
            f"a sample rate of {rate:,} Hz is outside the supported "
            f"{LOWEST_RATE:,} to {HIGHEST_RATE:,} Hz"
        )
    if not 1 <= channels <= MOST_CHANNELS:
        raise AudioError(f"{channels} channels are outside the supported 1 to {MOST_CHANNELS}")

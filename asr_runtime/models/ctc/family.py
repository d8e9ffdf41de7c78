"""What a CTC family provides."""

from typing import NamedTuple

from asr_runtime.models.framewise.family import FramewiseFamily


class FixedWindow(NamedTuple):
    """The one shape of input on the `static` target."""

    feature_frames: int
    subsampling: int  # Feature frames for each of the encoder's.


class Reach(NamedTuple):
    """How far a token's sound extends beyond its frames, in seconds. A long one's goes further."""

    lead: float
    tail: float
    lead_per_letter: float = 0.0
    tail_per_letter: float = 0.0
    start_weight: float = 1.0  # Where two tokens meet, against the first one's end.
    closed_gap: float = 0.0  # Tokens with less than this between them meet.


class CtcFamily(FramewiseFamily):
    """Its encoder gives the logits, and is all of its network."""

    merges_repeats = True
    fixed_window: FixedWindow | None = None  # None where padding cannot be masked.
    reach: Reach  # For forced alignment.

"""What a CTC family provides."""

from typing import NamedTuple

from asr_runtime.framewise.family import FramewiseFamily


class FixedWindow(NamedTuple):
    """The one shape of input on the `static` target."""

    feature_frames: int
    subsampling: int  # Feature frames for each of the encoder's.


class CtcFamily(FramewiseFamily):
    """Its encoder gives the logits, and is all of its network."""

    fixed_window: FixedWindow | None = None  # None where padding cannot be masked.

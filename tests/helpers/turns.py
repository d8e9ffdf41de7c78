"""Who speaks after whom."""

from itertools import groupby

ORDER = "ABCAB"  # In the `meeting` fixture.


def order(segments):
    return [speaker for speaker, _ in groupby(segment.speaker for segment in segments)]

"""Writes containers with several tracks, surround sound, or packets that are tampered with."""

import io

import av
import numpy as np
import soxr

from helpers.audio import RATE

CONTAINER_RATE = 48_000


def mux(
    format,
    *tracks,
    codec="aac",
    layout="mono",
    tamper=None,
    picture=0,
    titles=(),
    languages=(),
    roles=(),
):
    """The file's bytes. `tamper` is given each sound packet and its number, and may drop it."""
    file = io.BytesIO()
    with av.open(file, "w", format=format) as container:
        streams = [container.add_stream(codec, CONTAINER_RATE, layout=layout) for _ in tracks]
        for stream, title in zip(streams, titles, strict=False):
            stream.metadata["title"] = title
        for stream, language in zip(streams, languages, strict=False):
            stream.metadata["language"] = language
        for stream, role in zip(streams, roles, strict=False):
            stream.disposition = role
        if picture:
            video = container.add_stream("mpeg4", rate=2, width=32, height=32)
            for _ in range(2 * picture):
                container.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1"))))
            container.mux(video.encode())
        for stream, samples in zip(streams, tracks, strict=True):
            resampled = soxr.resample(samples, RATE, CONTAINER_RATE)
            frame = av.AudioFrame.from_ndarray(resampled.reshape(1, -1), "flt", layout)
            frame.rate, frame.pts = CONTAINER_RATE, 0
            for number, packet in enumerate([*stream.encode(frame), *stream.encode()]):
                if (packet := tamper(packet, number) if tamper else packet) is not None:
                    container.mux(packet)
    return file.getvalue()


def spoilt(packet):
    garbage = av.Packet(b"\xfe" + b"\xff" * (packet.size - 1))  # A muxer takes 0xfff for ADTS.
    for name in ("stream", "time_base", "pts", "dts", "duration"):
        setattr(garbage, name, getattr(packet, name))
    return garbage


def shifted(packet, seconds):
    packet.pts = packet.dts = packet.pts + round(seconds / packet.time_base)
    return packet


def find(sound, samples):
    """The second at which that sound lies among the samples."""
    size = 1 << len(samples).bit_length()
    products = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(sound, size).conj())
    return products.argmax() / RATE

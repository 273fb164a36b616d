"""Converts audio arguments for the native code. NumPy is imported late, so the command starts quickly."""

from __future__ import annotations

import io
import os
import struct
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol, TypeAlias

from asr import _native

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Array(Protocol):
    """A NumPy array, or anything that converts to one, such as a PyTorch tensor on the CPU."""

    def __array__(self) -> NDArray[Any]: ...


Path: TypeAlias = str | os.PathLike[str]
Audio: TypeAlias = Path | bytes | bytearray | memoryview | BinaryIO | Array

MOST_CHANNELS = 64
# Clipping and filters overshoot a little, but never by this much.
LOUDEST_SAMPLE = 100


def to_samples(audio: object, name: str) -> NDArray[Any]:
    """Returns float32 samples with full scale at 1, as [samples] or [samples, channels]."""
    import numpy as np

    array = np.asarray(audio)
    if array.dtype.kind == "i" and array.dtype.itemsize in (2, 4):
        array = array.astype(np.float32) / np.float32(2 ** (8 * array.dtype.itemsize - 1))
    elif array.dtype.kind != "f":
        given = f"an array of {array.dtype}" if array.ndim > 0 else type(audio).__name__
        raise TypeError(f"{name} is {given}; give a path, bytes, or samples as floats, int16 or int32")
    if array.ndim == 2 and 0 < array.shape[0] < array.shape[1]:
        array = array.T
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim not in (1, 2) or (array.ndim == 2 and not 0 < array.shape[1] <= MOST_CHANNELS):
        raise ValueError(f"{name} has the shape {np.shape(audio)}; give one recording's samples")
    peak = max(array.max(initial=0), -array.min(initial=0))
    if not np.isfinite(peak):
        raise ValueError(f"{name} has samples that are NaN or infinite")
    if peak > LOUDEST_SAMPLE:
        raise ValueError(
            f"{name} has a sample of {peak:g}, but full scale is 1; if that is 32768, divide by it"
        )
    return np.ascontiguousarray(array, dtype=np.float32)


def _as_wav(samples: NDArray[Any], sample_rate: int) -> bytes:
    """The file reader can split channels, and mixes them even if they are out of phase."""
    channels = samples.shape[1]
    if samples.nbytes >= 2**32 - 64:
        raise ValueError("an array with channels is limited to 4 GiB; give one channel, or a file")
    layout = struct.pack(
        "<IHHIIHH", 16, 3, channels, sample_rate, 4 * channels * sample_rate, 4 * channels, 32
    )
    sizes = [struct.pack("<I", samples.nbytes + extra) for extra in (36, 0)]
    return b"".join([b"RIFF", sizes[0], b"WAVEfmt ", layout, b"data", sizes[1], samples.tobytes()])


def to_native(audio: Audio, sample_rate: int, name: str) -> _native.Audio:
    """`sample_rate` is that of an array, since a file states its own."""
    if isinstance(audio, str | os.PathLike):
        return _native.Audio.file(audio)
    if isinstance(audio, io.TextIOBase):
        raise TypeError(f"{name} is a file that was opened as text; open it with 'rb'")
    if isinstance(audio, memoryview) and audio.itemsize > 1:
        raise TypeError(f"{name} is a memoryview of samples; give them as an array")
    contents = audio.read() if hasattr(audio, "read") else audio
    if isinstance(contents, bytes | bytearray | memoryview):
        return _native.Audio.contents(bytes(contents), name)
    if contents is not audio:
        raise TypeError(
            f"{name} reads as {type(contents).__name__}, not bytes; give its samples, with sample_rate"
        )
    if not 1000 <= sample_rate <= 768_000:
        raise ValueError(f"the sample rate must be from 1000 to 768000 Hz, not {sample_rate}")
    samples = to_samples(contents, name)
    if samples.ndim == 2:
        return _native.Audio.contents(_as_wav(samples, sample_rate), name)
    return _native.Audio.samples(samples, sample_rate, name)


def to_paths(paths: Path | Iterable[Path]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

_Path: TypeAlias = str | PathLike[str]
_Written: TypeAlias = tuple[str, str, str]
_Progress: TypeAlias = Callable[[float], object] | None
_Metrics: TypeAlias = tuple[int, int, float, float, float, float]

version: str

def run_program(arguments: Sequence[bytes], /) -> int: ...
def train(
    out: _Path,
    settings: str,
    devices: Sequence[str],
    threads: int,
    precision: str,
    force: bool,
    listener: object,
    /,
) -> tuple[Path, _Metrics, _Metrics | None]: ...
def free_idle_contexts() -> None: ...

class Audio:
    @staticmethod
    def file(path: _Path, /) -> Audio: ...
    @staticmethod
    def contents(contents: bytes, name: str, /) -> Audio: ...
    @staticmethod
    def samples(samples: object, sample_rate: int, name: str, /) -> Audio: ...

class Stream:
    seconds: float
    def feed(self, samples: object, /) -> None: ...
    def take(self) -> list[_Written]: ...
    def current(self, finishes: bool, /) -> _Written: ...

class Model:
    device: str
    sample_rate: int
    can_stream: bool
    notes: list[str]
    @staticmethod
    def open(
        model: _Path | None, device: str, threads: int, precision: str, search: dict[str, object], /
    ) -> Model: ...
    def with_search(self, search: dict[str, object], /) -> Model: ...
    def transcribe(
        self,
        recordings: Sequence[Audio],
        splits_channels: bool,
        channel: int,
        stops_at_error: bool,
        progress: _Progress,
        /,
    ) -> list[_Written | Exception]: ...
    def align(self, audio: Audio, text: str, progress: _Progress, /) -> _Written: ...
    def evaluate(self, manifests: Sequence[str], scoring: str, progress: _Progress, /) -> dict[str, Any]: ...
    def stream(self, sample_rate: int, pause: float, /) -> Stream: ...

class Targets:
    positions: int
    def __init__(self, targets: object, frame_counts: object, label_counts: object, /) -> None: ...

class PruningBounds: ...

class LossCall:
    def __init__(
        self, placement: tuple[int, int, int, bool], inputs: Sequence[object], tracked: Sequence[bool], /
    ) -> None: ...
    def ctc(self, targets: Targets, blank: int, time_major: bool, /) -> Any: ...
    def transducer(
        self,
        targets: Targets,
        blank: int,
        fast_emit: float,
        durations: Sequence[int] | None,
        sigma: float,
        has_relu: bool,
        /,
    ) -> Any: ...
    def simple(
        self, targets: Targets, blank: int, fast_emit: float, width: int, bounds: PruningBounds, /
    ) -> Any: ...
    def pruned(
        self, targets: Targets, blank: int, fast_emit: float, bounds: PruningBounds, has_relu: bool, /
    ) -> Any: ...
    def backward(self, dlosses: object, /) -> list[Any]: ...

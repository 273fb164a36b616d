from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

_Path: TypeAlias = str | PathLike[str]
_Formatted: TypeAlias = tuple[str, str, str]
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
def trim_workspaces() -> None: ...
def end_background_calls() -> None: ...

class Audio:
    @staticmethod
    def file(path: _Path, /) -> Audio: ...
    @staticmethod
    def contents(contents: bytes, name: str, /) -> Audio: ...
    @staticmethod
    def samples(samples: object, sample_rate: int, name: str, /) -> Audio: ...

class Stream:
    def feed(self, samples: object, /) -> None: ...
    def take(self) -> list[_Formatted]: ...
    def partial(self) -> _Formatted: ...
    def finish(self) -> _Formatted: ...

class Model:
    device: str
    sample_rate: int
    can_stream: bool
    notes: list[str]
    @staticmethod
    def open(
        model: _Path | None, device: str, threads: int, precision: str, search: dict[str, object], /
    ) -> Model: ...
    def with_search(self, search: dict[str, object], keeps_lm: bool, /) -> Model: ...
    def transcribe(
        self,
        recordings: Sequence[Audio],
        splits_channels: bool,
        channel: int,
        stops_at_error: bool,
        progress: _Progress,
        /,
    ) -> list[_Formatted | Exception]: ...
    def align(self, audio: Audio, text: str, progress: _Progress, /) -> _Formatted: ...
    def evaluate(self, manifests: Sequence[str], scoring: str, progress: _Progress, /) -> dict[str, Any]: ...
    def stream(self, sample_rate: int, pause: float, whole_utterances: bool, /) -> Stream: ...

class Targets:
    utterances: int
    positions: int
    def __init__(self, targets: object, frame_counts: object, label_counts: object, /) -> None: ...

class PruningBounds: ...

class LossCall:
    def __init__(
        self,
        placement: tuple[int, int, int, bool],
        inputs: Sequence[object],
        tracked: Sequence[bool],
        losses: object,
        /,
    ) -> None: ...
    def ctc(self, targets: Targets, blank: int, time_major: bool, /) -> None: ...
    def transducer(
        self,
        targets: Targets,
        blank: int,
        fast_emit: float,
        durations: Sequence[int] | None,
        sigma: float,
        has_relu: bool,
        /,
    ) -> None: ...
    def simple(
        self, targets: Targets, blank: int, fast_emit: float, width: int, bounds: PruningBounds, /
    ) -> None: ...
    def pruned(
        self, targets: Targets, blank: int, fast_emit: float, bounds: PruningBounds, has_relu: bool, /
    ) -> None: ...
    def pooled_host_buffer(self) -> Any: ...  # noqa: ANN401
    def backward(self, dlosses: object, gradients: Sequence[object], /) -> None: ...

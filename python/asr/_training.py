"""Training and fine-tuning."""

import json
import numbers
import os
import pathlib
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from asr import _native
from asr._audio import Path, to_paths
from asr._recognizer import Precision, Recognizer
from asr._results import Evaluation


@dataclass(frozen=True)
class StepReport:
    epoch: int
    step: int
    batch: int
    """The batches that are finished in this epoch, of its `batches`."""
    batches: int
    loss: float
    """This step's mean loss per utterance."""
    learning_rate: float
    seconds_left: float


@dataclass(frozen=True)
class EpochMetrics:
    """One line of metrics.jsonl. Epoch 0 is the model that fine-tuning starts from."""

    epoch: int
    step: int
    train_loss: float
    dev_loss: float
    dev_wer: float
    seconds: float


@dataclass(frozen=True)
class TrainingResult:
    model: pathlib.Path
    """The file of the best model."""
    best: EpochMetrics
    start: EpochMetrics | None
    """The scores of the model that fine-tuning started from."""
    test: Evaluation | None


def _print_note(message: str) -> None:
    print(message, file=sys.stderr)


@dataclass
class _Listener:
    progress: Callable[[StepReport | EpochMetrics], object] | None
    log: Callable[[str], object]

    def note(self, message: str) -> None:
        self.log(message)

    def stepped(self, report: tuple[int, int, int, int, float, float, float]) -> None:
        if self.progress:
            self.progress(StepReport(*report))

    def validated(self, row: tuple[int, int, float, float, float, float]) -> None:
        metrics = EpochMetrics(*row)
        if self.progress:
            self.progress(metrics)
        else:
            self.log(f"epoch {metrics.epoch}: dev loss {metrics.dev_loss:.3f}, dev WER {metrics.dev_wer:.2%}")


def _to_toml(value: object) -> str:
    """Writes an inline TOML value. Its scalars are written as in JSON."""
    if isinstance(value, Mapping):
        entries = [f"{_to_toml(key)} = {_to_toml(each)}" for key, each in value.items() if each is not None]
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_to_toml, value)) + "]"
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return repr(int(value) if isinstance(value, numbers.Integral) else float(value))
    return json.dumps(os.fspath(value) if isinstance(value, os.PathLike) else value, ensure_ascii=False)


def train(
    out: Path,
    *,
    train: Path | Iterable[Path],
    dev: Path | Iterable[Path] = (),
    test: Path | Iterable[Path] = (),
    init: Path | None = None,
    progress: Callable[[StepReport | EpochMetrics], object] | None = None,
    log: Callable[[str], object] = _print_note,
    device: str | Sequence[str] = "auto",
    threads: int | None = None,
    precision: Precision = "auto",
    force: bool = False,
    **settings: object,
) -> TrainingResult:
    """Trains a model in the run directory `out`, or fine-tunes `init`, as `asr train` does.

    `settings` are the keys of its settings file, such as `epochs=3` or `optimizer={"clip": 1}`. `progress` is
    called after each step and each epoch, and `log` with each message. After Ctrl-C, or an exception from
    either, the run saves a checkpoint, and the same call resumes it.
    """
    manifests = {"train": to_paths(train), "dev": to_paths(dev), "test": to_paths(test)}
    given = {key: paths for key, paths in manifests.items() if paths} | {"init": init, **settings}
    toml = "".join(
        f"{_to_toml(key)} = {_to_toml(value)}\n" for key, value in given.items() if value is not None
    )
    devices = [name for name in ([device] if isinstance(device, str) else device) if name != "auto"]
    model, best, start = _native.train(
        out, toml, devices, threads or 0, precision, force, _Listener(progress, log)
    )
    scores = None
    if manifests["test"]:
        recognizer = Recognizer(
            model, device=devices[0] if devices else "auto", threads=threads, precision=precision
        )
        scores = recognizer.evaluate(manifests["test"])
    return TrainingResult(model, EpochMetrics(*best), EpochMetrics(*start) if start else None, scores)

"""Speech recognition: `asr.Recognizer().transcribe("talk.mp3").text`. docs/python.md is the manual."""

from asr._native import version as __version__
from asr._recognizer import Recognizer, SearchOptions, Stream
from asr._results import Alternative, Evaluation, ScoredRow, Segment, Transcript, Word
from asr._training import EpochMetrics, StepReport, TrainingResult, train

__all__ = [
    "Alternative",
    "EpochMetrics",
    "Evaluation",
    "Recognizer",
    "ScoredRow",
    "SearchOptions",
    "Segment",
    "StepReport",
    "Stream",
    "TrainingResult",
    "Transcript",
    "Word",
    "__version__",
    "train",
]

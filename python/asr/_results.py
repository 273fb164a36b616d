"""What recognition returns. All times are in seconds."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Word:
    text: str
    start: float
    end: float
    confidence: float
    channel: int | None = None
    """Counted from 1, if the channels were split."""
    match: Literal["matched", "estimated", "unspoken"] = "matched"
    """How forced alignment found the word's times."""


@dataclass(frozen=True)
class Segment:
    """A sentence, or the words between two long pauses."""

    text: str
    start: float
    end: float
    channel: int | None = None


@dataclass(frozen=True)
class Alternative:
    text: str
    score: float


@dataclass(frozen=True)
class Transcript:
    text: str
    duration: float
    language: str | None
    """The code of the spoken language. Only Whisper tells it."""
    words: list[Word] = field(repr=False)
    segments: list[Segment] = field(repr=False)
    alternatives: list[Alternative] = field(repr=False)
    """The n-best list, if `n_best` is above 1."""
    untranscribed: list[Word] = field(repr=False)
    """After forced alignment, the words that were heard but are not in the text."""
    srt: str = field(repr=False)
    vtt: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class ScoredRow:
    """One utterance of a test set. Its texts are normalised for scoring."""

    audio: str
    reference: str
    hypothesis: str
    errors: int


@dataclass(frozen=True)
class Evaluation:
    """Word and character error rates, as fractions."""

    wer: float
    cer: float
    words: int
    substitutions: int
    deletions: int
    insertions: int
    rows: list[ScoredRow] = field(repr=False)
    skipped: list[str]
    """The file, line and reason for each row that the rates leave out."""


def _word_of(entry: dict[str, Any]) -> Word:
    guessed: Literal["estimated", "matched"] = "estimated" if "estimated" in entry else "matched"
    return Word(
        entry["word"],
        entry["start"],
        entry["end"],
        entry["confidence"],
        entry.get("channel"),
        "unspoken" if "unspoken" in entry else guessed,
    )


def transcript_of(written: tuple[str, str, str]) -> Transcript:
    """Reads the JSON line and the two subtitle files that the command line would write."""
    line, srt, vtt = written
    result = json.loads(line)
    return Transcript(
        text=result["text"],
        duration=result["duration"],
        language=result.get("language"),
        words=[_word_of(entry) for entry in result["words"]],
        segments=[Segment(**entry) for entry in result["segments"]],
        alternatives=[Alternative(**entry) for entry in result.get("alternatives", [])],
        untranscribed=[_word_of(entry) for entry in result.get("untranscribed", [])],
        srt=srt,
        vtt=vtt,
    )

"""Transcription, streaming, forced alignment and scoring."""

import atexit
import copy
import logging
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, Self, TypeAlias, TypedDict, Unpack, overload

from asr import _native
from asr._audio import Array, Audio, Path, to_native, to_paths, to_samples
from asr._results import Evaluation, ScoredRow, Transcript, transcript_of

Progress: TypeAlias = Callable[[float], object] | None
Channels: TypeAlias = Literal["mix", "split"] | int
Precision: TypeAlias = Literal["auto", "f32", "tf32", "bf16", "int8"]

# A daemon thread that was still in a call would abort the process when it next took the GIL.
atexit.register(_native.end_background_calls)


class SearchOptions(TypedDict, total=False):
    """The keyword arguments that choose the search. Each is the command line's option of the same name."""

    language: str | None
    translate: bool
    prompt: str | None
    hot_words: Sequence[str] | Mapping[str, float] | None
    """Words or phrases to favour, each with its boost if this is a mapping."""
    beam: int | None
    n_best: int
    lm: Path | None
    lm_weight: float | None
    word_bonus: float | None
    alphabet: Path | None
    guards: bool


def _native_search(given: SearchOptions) -> dict[str, object]:
    texts = {"language": "", "prompt": "", "lm": "", "alphabet": ""}
    defaults: dict[str, object] = {
        **texts,
        "translate": False,
        "guards": True,
        "beam": 0,
        "n_best": 1,
        "lm_weight": None,
        "word_bonus": None,
        "hot_words": [],
    }
    kinds: dict[str, tuple[type, ...]] = {
        **dict.fromkeys(["translate", "guards"], (bool,)),
        **dict.fromkeys(["beam", "n_best"], (int,)),
        **dict.fromkeys(["lm_weight", "word_bonus"], (float, int)),
        **dict.fromkeys(["language", "prompt"], (str,)),
        **dict.fromkeys(["lm", "alphabet"], (str, os.PathLike)),
    }
    for name, value in given.items():
        if name not in defaults:
            raise TypeError(f"there is no search option {name!r}; there are {', '.join(sorted(defaults))}")
        if value is not None and not isinstance(value, kinds.get(name, object)):
            raise TypeError(f"{name} must be {kinds[name][0].__name__}, not {type(value).__name__}")
    phrases = given.get("hot_words") or []
    if isinstance(phrases, str):
        raise TypeError("hot_words must be a list of phrases, not one string")
    boosted = (
        list(phrases.items()) if isinstance(phrases, Mapping) else [(phrase, None) for phrase in phrases]
    )
    return (
        defaults
        | {name: value for name, value in given.items() if value is not None}
        | {"hot_words": boosted}
    )


class Stream:
    """Live recognition, from `Recognizer.stream`. Times count from its first sample."""

    def __init__(self, native: _native.Stream) -> None:
        self._native = native
        self._lock = threading.Lock()
        self._odd_byte = b""

    def feed(self, samples: Array | bytes | bytearray | memoryview) -> list[Transcript]:
        """Takes mono samples, or the bytes of 16-bit PCM. Returns the utterances that ended in them."""
        with self._lock:
            if isinstance(samples, bytes | bytearray | memoryview) and memoryview(samples).itemsize == 1:
                pcm = self._odd_byte + bytes(samples)
                even = len(pcm) // 2 * 2
                samples, self._odd_byte = memoryview(pcm[:even]).cast("h"), pcm[even:]
            array = to_samples(samples, "the audio")
            if array.ndim != 1:
                raise ValueError("a stream takes mono samples; mix the channels, or give each its own stream")
            self._native.feed(array)
            return [transcript_of(written) for written in self._native.take()]

    def partial(self) -> Transcript:
        """The words since the last utterance, which later audio may change."""
        with self._lock:
            return transcript_of(self._native.partial())

    def finish(self) -> Transcript:
        """Ends the current utterance, and returns the remaining words. The stream can then be fed again."""
        with self._lock:
            return transcript_of(self._native.finish())


class Recognizer:
    """A loaded model. Threads may share it, and every call releases the GIL.

    `model` is a model file, a run directory, a Hugging Face name or folder, a .nemo file or a DeepSpeech
    model. By default it is Parakeet, or Whisper if the options need that.
    """

    def __init__(
        self,
        model: Path | None = None,
        *,
        device: str = "auto",
        threads: int | None = None,
        precision: Precision = "auto",
        **search: Unpack[SearchOptions],
    ) -> None:
        self._search = search
        self._native = _native.Model.open(model, device, threads or 0, precision, _native_search(search))
        for note in [f"device: {self.device}", *self._native.notes]:
            logging.getLogger("asr").info(note)

    @property
    def device(self) -> str:
        return self._native.device

    @property
    def sample_rate(self) -> int:
        return self._native.sample_rate

    @property
    def can_stream(self) -> bool:
        return self._native.can_stream

    def with_search(self, **search: Unpack[SearchOptions]) -> Self:
        """Returns a recogniser on the same weights, with these options changed."""
        changed = copy.copy(self)
        changed._search = self._search | search
        changed._native = self._native.with_search(_native_search(changed._search), "lm" not in search)
        return changed

    def transcribe(
        self,
        audio: Audio,
        *,
        sample_rate: int | None = None,
        channels: Channels = "mix",
        progress: Progress = None,
        **search: Unpack[SearchOptions],
    ) -> Transcript:
        """Transcribes a file, the bytes of a file, or an array of samples, of any length.

        `sample_rate` is an array's; by default it is the model's. `progress` gets the seconds that are done.
        """
        recognizer = self.with_search(**search) if search else self
        return recognizer.transcribe_batch(
            [audio], sample_rate=sample_rate, channels=channels, progress=progress
        )[0]

    @overload
    def transcribe_batch(
        self,
        recordings: Iterable[Audio],
        *,
        sample_rate: int | None = None,
        channels: Channels = "mix",
        progress: Progress = None,
        return_exceptions: Literal[False] = False,
    ) -> list[Transcript]: ...

    @overload
    def transcribe_batch(
        self,
        recordings: Iterable[Audio],
        *,
        sample_rate: int | None = None,
        channels: Channels = "mix",
        progress: Progress = None,
        return_exceptions: Literal[True],
    ) -> list[Transcript | Exception]: ...

    def transcribe_batch(
        self,
        recordings: Iterable[Audio],
        *,
        sample_rate: int | None = None,
        channels: Channels = "mix",
        progress: Progress = None,
        return_exceptions: bool = False,
    ) -> Sequence[Transcript | Exception]:
        """Transcribes recordings together, which is faster than one at a time.

        With `return_exceptions`, one that cannot be read has its exception in the list, and the others go on.
        """
        if isinstance(recordings, str | bytes | os.PathLike):
            raise TypeError("transcribe_batch takes a list of recordings; for one, call transcribe")
        if channels not in ("mix", "split") and not (isinstance(channels, int) and channels >= 1):
            raise ValueError(f"channels must be 'mix', 'split' or a number from 1, not {channels!r}")
        given = list(recordings)
        rate = self.sample_rate if sample_rate is None else sample_rate
        inputs: list[_native.Audio | Exception] = []
        for index, audio in enumerate(given):
            try:
                inputs.append(to_native(audio, rate, f"recording {index}" if len(given) > 1 else "the audio"))
            except ValueError as error:
                if not return_exceptions:
                    raise
                inputs.append(error)
        readable = [each for each in inputs if not isinstance(each, Exception)]
        channel = channels if isinstance(channels, int) else 0
        decoded = iter(
            self._native.transcribe(readable, channels == "split", channel, not return_exceptions, progress)
        )
        results = [each if isinstance(each, Exception) else next(decoded) for each in inputs]
        return [each if isinstance(each, Exception) else transcript_of(each) for each in results]

    def stream(
        self, *, sample_rate: int | None = None, pause: float = 1, whole_utterances: bool = False
    ) -> Stream:
        """Starts live recognition.

        An utterance ends after `pause` seconds with no word, or with 0 only at `finish`. With Parakeet one
        also ends every few seconds, as captions need, unless you ask for `whole_utterances`.
        """
        return Stream(self._native.stream(sample_rate or 0, pause, whole_utterances))

    def align(
        self, audio: Audio, text: str, *, sample_rate: int | None = None, progress: Progress = None
    ) -> Transcript:
        """Forced alignment: finds the times of a known text's words."""
        source = to_native(audio, self.sample_rate if sample_rate is None else sample_rate, "the audio")
        return transcript_of(self._native.align(source, text, progress))

    def evaluate(
        self,
        manifest: Path | Iterable[Path],
        *,
        scoring: Literal["standard", "english", "basic", "verbatim"] = "standard",
        progress: Progress = None,
    ) -> Evaluation:
        """Measures the error rates on a test set. It warns of any rows that it has to skip."""
        result = self._native.evaluate(to_paths(manifest), scoring, progress)
        result["rows"] = [ScoredRow(*row) for row in result["rows"]]
        if skipped := result["skipped"]:
            warnings.warn(f"the rates leave out {len(skipped)} rows, such as {skipped[0]}", stacklevel=2)
        return Evaluation(**result)

"""The CTC beam searches of flashlight-text and pyctcdecode, behind one interface."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyctcdecode
from flashlight.lib.text import decoder as flashlight
from flashlight.lib.text.decoder.kenlm import KenLM
from flashlight.lib.text.dictionary import Dictionary

BEAM = 100
Pruning = dict[str, float]
Weights = tuple[float, float]  # language model weight (for natural logs), and word insertion bonus
Decoded = tuple[list[str], float]  # the transcripts, and the search time in seconds


@dataclass
class Search:
    name: str
    ladder: list[Pruning]  # the pruning settings to try, loosest first
    run: Callable[[Sequence[Path], Weights, Pruning], Decoded]


def log_probabilities(path: Path) -> np.ndarray:
    logits = np.load(path)
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def timed(decode: Callable[[np.ndarray], str], inputs: list[np.ndarray]) -> Decoded:
    start = time.perf_counter()
    texts = [decode(scores) for scores in inputs]
    return texts, time.perf_counter() - start


def flashlight_search(alphabet: list[str], words: list[str], model: Path) -> Search:
    space, blank = alphabet.index(" "), len(alphabet)
    dictionary = Dictionary([*words, "<unk>"])
    language_model = KenLM(str(model), dictionary)
    trie = flashlight.Trie(blank + 1, space)
    start = language_model.start(False)
    for index, word in enumerate(words):
        trie.insert([*map(alphabet.index, word), space], index, language_model.score(start, index)[1])
    trie.smear(flashlight.SmearingMode.MAX)
    # Flashlight's lexicon ends each word with a space, which the model does not emit after the last word.
    last_frame = np.where(np.arange(blank + 1) == space, 0, -30).astype(np.float32)

    def run(files: Sequence[Path], weights: Weights, pruning: Pruning) -> Decoded:
        options = flashlight.LexiconDecoderOptions(
            beam_size=BEAM,
            beam_size_token=int(pruning["tokens"]),
            beam_threshold=pruning["margin"],
            lm_weight=weights[0] * np.log(10),
            word_score=weights[1],
            unk_score=-np.inf,
            sil_score=0,
            log_add=True,
            criterion_type=flashlight.CriterionType.CTC,
        )
        search = flashlight.LexiconDecoder(options, trie, language_model, space, blank, len(words), [], False)

        def decode(scores: np.ndarray) -> str:
            search.decode_begin()
            search.decode_step(scores.ctypes.data, *scores.shape)
            search.decode_end()
            return " ".join(words[word] for word in search.get_best_hypothesis().words if word >= 0)

        return timed(decode, [np.vstack([log_probabilities(file), last_frame]) for file in files])

    ladder: list[Pruning] = [
        {"margin": margin, "tokens": tokens}
        for margin in (25, 20, 15, 12, 10, 8, 6, 5, 4)
        for tokens in (blank + 1, 10, 6, 4, 3)
    ]
    return Search("flashlight-text", ladder, run)


def pyctcdecode_search(alphabet: list[str], words: list[str], model: Path) -> Search:
    search = pyctcdecode.build_ctcdecoder([*alphabet, ""], str(model), words)

    def run(files: Sequence[Path], weights: Weights, pruning: Pruning) -> Decoded:
        search.reset_params(alpha=float(weights[0]), beta=float(weights[1]))

        def decode(scores: np.ndarray) -> str:
            return str(
                search.decode(
                    scores, BEAM, beam_prune_logp=-pruning["margin"], token_min_logp=-pruning["floor"]
                )
            )

        return timed(decode, [log_probabilities(file) for file in files])

    ladder: list[Pruning] = [
        {"margin": margin, "floor": floor} for margin in (15, 10, 8, 6, 5, 4) for floor in (7, 5, 3)
    ]
    return Search("pyctcdecode", ladder, run)

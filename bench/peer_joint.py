"""A transducer's joint network and exact loss in PyTorch, on utterances of unequal lengths.

The joint runs on one utterance at a time, so it computes no padding. Only each node's two arcs go on to the
lattice.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional


def arc_scores(encoded: Tensor, predicted: Tensor, arcs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """The log-probabilities of each node's label and blank, [frames, positions, 2].

    `arcs` has their classes, [positions, 2].
    """
    logits = functional.linear((encoded[:, None] + predicted).tanh(), weight, bias)
    return logits.log_softmax(2, torch.float32).gather(2, arcs.expand(len(encoded), -1, -1))


def pad_lattices(scores: list[Tensor]) -> Tensor:
    positions = max(each.shape[1] for each in scores)
    widened = [functional.pad(each, (0, 0, 0, positions - each.shape[1])) for each in scores]
    return nn.utils.rnn.pad_sequence(widened, batch_first=True)


def plain_lattice_loss(scores: Tensor, frames: Tensor, labels: Tensor) -> Tensor:
    """The summed RNN-T loss of arc scores [batch, frames, positions, 2], by a scan over time."""
    label_scores, blank_scores = scores.unbind(3)
    through = blank_scores.cumsum(1)  # the blanks' log-probability, summed up to and including each frame
    before = through - blank_scores
    column = torch.zeros_like(before[..., 0])  # the forward variable alpha, minus `before`
    columns = [column]
    for step in (before[..., :-1] + label_scores[..., :-1] - before[..., 1:]).unbind(2):
        column = (column + step).logcumsumexp(1)
        columns.append(column)
    rows = torch.arange(len(scores), device=scores.device)
    return -(torch.stack(columns, 2) + through)[rows, frames - 1, labels].sum()


def torchaudio_lattice_loss(scores: Tensor, frames: Tensor, labels: Tensor) -> Tensor:
    """The summed RNN-T loss through torchaudio, with each node's two arcs as its two classes."""
    from torchaudio.functional import rnnt_loss

    targets = labels.new_zeros(len(scores), scores.shape[2] - 1)
    total: Tensor = rnnt_loss(scores, targets, frames, labels, reduction="sum", fused_log_softmax=False)
    return total


def has_torchaudio_loss() -> bool:
    try:
        from torchaudio.functional import rnnt_loss  # noqa: F401
    except (ImportError, OSError):  # torchaudio is missing, or was built for another PyTorch
        return False
    return True

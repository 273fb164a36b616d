"""conformer-rnnt's predictor and joint network in PyTorch, with a batched greedy search."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

MOST_LABELS_A_FRAME = 16
WINDOW = 16  # the number of frames scored in each search step
STEPS_BETWEEN_WAITS = 16


class Cursors(NamedTuple):
    """Each utterance's position in the greedy search."""

    frame: Tensor  # [batch]
    written: Tensor  # [batch]: the number of labels emitted on that frame
    context: Tensor  # [batch, 3, 128]: the last labels' embeddings


Advance = Callable[[Tensor, Cursors], tuple[Cursors, Tensor]]


class TransducerHead(nn.Module):
    """The predictor and joint, with the blank last. The causal convolution is written as a linear layer."""

    def __init__(self, encoder_width: int, classes: int) -> None:
        super().__init__()
        self.blank = classes - 1
        self.embedding = nn.Embedding(classes, 128)
        self.predictor = nn.Sequential(
            nn.Flatten(),
            nn.Linear(3 * 128, 256),
            nn.LayerNorm(256),
            nn.ReLU(),
            nn.Linear(256, 256, bias=False),
        )
        self.project = nn.Linear(encoder_width, 256)
        self.output = nn.Linear(256, classes)

    def start(self, batch: int) -> Cursors:
        context = self.embedding.weight.new_zeros(batch, 3, 128)
        context[:, -1] = self.embedding.weight[self.blank]
        frame = torch.zeros(batch, dtype=torch.long, device=context.device)
        return Cursors(frame, torch.zeros_like(frame), context)

    def advance(self, frames: Tensor, cursors: Cursors) -> tuple[Cursors, Tensor]:
        """Moves each utterance to its next label, or past a window of blanks, and returns what it emitted.

        This is label-looping search, with a window in place of the inner loop. Its shapes are fixed, and it
        never waits for the device.
        """
        time = frames.shape[1]
        offsets = torch.arange(WINDOW, device=frames.device)
        places = cursors.frame[:, None] + offsets
        heard = frames.take_along_dim(places.clamp(max=time - 1)[..., None], 1)
        best = self.output((heard + self.predictor(cursors.context)[:, None]).tanh()).argmax(2)
        is_full = (offsets == 0) & (cursors.written == MOST_LABELS_A_FRAME)[:, None]
        skipped = torch.where((best == self.blank) | (places >= time) | is_full, WINDOW, offsets).amin(1)
        found = skipped < WINDOW
        label = torch.where(found, best.gather(1, skipped.clamp(max=WINDOW - 1)[:, None])[:, 0], self.blank)
        extended = torch.cat([cursors.context[:, 1:], self.embedding(label)[:, None]], 1)
        written = torch.where(skipped == 0, cursors.written, 0) + found
        context = torch.where(found[:, None, None], extended, cursors.context)
        return Cursors(cursors.frame + skipped, written, context), label

    def search(self, encoded: Tensor, advance: Advance) -> list[list[int]]:
        """Greedy decoding. `advance` is the method of that name, possibly compiled by torch.compile."""
        frames = self.project(encoded)
        cursors = self.start(len(frames))
        labels = []
        while cursors.frame.min() < frames.shape[1]:
            for _ in range(STEPS_BETWEEN_WAITS):
                cursors, label = advance(frames, cursors)
                labels.append(label)
        return [[each for each in row if each != self.blank] for row in torch.stack(labels, 1).tolist()]

    def pace(self, encoded: Tensor, wanted: int) -> None:
        """Sets the blank's bias by bisection, so that random weights emit about the wanted label count."""
        low, high = -8.0, 8.0
        for _ in range(14):
            self.output.bias[self.blank] = middle = (low + high) / 2
            too_many = len(self.search(encoded[:1], self.advance)[0]) > wanted
            low, high = (middle, high) if too_many else (low, middle)

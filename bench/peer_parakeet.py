"""parakeet-tdt-0.6b-v3's network, loss and greedy search in plain PyTorch, for clips of equal length.

Unlike transformers, it projects the positions once for a batch, and its loss and search seldom wait for the
device.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from peer_networks import DROPOUT, Branch, Convolution1d, Convolution2d
from torch import Tensor, nn
from torch.nn import functional

BANDS = 128
WIDTH = 1024
HEADS = 8
HIDDEN = 640
BLANK = 8192
LONGEST = 4  # the durations are 0 to this many frames
MOST_LABELS_A_FRAME = 10
MOST_FRAMES = 256
IMPOSSIBLE = -1e30  # a log-probability; minus infinity would make gradients NaN


class RelativeAttention(nn.Module):
    """Transformer-XL's attention. The positions' scores go to scaled_dot_product_attention as a bias."""

    def __init__(self) -> None:
        super().__init__()
        self.inputs = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.position = nn.Linear(WIDTH, WIDTH, bias=False)
        self.output = nn.Linear(WIDTH, WIDTH, bias=False)
        self.content_bias = nn.Parameter(torch.zeros(HEADS, 1, WIDTH // HEADS))
        self.position_bias = nn.Parameter(torch.zeros(HEADS, 1, WIDTH // HEADS))
        distances = torch.arange(MOST_FRAMES, -MOST_FRAMES, -1)
        angles = torch.outer(distances, 10_000 ** (-torch.arange(0, WIDTH, 2) / WIDTH))
        self.sinusoids: Tensor
        self.register_buffer("sinusoids", torch.stack([angles.sin(), angles.cos()], 2).flatten(1))

    def forward(self, x: Tensor) -> Tensor:
        time = x.shape[1]
        queries, keys, values = self.inputs(x).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        # Spare distances make the product's rows a multiple of 8 long, which tensor cores need.
        span = (2 * time + 7) // 8 * 8
        table = self.position(self.sinusoids[MOST_FRAMES - time :][:span]) * (WIDTH // HEADS) ** -0.5
        by_distance = torch.einsum(
            "bhtd,phd->hbtp", queries + self.position_bias.to(queries.dtype), table.unflatten(1, (HEADS, -1))
        )
        # Reading the rows one element shorter shifts each by one more than the last.
        shifted = by_distance.flatten(2)[..., time : time * span].unflatten(2, (time, -1))[..., :time]
        mixed = functional.scaled_dot_product_attention(
            queries + self.content_bias.to(queries.dtype),
            keys,
            values,
            shifted.transpose(0, 1),
            DROPOUT if self.training else 0,
        )
        y: Tensor = self.output(mixed.transpose(1, 2).flatten(2))
        return y


class FrozenBatchNorm(nn.BatchNorm1d):
    def forward(self, x: Tensor) -> Tensor:
        frames = functional.batch_norm(x.mT, self.running_mean, self.running_var, self.weight, self.bias)
        return frames.mT


def block() -> nn.Module:
    def branch(*layers: nn.Module, scale: float = 1) -> nn.Module:
        return Branch(nn.LayerNorm(WIDTH), *layers, scale=scale, dropout=0)

    def half_step() -> nn.Module:
        inner, outer = nn.Linear(WIDTH, 4 * WIDTH, bias=False), nn.Linear(4 * WIDTH, WIDTH, bias=False)
        return branch(inner, nn.SiLU(), nn.Dropout(DROPOUT), outer, scale=0.5)

    convolution = branch(
        nn.Linear(WIDTH, 2 * WIDTH, bias=False),
        nn.GLU(),
        Convolution1d(WIDTH, WIDTH, 9, padding=4, groups=WIDTH, bias=False),
        FrozenBatchNorm(WIDTH),
        nn.SiLU(),
        nn.Linear(WIDTH, WIDTH, bias=False),
    )
    return Block(half_step(), branch(RelativeAttention()), convolution, half_step(), nn.LayerNorm(WIDTH))


class Block(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        """Module.compile skips the `forward` of PyTorch's own classes."""
        for layer in self:
            x = layer(x)
        return x


def encoder() -> nn.Sequential:
    def stage() -> list[nn.Module]:
        return [Convolution2d(256, 256, 3, 2, 1, groups=256), Convolution2d(256, 256, 1), nn.ReLU()]

    subsampling = Block(
        Convolution2d(1, 256, 3, 2, 1),
        nn.ReLU(),
        *stage(),
        *stage(),
        nn.Linear(256 * BANDS // 8, WIDTH),
        nn.Dropout(DROPOUT),
    )
    return nn.Sequential(subsampling.to(memory_format=torch.channels_last), *(block() for _ in range(24)))


class Cursors(NamedTuple):
    """Each utterance's position in the greedy search."""

    frame: Tensor  # [batch]
    written: Tensor  # [batch]: the number of labels emitted on that frame
    label: Tensor  # [batch]: the last label
    state: Tensor  # [layers, 2, batch, hidden]: the predictor's hidden and cell states before that label


Advance = Callable[[Tensor, Cursors], tuple[Cursors, Tensor]]


class TdtHead(nn.Module):
    """The predictor and joint. As in asr-bench, the longest duration is always the likeliest."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(BLANK + 1, HIDDEN)
        self.lstm = nn.LSTM(HIDDEN, HIDDEN, 2, batch_first=True)
        self.heard = nn.Linear(WIDTH, HIDDEN)
        self.said = nn.Linear(HIDDEN, HIDDEN, bias=False)
        # Two unused outputs make the rows a multiple of 8 long, which tensor cores need.
        self.output = nn.Linear(HIDDEN, BLANK + 8)
        self.output.bias.data[BLANK + 1 + LONGEST] = 8

    def logits(self, summed: Tensor) -> tuple[Tensor, Tensor]:
        tokens, durations, _ = self.output(summed.relu()).split([BLANK + 1, LONGEST + 1, 2], -1)
        return tokens, durations

    def predict(self, labels: Tensor) -> Tensor:
        outputs: Tensor = self.lstm(self.embedding(functional.pad(labels, (1, 0), value=BLANK)))[0]
        return outputs

    def arc_scores(self, encoded: Tensor, predicted: Tensor, labels: Tensor) -> Tensor:
        """The arcs' log-probabilities, [batch, frames, positions, label or blank, durations]."""
        tokens, durations = self.logits(self.heard(encoded)[:, :, None] + self.said(predicted)[:, None])
        following = functional.pad(labels, (0, 1), value=BLANK)
        classes = torch.stack([following, torch.full_like(following, BLANK)], 2)
        chosen = tokens.log_softmax(3, torch.float32).gather(3, classes[:, None].expand(*tokens.shape[:3], 2))
        return chosen[..., None] + durations.log_softmax(3, torch.float32)[..., None, :]

    def advance(self, frames: Tensor, cursors: Cursors) -> tuple[Cursors, Tensor]:
        """One round of the search. Returns what each utterance emitted. It never waits for the device."""
        x, states = self.embedding(cursors.label), []
        for state, weights in zip(cursors.state, self.lstm.all_weights, strict=True):
            x, cell = torch.lstm_cell(x, state.unbind(), *weights)
            states += [x, cell]
        heard = frames.take_along_dim(cursors.frame.clamp(max=frames.shape[1] - 1)[:, None, None], 1)[:, 0]
        token, duration = (each.argmax(1) for each in self.logits(heard + self.said(x)))
        found = (token != BLANK) & (cursors.frame < frames.shape[1])
        stays = found & (duration == 0) & (cursors.written + 1 < MOST_LABELS_A_FRAME)
        moved = Cursors(
            cursors.frame + torch.where(stays, 0, duration.clamp(min=1)),
            (cursors.written + 1) * stays,
            torch.where(found, token, cursors.label),
            torch.where(found[:, None], torch.stack(states).view_as(cursors.state), cursors.state),
        )
        return moved, torch.where(found, token, BLANK)

    def search(self, encoded: Tensor, advance: Advance) -> list[list[int]]:
        """Greedy decoding. It waits only after the rounds that are sure to be needed."""
        frames = self.heard(encoded)
        frame = torch.zeros(len(frames), dtype=torch.long, device=frames.device)
        cursors = Cursors(frame, frame.clone(), frame + BLANK, frames.new_zeros(2, 2, len(frames), HIDDEN))
        labels = []
        left = frames.shape[1]
        while left > 0:
            for _ in range(0, left, LONGEST):
                cursors, label = advance(frames, cursors)
                labels.append(label)
            left = frames.shape[1] - int(cursors.frame.min())
        return [[each for each in row if each != BLANK] for row in torch.stack(labels, 1).tolist()]


def next_column(recent: Tensor, arriving: Tensor, staying: Tensor) -> Tensor:
    """Puts one more frame's forward variables before those of `recent`, [batch, positions, LONGEST].

    `arriving` has the arcs from those frames, [batch, positions, label or blank, LONGEST]. `staying` is the
    cumulative sum of this frame's labels of duration 0, [batch, positions].
    """
    labels, blanks = (recent[:, :, None] + arriving).logsumexp(3).unbind(2)
    arrived = torch.logaddexp(labels[:, :-1], blanks[:, 1:])
    column = (torch.cat([blanks[:, :1], arrived], 1) - staying).logcumsumexp(1) + staying
    return torch.cat([column[..., None], recent[..., :-1]], 2)


def lattice_loss(scores: Tensor, advance: Callable[[Tensor, Tensor, Tensor], Tensor] = next_column) -> Tensor:
    """The summed TDT loss of `TdtHead.arc_scores`, by a scan over time."""
    frames = scores.shape[1]
    delayed = [
        functional.pad(scores[..., duration], (0, 0, 0, 0, duration - 1, 0))[:, :frames]
        for duration in range(1, LONGEST + 1)
    ]
    *arriving, leaving = torch.stack(delayed, 4).unbind(1)
    first, *staying = functional.pad(scores[:, :, :-1, 0, 0].cumsum(2), (1, 0)).unbind(1)
    recent = functional.pad(first[..., None], (0, LONGEST - 1), value=IMPOSSIBLE)
    for arcs in zip(arriving, staying, strict=True):
        recent = advance(recent, *arcs)
    return -(recent[:, -1] + leaving[:, -1, 1]).logsumexp(1).sum()

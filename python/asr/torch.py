"""CTC, RNN-T and TDT losses for PyTorch, on the CPU and on NVIDIA GPUs.

Every loss applies its own log-softmax, so it takes raw logits or log-probabilities alike. It computes in
float32. A loss is infinite if its utterance has no alignment, and NaN if any logit is NaN. Such an utterance
gets no gradient.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import torch
from torch import Tensor

from asr import _native
from asr._autograd import Lengths, apply_loss, targets_of
from asr._native import PruningBounds

__all__ = [
    "CTCLoss",
    "PruningBounds",
    "RNNTLoss",
    "ctc_loss",
    "empty_cache",
    "fused_rnnt_loss",
    "fused_tdt_loss",
    "pruned_rnnt_loss",
    "rnnt_loss",
    "simple_rnnt_loss",
    "tdt_loss",
]

Reduction: TypeAlias = Literal["none", "mean", "sum"]
Activation: TypeAlias = Literal["tanh", "relu"]

DURATIONS = (0, 1, 2, 3, 4)


def _reduce(losses: Tensor, reduction: Reduction) -> Tensor:
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"the reduction must be 'none', 'mean' or 'sum', not {reduction!r}")
    if reduction == "none":
        return losses
    return losses.mean() if reduction == "mean" else losses.sum()


def _require_shape(tensor: Tensor, name: str, *axes: str) -> None:
    if tensor.dim() != len(axes):
        raise ValueError(f"{name} must be [{', '.join(axes)}], not {list(tensor.shape)}")


def _blank_index(blank: int, tokens: int) -> int:
    return tokens + blank if blank < 0 else blank


def _checked_fast_emit(fast_emit: float) -> float:
    if not 0 <= fast_emit <= 100:
        raise ValueError(f"fast_emit must be from 0 to 100, not {fast_emit}")
    return fast_emit


def _is_relu(activation: Activation) -> bool:
    if activation not in ("tanh", "relu"):
        raise ValueError(f"the activation must be 'tanh' or 'relu', not {activation!r}")
    return activation == "relu"


def _encoder_and_predictor(frames: Tensor, positions: Tensor, batch: _native.Targets) -> list[Tensor]:
    """The predictor's rows are cut to those of the longest transcript."""
    _require_shape(frames, "encoder_out or am", "batch", "time", "width")
    _require_shape(positions, "predictor_out or lm", "batch", "labels + 1", "width")
    return [frames, positions if positions.shape[1] == batch.positions else positions[:, : batch.positions]]


def _joint_inputs(
    encoder_out: Tensor, predictor_out: Tensor, weight: Tensor, bias: Tensor | None, batch: _native.Targets
) -> list[Tensor]:
    _require_shape(weight, "the weight", "classes", "width")
    return [
        *_encoder_and_predictor(encoder_out, predictor_out, batch),
        weight,
        weight.new_zeros(len(weight)) if bias is None else bias,
    ]


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: Reduction = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """As `torch.nn.functional.ctc_loss`. `log_probs` is [time, batch, classes], or [time, classes].

    Unlike PyTorch's, it normalises its input. So raw logits give the same result and skip a log-softmax, but
    scores that are unnormalised on purpose, as with label priors, do not.
    """
    if log_probs.dim() == 2:
        loss = ctc_loss(
            log_probs[:, None],
            targets.reshape(1, -1),
            input_lengths,
            target_lengths,
            blank,
            reduction,
            zero_infinity,
        )
        return loss.reshape(())
    _require_shape(log_probs, "log_probs", "time", "batch", "classes")
    batch = targets_of(targets, input_lengths, target_lengths)
    # A batch-first model's output arrives transposed. Neither layout is copied.
    time_major = log_probs.is_contiguous()
    losses = apply_loss(
        batch,
        lambda call: call.ctc(batch, blank, time_major),
        [log_probs if time_major else log_probs.transpose(0, 1)],
    )
    if zero_infinity:
        losses = losses.masked_fill(losses.isinf(), 0)
    if reduction == "mean":
        losses = losses / torch.as_tensor(target_lengths).reshape(-1).to(losses, non_blocking=True).clamp(
            min=1
        )
    return _reduce(losses, reduction)


def rnnt_loss(
    logits: Tensor,
    targets: Tensor,
    logit_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = -1,
    clamp: float = -1,
    reduction: Reduction = "mean",
    fused_log_softmax: bool = True,
    *,
    fast_emit: float = 0,
) -> Tensor:
    """As `torchaudio.functional.rnnt_loss`. `logits` is [batch, time, labels + 1, classes].

    `fast_emit` is FastEmit's lambda. Without `fused_log_softmax`, the logits must come from a log-softmax,
    before which the gradient equals torchaudio's.
    """
    _require_shape(logits, "the logits", "batch", "time", "labels + 1", "classes")
    if not fused_log_softmax and (
        clamp > 0 or logits.detach()[:, 0, 0].float().logsumexp(1).abs().max() > 0.05
    ):
        raise NotImplementedError(
            "without fused_log_softmax, the logits must come from a log-softmax, and cannot be clamped"
        )
    batch = targets_of(targets, logit_lengths, target_lengths)
    options = _blank_index(blank, logits.shape[3]), _checked_fast_emit(fast_emit)
    return _reduce(
        apply_loss(batch, lambda call: call.transducer(batch, *options, None, 0, False), [logits], clamp),
        reduction,
    )


def tdt_loss(
    logits: Tensor,
    targets: Tensor,
    logit_lengths: Lengths,
    target_lengths: Lengths,
    durations: Sequence[int] = DURATIONS,
    blank: int = -1,
    reduction: Reduction = "mean",
    *,
    sigma: float = 0,
    fast_emit: float = 0,
) -> Tensor:
    """The token-and-duration transducer loss, as in NeMo.

    `logits` is [batch, time, labels + 1, tokens + durations]. A `blank` of -1 is the last token.
    """
    _require_shape(logits, "the logits", "batch", "time", "labels + 1", "tokens + durations")
    batch = targets_of(targets, logit_lengths, target_lengths)
    options = _blank_index(blank, logits.shape[3] - len(durations)), _checked_fast_emit(fast_emit)
    return _reduce(
        apply_loss(batch, lambda call: call.transducer(batch, *options, durations, sigma, False), [logits]),
        reduction,
    )


def fused_rnnt_loss(
    encoder_out: Tensor,
    predictor_out: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    targets: Tensor,
    logit_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = -1,
    reduction: Reduction = "mean",
    *,
    activation: Activation = "tanh",
    fast_emit: float = 0,
) -> Tensor:
    """`rnnt_loss` of `linear(activation(encoder_out[:, :, None] + predictor_out[:, None]), weight, bias)`.

    Those logits are never stored. `encoder_out` is [batch, time, width], and `predictor_out` [batch, labels +
    1, width].
    """
    batch = targets_of(targets, logit_lengths, target_lengths)
    inputs = _joint_inputs(encoder_out, predictor_out, weight, bias, batch)
    options = _blank_index(blank, len(weight)), _checked_fast_emit(fast_emit)
    return _reduce(
        apply_loss(
            batch, lambda call: call.transducer(batch, *options, None, 0, _is_relu(activation)), inputs
        ),
        reduction,
    )


def fused_tdt_loss(
    encoder_out: Tensor,
    predictor_out: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    targets: Tensor,
    logit_lengths: Lengths,
    target_lengths: Lengths,
    durations: Sequence[int] = DURATIONS,
    blank: int = -1,
    reduction: Reduction = "mean",
    *,
    activation: Activation = "tanh",
    sigma: float = 0,
    fast_emit: float = 0,
) -> Tensor:
    """`tdt_loss`, fused with the joint network as in `fused_rnnt_loss`."""
    batch = targets_of(targets, logit_lengths, target_lengths)
    inputs = _joint_inputs(encoder_out, predictor_out, weight, bias, batch)
    options = _blank_index(blank, len(weight) - len(durations)), _checked_fast_emit(fast_emit)
    return _reduce(
        apply_loss(
            batch,
            lambda call: call.transducer(batch, *options, durations, sigma, _is_relu(activation)),
            inputs,
        ),
        reduction,
    )


def simple_rnnt_loss(
    am: Tensor,
    lm: Tensor,
    targets: Tensor,
    logit_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = -1,
    reduction: Reduction = "mean",
    *,
    prune_range: int = 5,
    fast_emit: float = 0,
) -> tuple[Tensor, PruningBounds]:
    """The first stage of pruned RNN-T, as in k2: `rnnt_loss` of `am[:, :, None] + lm[:, None]`.

    It also returns the `prune_range` label positions that each frame keeps, for `pruned_rnnt_loss`. Train on
    both losses.
    """
    batch = targets_of(targets, logit_lengths, target_lengths)
    inputs = _encoder_and_predictor(am, lm, batch)
    options = _blank_index(blank, am.shape[2]), _checked_fast_emit(fast_emit)
    if prune_range < 1:
        raise ValueError(f"prune_range must be positive, not {prune_range}")
    bounds = PruningBounds()
    return _reduce(
        apply_loss(batch, lambda call: call.simple(batch, *options, prune_range, bounds), inputs), reduction
    ), bounds


def pruned_rnnt_loss(
    encoder_out: Tensor,
    predictor_out: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    bounds: PruningBounds,
    targets: Tensor,
    logit_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = -1,
    reduction: Reduction = "mean",
    *,
    activation: Activation = "tanh",
    fast_emit: float = 0,
) -> Tensor:
    """`fused_rnnt_loss` over only the paths within `bounds`, so it is never below that."""
    batch = targets_of(targets, logit_lengths, target_lengths)
    inputs = _joint_inputs(encoder_out, predictor_out, weight, bias, batch)
    options = _blank_index(blank, len(weight)), _checked_fast_emit(fast_emit)
    return _reduce(
        apply_loss(batch, lambda call: call.pruned(batch, *options, bounds, _is_relu(activation)), inputs),
        reduction,
    )


def empty_cache() -> None:
    """Frees the workspace that the losses keep for reuse, as `torch.cuda.empty_cache` does PyTorch's."""
    _native.trim_workspaces()


class CTCLoss(torch.nn.Module):
    """As `torch.nn.CTCLoss`."""

    def __init__(self, blank: int = 0, reduction: Reduction = "mean", zero_infinity: bool = False) -> None:
        super().__init__()
        self.blank, self.reduction, self.zero_infinity = blank, reduction, zero_infinity

    def forward(
        self, log_probs: Tensor, targets: Tensor, input_lengths: Lengths, target_lengths: Lengths
    ) -> Tensor:
        return ctc_loss(
            log_probs, targets, input_lengths, target_lengths, self.blank, self.reduction, self.zero_infinity
        )


class RNNTLoss(torch.nn.Module):
    """As `torchaudio.transforms.RNNTLoss`."""

    def __init__(
        self,
        blank: int = -1,
        clamp: float = -1,
        reduction: Reduction = "mean",
        fused_log_softmax: bool = True,
    ) -> None:
        super().__init__()
        self.blank, self.clamp, self.reduction, self.fused_log_softmax = (
            blank,
            clamp,
            reduction,
            fused_log_softmax,
        )

    def forward(
        self, logits: Tensor, targets: Tensor, logit_lengths: Lengths, target_lengths: Lengths
    ) -> Tensor:
        return rnnt_loss(
            logits,
            targets,
            logit_lengths,
            target_lengths,
            self.blank,
            self.clamp,
            self.reduction,
            self.fused_log_softmax,
        )

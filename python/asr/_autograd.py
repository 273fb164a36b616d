"""Connects the native losses to PyTorch's autograd."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from asr import _native

Lengths: TypeAlias = Tensor | Sequence[int] | int
Forward: TypeAlias = Callable[[_native.LossCall], Tensor]

# CUDA kernels load up to this many bytes at a time.
ALIGNMENT = 16


def _integers(values: Lengths, name: str) -> object:
    tensor = values if isinstance(values, Tensor) else torch.as_tensor(values)
    if tensor.dtype != torch.int64 or tensor.is_cuda:
        if tensor.is_floating_point() and not tensor.eq(tensor.round()).all():
            raise TypeError(f"the {name} must be integers")
        tensor = tensor.to("cpu", torch.int64)
    return to_dlpack(tensor.contiguous())


def targets_of(targets: Tensor, input_lengths: Lengths, target_lengths: Lengths) -> _native.Targets:
    return _native.Targets(
        _integers(targets, "targets"),
        _integers(input_lengths, "input lengths"),
        _integers(target_lengths, "target lengths"),
    )


def _dense(tensor: Tensor) -> Tensor:
    tensor = tensor.float().contiguous()
    return tensor if tensor.data_ptr() % ALIGNMENT == 0 else tensor.clone()


def _start(inputs: Sequence[Tensor], tracked: Sequence[bool], allows_bf16: bool) -> _native.LossCall:
    first = inputs[0]
    gpu, stream = (
        (first.device.index, torch.cuda.current_stream(first.device).cuda_stream)
        if first.is_cuda
        else (-1, 0)
    )
    placement = (gpu, stream, torch.get_num_threads(), allows_bf16)
    return _native.LossCall(placement, [to_dlpack(each.detach()) for each in inputs], tracked)


class _Loss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, options: tuple[Forward, float, bool], *inputs: Tensor) -> Tensor:  # noqa: ANN401
        ctx.options = forward, _, allows_bf16 = options
        ctx.call = _start(inputs, ctx.needs_input_grad[1:], allows_bf16)
        ctx.save_for_backward(*inputs)
        return forward(ctx.call)

    @staticmethod
    def backward(ctx: Any, dlosses: Tensor) -> tuple[Tensor | None, ...]:  # noqa: ANN401
        if torch.is_grad_enabled():
            raise NotImplementedError("asr's losses have no second derivative; leave out create_graph")
        forward, clamp, allows_bf16 = ctx.options
        inputs = ctx.saved_tensors  # PyTorch raises here if one has been changed in place.
        call, ctx.call = ctx.call, None
        if call is None:  # With retain_graph, the first backward pass has used up what the forward pass kept.
            call = _start(inputs, ctx.needs_input_grad[1:], allows_bf16)
            forward(call)
        if clamp <= 0:
            return None, *call.backward(to_dlpack(_dense(dlosses.detach())))
        # torchaudio clamps each utterance's own gradient, before it is weighted.
        (gradient,) = call.backward(
            to_dlpack(torch.ones(len(dlosses), dtype=torch.float32, device=dlosses.device))
        )
        return None, gradient.clamp_(-clamp, clamp).mul_(dlosses.view(-1, 1, 1, 1))


def _autocasts(tensor: Tensor) -> bool:
    # Unlike torch.is_autocast_enabled(device_type), this works in every version of PyTorch.
    one = tensor.new_empty(1, 0, dtype=torch.float32)
    return bool(torch.mm(one, one.T).dtype != torch.float32)


def apply_loss(forward: Forward, inputs: Sequence[Tensor], clamp: float = 0) -> Tensor:
    """Returns each utterance's loss, in float32. With four inputs, they are those of a joint network."""
    for tensor in inputs:
        if tensor.device.type not in ("cpu", "cuda") or not tensor.is_floating_point():
            raise TypeError(
                f"asr's losses take floats on a CPU or an NVIDIA GPU, not {tensor.dtype} on {tensor.device}"
            )
    allows_bf16 = len(inputs) == 4 and (inputs[0].element_size() == 2 or _autocasts(inputs[0]))
    tracks = torch.is_grad_enabled()
    losses: Tensor = _Loss.apply(
        (forward, clamp, allows_bf16), *(_dense(each if tracks else each.detach()) for each in inputs)
    )
    return losses

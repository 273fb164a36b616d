"""Connects the native losses to PyTorch's autograd."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from asr import _native

Lengths: TypeAlias = Tensor | Sequence[int] | int
Forward: TypeAlias = Callable[[_native.LossCall], None]
Result = TypeVar("Result")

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
    if tensor.dtype != torch.float32 or not tensor.is_contiguous():
        tensor = tensor.float().contiguous()
    return tensor if tensor.data_ptr() % ALIGNMENT == 0 else tensor.clone()


class _Job(NamedTuple):
    forward: Forward
    utterances: int
    clamp: float
    allows_bf16: bool


def _with_room(device: torch.device, work: Callable[[], Result]) -> Result:
    """Our workspace cannot use the GPU memory that PyTorch has cached, so that is freed if ours runs out."""
    try:
        return work()
    except MemoryError:
        if device.type != "cuda":
            raise
    torch.cuda.empty_cache()
    try:
        return work()
    except MemoryError as error:
        raise torch.cuda.OutOfMemoryError(str(error)) from None


def _run_forward(
    job: _Job, inputs: Sequence[Tensor], tracked: Sequence[bool]
) -> tuple[_native.LossCall, Tensor]:
    first = inputs[0]
    gpu, stream = -1, 0
    if first.is_cuda:
        if torch.cuda.is_current_stream_capturing():
            raise NotImplementedError("asr's losses cannot be captured in a CUDA graph; call them outside it")
        gpu, stream = first.device.index, torch.cuda.current_stream(first.device).cuda_stream
    losses = first.new_empty(job.utterances)
    placement = (gpu, stream, torch.get_num_threads(), job.allows_bf16)
    call = _native.LossCall(
        placement, [to_dlpack(each.detach()) for each in inputs], tracked, to_dlpack(losses.detach())
    )
    job.forward(call)
    return call, losses


class _Loss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, job: _Job, *inputs: Tensor) -> Tensor:  # noqa: ANN401
        ctx.job = job
        ctx.call, losses = _with_room(
            inputs[0].device, lambda: _run_forward(job, inputs, ctx.needs_input_grad[1:])
        )
        ctx.save_for_backward(*inputs)
        return losses

    @staticmethod
    def backward(ctx: Any, dlosses: Tensor) -> tuple[Tensor | None, ...]:  # noqa: ANN401
        if torch.is_grad_enabled():
            raise NotImplementedError("asr's losses have no second derivative; leave out create_graph")
        inputs = ctx.saved_tensors  # PyTorch raises here if one has been changed in place.
        job, tracked = ctx.job, ctx.needs_input_grad[1:]
        # torchaudio clamps each utterance's own gradient, before it is weighted.
        weights = _dense(torch.ones_like(dlosses) if job.clamp > 0 else dlosses)

        def run_backward() -> list[Tensor | None]:
            # A backward pass uses up what the forward pass kept, so with retain_graph that runs again.
            call, ctx.call = ctx.call or _run_forward(job, inputs, tracked)[0], None
            if len(inputs) == 1 and not dlosses.is_cuda:
                buffers = [call.pooled_host_buffer()]
            else:
                buffers = [
                    torch.empty_like(each) if needed else None
                    for each, needed in zip(inputs, tracked, strict=True)
                ]
            call.backward(to_dlpack(weights), [to_dlpack(each) for each in buffers if each is not None])
            return buffers

        gradients = _with_room(dlosses.device, run_backward)
        if job.clamp > 0 and gradients[0] is not None:
            gradients[0].clamp_(-job.clamp, job.clamp).mul_(dlosses.view(-1, 1, 1, 1))
        return None, *gradients


def _autocasts(tensor: Tensor) -> bool:
    # Unlike torch.is_autocast_enabled(device_type), this works in every version of PyTorch.
    one = tensor.new_empty(1, 0, dtype=torch.float32)
    return bool(torch.mm(one, one.T).dtype != torch.float32)


def apply_loss(
    batch: _native.Targets, forward: Forward, inputs: Sequence[Tensor], clamp: float = 0
) -> Tensor:
    """Returns each utterance's loss, in float32. With four inputs, they are those of a joint network."""
    for tensor in inputs:
        if tensor.device.type not in ("cpu", "cuda") or not tensor.is_floating_point():
            raise TypeError(
                f"asr's losses take floats on a CPU or an NVIDIA GPU, not {tensor.dtype} on {tensor.device}"
            )
    allows_bf16 = len(inputs) == 4 and (inputs[0].element_size() == 2 or _autocasts(inputs[0]))
    tracks = torch.is_grad_enabled()
    losses: Tensor = _Loss.apply(
        _Job(forward, batch.utterances, clamp, allows_bf16),
        *(_dense(each if tracks else each.detach()) for each in inputs),
    )
    return losses

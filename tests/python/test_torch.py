"""asr.torch against PyTorch, torchaudio, and a TDT recursion written out."""

import itertools
import weakref

import asr.torch as ours
import pytest
import torch
import torchaudio
from torch.nn import functional

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
FRAMES, LABELS = [12, 7, 9], [3, 5, 1]


@pytest.fixture(autouse=True, params=DEVICES)
def device(request):
    torch.manual_seed(0)
    return request.param


def batch_on(device):
    targets = torch.randint(1, 6, (3, 5), dtype=torch.int32, device=device)
    return targets, *(torch.tensor(each, dtype=torch.int32, device=device) for each in (FRAMES, LABELS))


def leaves(device, *shapes):
    return [torch.randn(shape, device=device, requires_grad=True) for shape in shapes]


def assert_same(loss, reference, inputs):
    torch.testing.assert_close(loss, reference, rtol=1e-4, atol=1e-4)
    weights = torch.rand_like(loss) + 0.5
    gradients = [torch.autograd.grad(each, inputs, weights, retain_graph=True) for each in (loss, reference)]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)
    assert all(each.abs().sum() > 0 for each in gradients[0])


def joint_logits(encoded, predicted, weight, bias, activation=torch.tanh):
    return functional.linear(activation(encoded[:, :, None] + predicted[:, None]), weight, bias)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("blank", [0, 6])
def test_ctc(device, reduction, batch_first, blank):
    (leaf,) = leaves(device, (3, 14, 7) if batch_first else (14, 3, 7))
    logits = leaf.transpose(0, 1) if batch_first else leaf
    targets = batch_on(device)[0].long()
    joined = torch.cat([row[:count] for row, count in zip(targets, LABELS, strict=True)])
    reference = functional.ctc_loss(logits.log_softmax(2), targets, FRAMES, LABELS, blank, reduction)
    assert_same(ours.ctc_loss(logits, targets, FRAMES, LABELS, blank, reduction), reference, leaf)
    assert_same(
        ours.CTCLoss(blank, reduction)(logits.log_softmax(2), joined, *batch_on(device)[1:]), reference, leaf
    )


def test_ctc_with_no_alignment_no_labels_or_no_batch(device):
    (logits,) = leaves(device, (12, 3, 7))
    arguments = batch_on(device)[0].long(), [12, 2, 9], [3, 5, 0]
    assert ours.ctc_loss(logits, *arguments, reduction="none").isinf().tolist() == [False, True, False]
    reference = functional.ctc_loss(logits.log_softmax(2), *arguments, zero_infinity=True)
    assert_same(ours.ctc_loss(logits, *arguments, zero_infinity=True), reference, logits)
    single = arguments[0][0], torch.tensor(12), torch.tensor(5)
    assert_same(
        ours.ctc_loss(logits[:, 0], *single),
        functional.ctc_loss(logits[:, 0].log_softmax(1), *single),
        logits,
    )


@pytest.mark.parametrize("options", [{}, {"blank": 0, "reduction": "none"}, {"reduction": "sum"}])
def test_rnnt(device, options):
    (logits,) = leaves(device, (3, 12, 6, 7))
    batch = batch_on(device)
    reference = torchaudio.functional.rnnt_loss(logits, *batch, **options)
    assert_same(ours.rnnt_loss(logits, *batch, **options), reference, logits)
    assert_same(
        ours.RNNTLoss(**options, fused_log_softmax=False)(logits.log_softmax(3), *batch), reference, logits
    )
    padded = functional.pad(logits, (0, 0, 0, 2, 0, 3), value=float("nan"))
    assert_same(ours.rnnt_loss(padded, *batch, **options), reference, logits)


def test_rnnt_clamps_each_utterances_gradient_before_the_mean(device):
    (logits,) = leaves(device, (3, 12, 6, 7))
    batch = batch_on(device)
    (whole,) = torch.autograd.grad(torchaudio.functional.rnnt_loss(logits, *batch, reduction="sum"), logits)
    (clamped,) = torch.autograd.grad(ours.rnnt_loss(logits, *batch, clamp=0.1), logits)
    assert whole.abs().max() > 0.2
    torch.testing.assert_close(clamped, whole.clamp(-0.1, 0.1) / 3, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_fused_and_pruned_rnnt(device, activation):
    joint = leaves(device, (3, 12, 8), (3, 6, 8), (7, 8), (7,))
    am, lm = leaves(device, (3, 12, 7), (3, 6, 7))
    batch = batch_on(device)
    reference = torchaudio.functional.rnnt_loss(joint_logits(*joint, getattr(torch, activation)), *batch)
    assert_same(ours.fused_rnnt_loss(*joint, *batch, activation=activation), reference, joint)
    simple, everything = ours.simple_rnnt_loss(am, lm, *batch, prune_range=6)
    assert_same(simple, torchaudio.functional.rnnt_loss(am[:, :, None] + lm[:, None], *batch), [am, lm])
    assert_same(ours.pruned_rnnt_loss(*joint, everything, *batch, activation=activation), reference, joint)
    narrow = ours.simple_rnnt_loss(am, lm, *batch, prune_range=2)[1]
    assert reference < ours.pruned_rnnt_loss(*joint, narrow, *batch, activation=activation) < float("inf")
    with pytest.raises(ValueError, match="different batch"):
        ours.pruned_rnnt_loss(*joint, narrow, batch[0], [12, 7, 8], LABELS)


def written_out_tdt(logits, targets, frames, labels, durations, sigma):
    tokens, skips = logits[..., :7].log_softmax(-1) - sigma, logits[..., 7:].log_softmax(-1)
    arrivals = {(0, 0): [logits.new_zeros(())]}
    for t, u in itertools.product(range(frames), range(labels + 1)):
        if (t, u) not in arrivals:
            continue
        alpha = torch.stack(arrivals[t, u]).logsumexp(0)
        for index, duration in enumerate(durations):
            if duration > 0:
                arrivals.setdefault((t + duration, u), []).append(
                    alpha + tokens[t, u, 6] + skips[t, u, index]
                )
            if u < labels and t + duration < frames:
                arrivals.setdefault((t + duration, u + 1), []).append(
                    alpha + tokens[t, u, targets[u]] + skips[t, u, index]
                )
    return -torch.stack(arrivals[frames, labels]).logsumexp(0)


def test_tdt(device):
    joint = leaves(device, (3, 12, 8), (3, 6, 8), (10, 8), (10,))
    batch, logits, durations = batch_on(device), joint_logits(*joint), [0, 1, 3]
    rows = zip(logits, batch[0].tolist(), FRAMES, LABELS, strict=True)
    reference = torch.stack([written_out_tdt(*row, durations, 0.05) for row in rows]).mean()
    assert_same(ours.tdt_loss(logits, *batch, durations, sigma=0.05), reference, joint)
    assert_same(ours.fused_tdt_loss(*joint, *batch, durations, sigma=0.05), reference, joint)


def test_autograds_rules_hold(device):
    first, second = leaves(device, (12, 3, 7), (12, 3, 7))
    batch = batch_on(device)
    total = ours.ctc_loss(first, *batch) + ours.ctc_loss(second.half(), *batch)
    ours.empty_cache()
    total.backward(retain_graph=True)
    once = first.grad.clone()
    total.backward(retain_graph=True)
    torch.testing.assert_close(first.grad, 2 * once)
    assert second.grad.abs().sum() > 0
    with pytest.raises(NotImplementedError, match="second derivative"):
        torch.autograd.grad(total, first, create_graph=True)
    with torch.no_grad():
        assert not ours.ctc_loss(first, *batch).requires_grad
        first += 1
    with pytest.raises(RuntimeError, match="inplace"):
        total.backward()


def test_editing_the_losses_does_not_reach_the_backward_pass(device):
    (logits,) = leaves(device, (12, 3, 7))
    logits.data[0, 1, 0] = float("nan")
    losses = ours.ctc_loss(logits, *batch_on(device), reduction="none")
    losses.data.nan_to_num_()
    losses.sum().backward()
    assert (logits.grad.abs().sum((0, 2)) > 0).tolist() == [True, False, True]
    assert logits.grad.isfinite().all()


def test_an_unused_loss_frees_its_inputs(device):
    (logits,) = leaves(device, (12, 3, 7))
    reference = weakref.ref(logits)
    ours.ctc_loss(logits, *batch_on(device), reduction="none")
    del logits
    assert reference() is None


def test_autocast_lets_the_fused_loss_multiply_in_bf16(device):
    joint = leaves(device, (3, 12, 64), (3, 6, 64), (7, 64), (7,))
    batch = batch_on(device)
    exact = ours.fused_rnnt_loss(*joint, *batch)
    with torch.autocast(device, torch.bfloat16):
        rounded = ours.fused_rnnt_loss(*joint, *batch)
    assert 0 < abs(rounded - exact) < 0.02 * exact


def test_wrong_arguments_are_refused(device):
    (logits,) = leaves(device, (3, 12, 6, 7))
    targets = batch_on(device)[0]
    for arguments, mentions in [
        ((targets, [13, 7, 9], LABELS), "too small"),
        ((targets, FRAMES, [3, 6, 1]), "padded to"),
        ((targets, FRAMES[:2], LABELS), "2 input lengths"),
        ((targets[:2], FRAMES[:2], LABELS[:2]), "must be"),
        ((targets + 7, FRAMES, LABELS), "7 classes"),
        ((-targets, FRAMES, LABELS), "targets cannot hold"),
    ]:
        with pytest.raises(ValueError, match=mentions):
            ours.rnnt_loss(logits, *arguments)
    with pytest.raises(ValueError, match="13"):
        ours.ctc_loss(logits[:, :, 0].transpose(0, 1), targets, [13, 7, 9], LABELS)
    with pytest.raises(NotImplementedError, match="log-softmax"):
        ours.rnnt_loss(logits, targets, FRAMES, LABELS, fused_log_softmax=False)

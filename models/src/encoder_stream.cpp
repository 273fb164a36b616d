#include "asr/models/encoder_stream.h"

#include <algorithm>

namespace asr {
namespace {

Index frame_count(const Tensor& frames) { return frames.defined() ? frames.dim(0) : 0; }

// Either may be undefined, which stands for no frames. The result is a new tensor, and so is aligned.
Tensor concatenate_frames(Context& ctx, const Tensor& first, const Tensor& second) {
  const Index split = frame_count(first);
  const Index count = split + frame_count(second);
  if (count == 0) return {};
  Tensor all = Tensor::empty(ctx, {count, (split > 0 ? first : second).dim(1)});
  if (split > 0) all.slice(0, split).copy_from(ctx, first);
  if (count > split) all.slice(split, count).copy_from(ctx, second);
  return all;
}

Sequence as_utterance(Context& ctx, const Tensor& frames) {
  return {frames.reshape({1, frames.dim(0), frames.dim(1)}),
          Lengths(ctx, {static_cast<std::int32_t>(frames.dim(0))})};
}

// Takes and returns [frames, width]. The layer runs as usual on its history and the new frames, padding both
// ends. Outputs that saw padding in place of real frames are dropped.
Tensor stream_layer(Context& ctx, const Layer& layer, Window window, LayerState& state, const Tensor& frames,
                    bool is_last) {
  state.history = concatenate_frames(ctx, state.history, frames);
  const Index inputs = state.history_start + frame_count(state.history);
  if (!is_last) window.pad_after = 0;
  const Index ready = window.output_length(inputs);
  if (ready <= state.outputs) return {};

  const Sequence y = layer.forward(ctx, as_utterance(ctx, state.history), {.state = &state});
  const Index first_output = state.history_start / window.stride;
  Tensor fresh =
      y.values.reshape({y.time(), y.width()}).slice(state.outputs - first_output, ready - first_output);

  // The history always starts at a multiple of the stride.
  const Index needed = std::clamp((ready * window.stride) - window.pad_before, Index{0}, inputs) /
                       window.stride * window.stride;
  state.history = needed < inputs
                      ? state.history.slice(needed - state.history_start, frame_count(state.history))
                      : Tensor();
  state.history_start = needed;
  state.outputs = ready;
  return fresh;
}

}  // namespace

std::optional<Sequence> EncoderStream::feed(Context& ctx, const std::vector<float>& features, bool is_last) {
  // The old states may belong to another context's pool, which could reuse them while this one's kernels run.
  const std::vector<LayerState> held_until_synchronized = states_;
  const Index width = model_->architecture().input().width();
  Tensor frames =
      features.empty() ? Tensor() : Tensor::from_host(ctx, {std::ssize(features) / width, width}, features);
  for (std::size_t i = 0; i < states_.size(); ++i) {
    frames = stream_layer(ctx, model_->encoder().layer(i), model_->architecture().layers[i]->time_window(),
                          states_[i], frames, is_last);
  }
  ctx.synchronize();
  if (!frames.defined()) return std::nullopt;
  return as_utterance(ctx, concatenate_frames(ctx, {}, frames));
}

}  // namespace asr

#pragma once

#include <optional>

#include "asr/models/model.h"

namespace asr {

/// What keeps an architecture from streaming, if anything does: it follows "it cannot stream, because".
std::optional<std::string> obstacle_to_streaming(const Architecture& architecture);

/// Gives, some frames at a time, what a model's encoder would for the whole utterance. All its state is on
/// the host, so each call may have another context.
class EncoderStream {
 public:
  explicit EncoderStream(const Model& model);

  /// [frames, width] in and out. A layer that looks ahead holds frames back, until `is_last`.
  std::vector<float> feed(Context& ctx, std::vector<float> frames, bool is_last);

 private:
  struct Stage {
    Window window;
    Index width = 0;
    std::vector<float> inputs;  // those that outputs to come will see
    Index first_input = 0;      // a multiple of the stride
    Index outputs = 0;          // given so far
    std::vector<float> hidden;  // an LSTM's
    std::vector<float> cell;
  };

  std::vector<float> advance(Context& ctx, std::size_t layer, bool is_last);

  const Network* network_;
  std::vector<Stage> stages_;
};

}  // namespace asr

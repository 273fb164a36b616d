#include "asr/core/tape.h"

#include <algorithm>
#include <utility>

#include "asr/core/check.h"

namespace asr {

Tape::Tape(Context& ctx) : ctx_(ctx), outer_(std::exchange(ctx.tape_, this)) {}

Tape::~Tape() { ctx_.tape_ = outer_; }

Tape* Tape::recording(const Context& ctx,
                      std::initializer_list<std::reference_wrapper<const Tensor>> inputs) {
  const auto tracked = [](const Tensor& input) { return static_cast<bool>(input.gradient()); };
  return std::ranges::any_of(inputs, tracked) ? ctx.tape() : nullptr;
}

void Tape::record(std::vector<Gradient> outputs, Step step) {
  nodes_.push_back({std::move(outputs), std::move(step)});
}

void Tape::backward(const Tensor& losses) {
  require(losses.gradient() && !nodes_.empty(),
          "backward: nothing on this tape leads to the loss; make the tape before the forward pass, and the "
          "optimiser before both");
  const std::vector<float> mean(losses.elements(), 1.0F / static_cast<float>(losses.elements()));
  losses.gradient().tensor(ctx_).upload(ctx_, mean.data(), losses.bytes());
  backward();
}

void Tape::backward() {
  // Taken first, so that a step which throws leaves the tape empty, and one which calls ops is harmless.
  std::vector<Node> nodes = std::exchange(nodes_, {});
  for (; !nodes.empty(); nodes.pop_back()) {
    if (std::ranges::any_of(nodes.back().outputs, &Gradient::reached)) nodes.back().step();
  }
}

}  // namespace asr

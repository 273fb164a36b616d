#include "asr/core/tape.h"

#include <algorithm>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/tape_access.h"

namespace asr {

Tape::Tape(Context& ctx) : ctx_(ctx), outer_(std::exchange(ctx.tape_, this)) {}

Tape::~Tape() { ctx_.tape_ = outer_; }

Tape* Tape::recording(const Context& ctx,
                      std::initializer_list<std::reference_wrapper<const Tensor>> inputs) {
  Tape* const tape = ctx.tape();
  if (tape == nullptr) return nullptr;
  bool tracked = false;
  for (const Tensor& input : inputs) {
    if (const Gradient gradient = input.gradient()) {
      tape->first_uses_.emplace(gradient.slot_.get(), tape->nodes_.size());
      tracked = true;
    }
  }
  return tracked ? tape : nullptr;
}

void Tape::record(std::vector<Gradient> outputs, Step step) {
  nodes_.push_back({std::move(outputs), std::move(step)});
}

Tensor Tape::recompute(Context& ctx, const std::function<Tensor()>& segment) {
  Tape* const tape = ctx.tape();
  if (tape == nullptr) return segment();
  Tensor result;
  {
    const Tape trial(ctx);
    result = segment();
    if (trial.nodes_.empty()) return result;
    for (const auto& [slot, node] : trial.first_uses_) {
      if (!trial.makes(slot)) tape->first_uses_.emplace(slot, tape->nodes_.size());
    }
  }
  const Gradient dy = result.track();
  tape->record({dy}, [&ctx, segment, dy, random = ctx.random()]() mutable {
    Tape again(ctx);
    // Restore the forward pass's state, so that dropout draws the same masks.
    std::swap(ctx.random(), random);
    const Gradient own = segment().gradient();
    std::swap(ctx.random(), random);
    own.tensor(ctx).copy_from(ctx, dy.tensor(ctx));
    again.backward();
  });
  return result;
}

std::function<void()> TapeAccess::detach(Tape& tape) {
  return [&ctx = tape.ctx_, nodes = std::exchange(tape.nodes_, {})]() mutable {
    Tape again(ctx);
    again.nodes_ = std::move(nodes);
    again.backward();
  };
}

bool Tape::makes(const void* slot) const {
  const auto is_it = [=](const Gradient& output) { return output.slot_.get() == slot; };
  return std::ranges::any_of(nodes_,
                             [&](const Node& node) { return std::ranges::any_of(node.outputs, is_it); });
}

void Tape::when_complete(std::span<const Gradient> gradients, Step action) {
  std::size_t first = nodes_.size();
  for (const Gradient& gradient : gradients) {
    if (const auto use = first_uses_.find(gradient.slot_.get()); use != first_uses_.end())
      first = std::min(first, use->second);
  }
  actions_.emplace(first, std::move(action));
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
  // The nodes are moved out first, so that a step which throws leaves the tape empty, and a step which calls
  // ops cannot disturb the loop.
  std::vector<Node> nodes = std::exchange(nodes_, {});
  const auto actions = std::exchange(actions_, {});
  first_uses_.clear();
  deferred_.reset();  // Discard any work left by an earlier backward pass that threw.
  const auto finish_deferred = [this] {
    if (deferred_) deferred_->finish(ctx_);
  };
  for (auto action = actions.begin();; nodes.pop_back()) {
    for (; action != actions.end() && action->first >= nodes.size(); ++action) {
      finish_deferred();
      action->second();
    }
    if (nodes.empty()) break;
    if (std::ranges::any_of(nodes.back().outputs, &Gradient::reached)) nodes.back().step();
  }
  finish_deferred();
}

}  // namespace asr

#pragma once

// The parts of tapes and gradients that are not public.

#include <memory>

#include "asr/core/tape.h"

namespace asr {

/// Work that backward steps put off, so that one launch can do that of many. It may only add to the gradients
/// of parameters, which no later step reads.
class DeferredWork {
 public:
  virtual ~DeferredWork() = default;
  /// Called before each action of `Tape::when_complete`, and at the end of the backward pass.
  virtual void finish(Context& ctx) = 0;
};

struct TapeAccess {
  /// The tape's deferred work, made on first use. All its steps must ask for the same type.
  template <class Work>
  static Work& deferred(Tape& tape) {
    if (!tape.deferred_) tape.deferred_ = std::make_shared<Work>();
    return static_cast<Work&>(*tape.deferred_);
  }

  /// For a gradient's first writer: its buffer, not cleared, which the caller must then fill whole. Undefined
  /// if the buffer exists already, or is larger than this view.
  static Tensor claim(Context& ctx, const Gradient& gradient);

  /// Makes a copy of `original` in another type stand for it in the backward pass.
  static void share_gradient(Tensor& copy, const Tensor& original);
};

}  // namespace asr

#pragma once

// The parts of the autograd tape and of gradients that are not in the public interface.

#include <memory>

#include "asr/core/tape.h"

namespace asr {

/// Work that backward steps postpone, so that one kernel launch can do it for many steps. It may only add to
/// the gradients of parameters, because no later backward step reads those.
class DeferredWork {
 public:
  virtual ~DeferredWork() = default;
  /// Does the postponed work. The tape calls this before each `Tape::when_complete` hook, and at the end of
  /// the backward pass.
  virtual void finish(Context& ctx) = 0;
};

struct TapeAccess {
  /// Returns the tape's deferred work, which is created on first use. All of a tape's steps must ask for the
  /// same type.
  template <class Work>
  static Work& deferred(Tape& tape) {
    if (!tape.deferred_) tape.deferred_ = std::make_shared<Work>();
    return static_cast<Work&>(*tape.deferred_);
  }

  /// Allocates a gradient's buffer without zeroing it; the caller must then overwrite all of it. Returns an
  /// undefined tensor if the buffer already exists, or if the gradient is a view of only part of it.
  static Tensor claim(Context& ctx, const Gradient& gradient);

  /// Makes a gradient that nothing has reached yet accumulate into `buffer`, which the caller has zeroed.
  static void set_buffer(const Gradient& gradient, const Tensor& buffer);

  /// Empties the tape, so that its context can be used for other work. Returns a function that later runs the
  /// backward pass of what it held.
  static std::function<void()> detach(Tape& tape);

  /// Makes `copy`, which is `original` cast to another type, accumulate into `original`'s gradient.
  static void share_gradient(Tensor& copy, const Tensor& original);
};

}  // namespace asr

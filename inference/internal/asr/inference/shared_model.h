#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>

#include "asr/models/model.h"

namespace asr {

/// One copy of a model's weights, and contexts enough for all the threads that run it at once.
class SharedModel {
 public:
  /// A context that nobody else is using. It must not outlive the model.
  using Lease = std::shared_ptr<Context>;

  /// `ctx` must outlive it.
  SharedModel(Context& ctx, const StoredModel& stored);

  const Model& model() const { return model_; }
  Device device() const { return own_.device(); }
  /// The model's own if that is free, or else one like it, made on first need. A preallocated pool is all the
  /// memory that there may be, so its callers wait their turn.
  Lease lease() const;
  /// A stream multiplies a few frames at a time, so from now on every weight keeps its prepared form.
  void prepare_for_streams() const;

 private:
  Context& own_;
  Model model_;
  mutable std::mutex mutex_;
  mutable std::condition_variable returned_;
  mutable std::list<Context> spares_;
  mutable std::list<Context*> idle_;  // the model's own first
  mutable std::list<Context*> leased_;
};

}  // namespace asr

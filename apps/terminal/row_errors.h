#pragma once

#include "asr/inference/manifest_audio.h"

namespace asr::app {

/// Prints and counts the inputs that fail, so that a command can go on with the rest. It starts by printing
/// the manifest's notes and skipped rows. It can be passed as a `RowErrorHandler`.
class RowErrors {
 public:
  explicit RowErrors(const Manifest& inputs);

  void operator()(const Utterance& input, const Error& error) const;
  /// Runs `work`. If that throws an Error, prints it and returns false.
  bool attempt(const Utterance& input, FunctionRef<void()> work) const;
  Index count() const { return count_; }
  /// 0 if every input succeeded, and otherwise 1.
  int exit_status() const { return count_ == 0 ? 0 : 1; }

 private:
  const Manifest& inputs_;
  mutable Index count_;
};

}  // namespace asr::app

#pragma once

#include <memory>

#include "asr/core/context.h"
#include "options/command_line.h"

namespace asr::app {

/// The hardware flags of every subcommand that runs a model.
class ComputeOptions {
 public:
  void define(Options& parent);
  /// Opens one device, and prints which it is and why it was chosen.
  std::unique_ptr<Context> open() const;

  /// The devices that --device names: every visible GPU for "cuda", and none for "auto".
  std::vector<Device> named_devices() const;
  ContextOptions context_options() const;

 private:
  std::string device_ = "auto";
  std::optional<Index> threads_;
  std::string precision_ = "auto";
  std::string pool_ = "grow";
  std::size_t memory_limit_ = 0;
  double memory_fraction_ = 0;
};

}  // namespace asr::app

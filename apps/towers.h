#pragma once

#include "asr/train/job.h"
#include "options/compute.h"

namespace asr::app {

/// The options of a subcommand that can compute on several towers.
class TowerOptions {
 public:
  void define(Options& options);
  /// Says which devices it uses and why, then runs `body` on each. Returns the leading tower's context, or
  /// null in the other processes of a job.
  std::unique_ptr<Context> run(TowerBody body) const;

 private:
  struct Choice {
    std::vector<Device> devices;  // one for each of this process's towers
    std::string why;
  };

  Choice choose_for_rank(const Seat& seat) const;
  Choice choose_for_machine() const;
  ContextOptions share_of_machine(const Seat& seat, const Choice& choice) const;

  ComputeOptions compute_;
  std::optional<Index> towers_;
  std::optional<double> timeout_seconds_;
};

}  // namespace asr::app

#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <typeinfo>

#include "asr/core/context_access.h"
#include "asr/core/shape.h"
#include "asr/core/stopwatch.h"
#include "asr/core/timeline.h"

namespace asr {

/// A profiler that records where a context's time goes, for as long as this object exists. When a context has
/// no profiler, the Step, Span and Product scopes do nothing.
class Profile {
 public:
  struct Row {
    std::string name;
    Index calls = 0;
    double seconds = 0;
    /// The part of `seconds` that was spent in matrix multiplication, averaged over the context's threads. It
    /// is measured only on the CPU.
    double product_seconds = 0;
    double product_flops = 0;
  };

  struct Summary {
    Row steps;
    /// One row for each span name, longest first. Time outside all spans counts only in `steps`.
    std::vector<Row> spans;
  };

  /// A scope that times one unit of work, such as a training step.
  class Step {
   public:
    explicit Step(Context& ctx) : profile_(opened(ctx, 0, "step")) {}
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step() { close(profile_); }

   private:
    Profile* profile_;
  };

  /// A scope that times part of a step, such as a kernel. Spans nested in it, even on its worker threads,
  /// count as part of it and are not listed separately.
  class Span {
   public:
    /// The string `name` must outlive the profiler.
    Span(Context& ctx, const char* name) : profile_(opened(ctx, 1, name)) {}
    Span(const Span&) = delete;
    Span& operator=(const Span&) = delete;
    ~Span() { close(profile_); }

   private:
    Profile* profile_;
  };

  /// A scope that times one matrix multiplication inside a span. `threads` is the number of threads that the
  /// multiplication keeps busy. Any of the span's worker threads may create the scope.
  class Product {
   public:
    Product(Context& ctx, int threads, Index rows, Index depth, Index columns)
        : profile_(ContextAccess::profile(ctx)), threads_(threads), flops_(2 * rows * depth * columns) {
      if (profile_ != nullptr && profile_->depth_ == 2) clock_.emplace();
    }
    Product(const Product&) = delete;
    Product& operator=(const Product&) = delete;
    ~Product() {
      if (!clock_) return;
      profile_->product_thread_seconds_ += threads_ * clock_->seconds();
      profile_->product_flops_ += flops_;
    }

   private:
    Profile* profile_;
    int threads_;
    Index flops_;
    std::optional<Stopwatch> clock_;
  };

  /// The context must outlive the profiler.
  explicit Profile(Context& ctx);
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile();

  /// Waits for the device, and returns the totals of the steps so far. No step may still be open.
  Summary summarize();

 private:
  static Profile* opened(Context& ctx, int depth, const char* name) {
    Profile* const profile = ContextAccess::profile(ctx);
    if (profile == nullptr || profile->depth_ != depth) return nullptr;
    profile->begin(name);
    return profile;
  }
  static void close(Profile* profile) noexcept {
    if (profile != nullptr) profile->end();
  }

  void begin(const char* name);
  void end() noexcept;
  void read_marks();

  Context& ctx_;
  Profile* outer_;
  std::unique_ptr<Timeline> timeline_;
  int depth_ = 0;  // The nesting depth: 1 inside a step, and 2 inside a span.
  Row steps_{"step"};
  std::map<std::string, Row, std::less<>> spans_;
  std::vector<Row*> marked_;  // The row of each span of the latest step, in order.
  std::atomic<double> product_thread_seconds_ = 0;
  std::atomic<Index> product_flops_ = 0;
};

/// Returns a type's name without its namespaces, such as "LstmForward".
std::string short_name(const std::type_info& type);

}  // namespace asr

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

/// Where a context's time goes, for as long as this lives. With no profile, the scopes below do nothing.
class Profile {
 public:
  struct Row {
    std::string name;
    Index calls = 0;
    double seconds = 0;
    /// The part of them in matrix products, as a mean over the context's threads. Only the CPU tells.
    double product_seconds = 0;
    double product_flops = 0;
  };

  struct Summary {
    Row steps;
    std::vector<Row> spans;  ///< Longest first. The rest of the steps' time lies between them.
  };

  /// A piece of the work that is measured.
  class Step {
   public:
    explicit Step(Context& ctx) : profile_(opened(ctx, 0, "step")) {}
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step() { close(profile_); }

   private:
    Profile* profile_;
  };

  /// A part of a step, such as a kernel. It includes any spans within it, even those of its worker threads.
  class Span {
   public:
    /// `name` must outlive the profile.
    Span(Context& ctx, const char* name) : profile_(opened(ctx, 1, name)) {}
    Span(const Span&) = delete;
    Span& operator=(const Span&) = delete;
    ~Span() { close(profile_); }

   private:
    Profile* profile_;
  };

  /// A matrix product within a span, which keeps so many threads busy. Any of them may make it.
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

  /// `ctx` must outlive it.
  explicit Profile(Context& ctx);
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile();

  /// Of the steps so far, none of which may be open. It waits for the device.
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
  int depth_ = 0;  // 1 in a step, 2 in a span
  Row steps_{"step"};
  std::map<std::string, Row, std::less<>> spans_;
  std::vector<Row*> marked_;  // the latest step's spans, in order
  std::atomic<double> product_thread_seconds_ = 0;
  std::atomic<Index> product_flops_ = 0;
};

/// Without its namespaces: "LstmForward".
std::string short_name(const std::type_info& type);

}  // namespace asr

#include "asr/core/profile.h"

#include <algorithm>
#include <utility>

#include "asr/core/process.h"

namespace asr {
namespace {

class HostTimeline final : public Timeline {
 public:
  void begin(const char* /*name*/) override {
    if (marks_.empty()) clock_.lap();
    // Also reserve room for the marks of `end`, which must not throw.
    if (marks_.capacity() < marks_.size() + 3) marks_.reserve((2 * marks_.size()) + 3);
    marks_.push_back(clock_.seconds());
  }
  void end() noexcept override { marks_.push_back(clock_.seconds()); }
  std::vector<double> take_marks() override { return std::exchange(marks_, {}); }

 private:
  Stopwatch clock_;
  std::vector<double> marks_;
};

}  // namespace

Profile::Profile(Context& ctx)
    : ctx_(ctx),
      outer_(ContextAccess::profile(ctx)),
      timeline_(ctx.device() == Device::cpu() ? std::make_unique<HostTimeline>() : gpu_timeline(ctx)) {
  ContextAccess::profile(ctx) = this;
}

Profile::~Profile() { ContextAccess::profile(ctx_) = outer_; }

void Profile::begin(const char* name) {
  if (depth_ == 0) {
    read_marks();
  } else {
    marked_.push_back(&spans_.try_emplace(name, Row{name}).first->second);
  }
  timeline_->begin(name);
  ++depth_;
}

void Profile::end() noexcept {
  timeline_->end();
  if (--depth_ == 0) return;
  const double seconds = product_thread_seconds_.exchange(0) / ctx_.threads();
  const auto flops = static_cast<double>(product_flops_.exchange(0));
  for (Row* row : {marked_.back(), &steps_}) {
    row->product_seconds += seconds;
    row->product_flops += flops;
  }
}

// Adds the latest step's times to the totals. The timeline's marks are the step's start, then each span's
// start and end, then the step's end.
void Profile::read_marks() {
  const std::vector<double> marks = timeline_->take_marks();
  if (marks.empty()) return;
  ++steps_.calls;
  steps_.seconds += marks.back() - marks.front();
  for (std::size_t i = 0; (2 * i) + 2 < marks.size(); ++i) {
    ++marked_[i]->calls;
    marked_[i]->seconds += marks[(2 * i) + 2] - marks[(2 * i) + 1];
  }
  marked_.clear();
}

Profile::Summary Profile::summarize() {
  read_marks();
  Summary summary{steps_};
  summary.spans.reserve(spans_.size());
  for (const auto& [name, row] : spans_) summary.spans.push_back(row);
  std::ranges::stable_sort(summary.spans, std::greater(), &Row::seconds);
  return summary;
}

std::string short_name(const std::type_info& type) {
  const std::string name = demangled_name(type);
  return name.substr(name.rfind(':') + 1);
}

}  // namespace asr

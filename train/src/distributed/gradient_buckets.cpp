#include "distributed/gradient_buckets.h"

#include <algorithm>
#include <utility>

namespace asr {

GradientBuckets::GradientBuckets(Communicator& peers, const Parameters& parameters) : peers_(peers) {
  // Small buckets pay the fixed cost of an all-reduce more often, and the last bucket overlaps no
  // computation. The compromise is an eighth of the gradients, up to 32 MiB.
  const Tensor& flat = parameters.flat_gradients();
  const Index enough = std::min(flat.elements() / 8, Index{8} << 20U);
  Index end = flat.elements();
  std::vector<Gradient> members;
  for (auto parameter = parameters.end(); parameter != parameters.begin();) {
    --parameter;
    if (parameters.is_frozen(parameter->name)) continue;
    members.push_back(parameter->value.gradient());
    const Index begin = parameter->value.data() - parameters.flat_values().data();
    if (end - begin < enough && begin > 0) continue;
    buckets_.push_back({flat.slice(begin, end), std::exchange(members, {})});
    end = begin;
  }
}

void GradientBuckets::start_during(Tape& tape) {
  for (Bucket& bucket : buckets_) {
    tape.when_complete(bucket.members, [this, &bucket] {
      bucket.complete = true;
      start_complete_ones();
    });
  }
}

void GradientBuckets::start_complete_ones() {
  for (; started_ < buckets_.size() && buckets_[started_].complete; ++started_)
    peers_.all_reduce_async(buckets_[started_].values);
}

void GradientBuckets::finish() {
  for (Bucket& bucket : buckets_) bucket.complete = true;
  start_complete_ones();
  peers_.wait_all_reduces();
  for (Bucket& bucket : buckets_) bucket.complete = false;
  started_ = 0;
}

}  // namespace asr

#include "distributed/shared_memory.h"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "asr/core/check.h"

namespace asr {
namespace {

constexpr Index chunk = 8192;  // The floats in one piece of work, which fits in the L1 cache.

// Adds the parts in rank order, so that the result does not depend on which thread does the work.
void sum_in_place(std::span<const Tensor> parts, Index first, Index count) {
  float* sum = parts.front().data() + first;
  for (const Tensor& part : parts.subspan(1))
    std::transform(sum, sum + count, part.data() + first, sum, std::plus());
  for (const Tensor& part : parts.subspan(1)) std::copy_n(sum, count, part.data() + first);
}

}  // namespace

struct SharedMemoryCommunicator::Collective {
  explicit Collective(int size) : bytes(size), values(size) {}

  std::vector<std::string> bytes;
  std::vector<Tensor> values;  // Keeps the tensors alive if their owner fails while another writes to them.
  std::atomic<int> arrived = 0;
  std::atomic<Index> taken = 0;  // The number of elements that some thread has claimed to sum.
  std::atomic<Index> summed = 0;
};

std::shared_ptr<SharedMemoryCommunicator::Collective> SharedMemoryCommunicator::arrive(std::string_view bytes,
                                                                                       const Tensor& values) {
  const std::scoped_lock lock(hub_.mutex_);
  const auto entry = hub_.collectives_.try_emplace(calls_++).first;
  if (!entry->second) entry->second = std::make_shared<Collective>(size());
  std::shared_ptr<Collective> collective = entry->second;
  collective->bytes[rank()] = bytes;
  collective->values[rank()] = values;
  if (++collective->arrived == size()) hub_.collectives_.erase(entry);
  return collective;
}

void SharedMemoryCommunicator::wait_for_all(const Collective& collective) {
  monitor_.wait_until([&] { return collective.arrived == size(); });
  const auto [least, most] = std::ranges::minmax(collective.values, {}, &Tensor::elements);
  require(least.elements() == most.elements(), "the towers are out of step: one sums {} values, and one {}",
          least.elements(), most.elements());
}

std::vector<std::string> SharedMemoryCommunicator::all_gather(std::string_view own) {
  const std::shared_ptr<Collective> collective = arrive(own, {});
  wait_for_all(*collective);
  return collective->bytes;
}

void SharedMemoryCommunicator::all_reduce_async(const Tensor& values) { sums_.push_back(arrive({}, values)); }

void SharedMemoryCommunicator::wait_all_reduces() {
  const std::vector<std::shared_ptr<Collective>> sums = std::exchange(sums_, {});
  for (const std::shared_ptr<Collective>& sum : sums) {
    wait_for_all(*sum);
    const Index elements = sum->values.front().elements();
    for (Index first = sum->taken.fetch_add(chunk); first < elements; first = sum->taken.fetch_add(chunk)) {
      const Index count = std::min(chunk, elements - first);
      sum_in_place(sum->values, first, count);
      sum->summed += count;
    }
  }
  for (const std::shared_ptr<Collective>& sum : sums)
    monitor_.wait_until([&] { return sum->summed == sum->values.front().elements(); });
}

}  // namespace asr

#include "towers/shared_memory.h"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "asr/core/check.h"

namespace asr {
namespace {

constexpr Index chunk = 8192;  // floats, which stay in the first-level cache

// In rank order, so that the result does not depend on who does the work.
void sum_in_place(std::span<const Tensor> parts, Index first, Index count) {
  float* sum = parts.front().data() + first;
  for (const Tensor& part : parts.subspan(1))
    std::transform(sum, sum + count, part.data() + first, sum, std::plus());
  for (const Tensor& part : parts.subspan(1)) std::copy_n(sum, count, part.data() + first);
}

}  // namespace

struct SharedMemoryCommunicator::Meeting {
  explicit Meeting(int size) : bytes(size), values(size) {}

  std::vector<std::string> bytes;
  std::vector<Tensor> values;  // held, since their owner may fail while another tower is writing to them
  std::atomic<int> arrived = 0;
  std::atomic<Index> taken = 0;  // elements
  std::atomic<Index> summed = 0;
};

std::shared_ptr<SharedMemoryCommunicator::Meeting> SharedMemoryCommunicator::arrive(std::string_view bytes,
                                                                                    const Tensor& values) {
  const std::scoped_lock lock(hub_.mutex_);
  const auto entry = hub_.meetings_.try_emplace(calls_++).first;
  if (!entry->second) entry->second = std::make_shared<Meeting>(size());
  std::shared_ptr<Meeting> meeting = entry->second;
  meeting->bytes[rank()] = bytes;
  meeting->values[rank()] = values;
  if (++meeting->arrived == size()) hub_.meetings_.erase(entry);
  return meeting;
}

void SharedMemoryCommunicator::wait_for_all(const Meeting& meeting) {
  inquest_.wait_until([&] { return meeting.arrived == size(); });
  const auto [least, most] = std::ranges::minmax(meeting.values, {}, &Tensor::elements);
  require(least.elements() == most.elements(), "the towers are out of step: one sums {} values, and one {}",
          least.elements(), most.elements());
}

std::vector<std::string> SharedMemoryCommunicator::gather(std::string_view own) {
  const std::shared_ptr<Meeting> meeting = arrive(own, {});
  wait_for_all(*meeting);
  return meeting->bytes;
}

void SharedMemoryCommunicator::start_sum(const Tensor& values) { sums_.push_back(arrive({}, values)); }

void SharedMemoryCommunicator::finish_sums() {
  const std::vector<std::shared_ptr<Meeting>> sums = std::exchange(sums_, {});
  for (const std::shared_ptr<Meeting>& sum : sums) {
    wait_for_all(*sum);
    const Index elements = sum->values.front().elements();
    for (Index first = sum->taken.fetch_add(chunk); first < elements; first = sum->taken.fetch_add(chunk)) {
      const Index count = std::min(chunk, elements - first);
      sum_in_place(sum->values, first, count);
      sum->summed += count;
    }
  }
  for (const std::shared_ptr<Meeting>& sum : sums)
    inquest_.wait_until([&] { return sum->summed == sum->values.front().elements(); });
}

}  // namespace asr

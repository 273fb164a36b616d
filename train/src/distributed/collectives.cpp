#include "distributed/collectives.h"

#include <algorithm>

#include "asr/core/error.h"
#include "asr/data/corpus.h"
#include "asr/kernels/parallel.h"
#include "asr/models/tensor_file.h"

namespace asr {

// This is an all-reduce to which the other ranks contribute zeros. It is too rare to need its own collective.
void broadcast_tensors(Context& ctx, Communicator& peers, std::span<const Parameter> tensors) {
  for (const Parameter& tensor : tensors) {
    if (!peers.is_leader()) tensor.value.zero(ctx);
    peers.all_reduce_async(tensor.value);
    peers.wait_all_reduces();
  }
}

int first_to_differ(Communicator& peers, std::span<const std::string_view> parts) {
  const std::vector<std::string> sums = peers.all_gather(checksum_of(parts));
  const auto odd = std::ranges::find_if(sums, [&](const std::string& sum) { return sum != sums.front(); });
  return odd == sums.end() ? 0 : static_cast<int>(odd - sums.begin());
}

int first_to_differ(Context& ctx, Communicator& peers, const Tensor& values) {
  if (peers.size() == 1) return 0;
  const std::vector<float> host = values.to_host(ctx);
  const std::string_view bytes(reinterpret_cast<const char*>(host.data()), std::span(host).size_bytes());
  return first_to_differ(peers, {&bytes, 1});
}

std::vector<std::string> all_gather_lists(Communicator& peers, std::span<const std::string> own) {
  std::string packed;
  for (const std::string& item : own) packed.append(std::to_string(item.size())).append(":").append(item);
  std::vector<std::string> all;
  for (const std::string& list : peers.all_gather(packed)) {
    for (std::size_t at = 0; at < list.size(); at += all.back().size()) {
      const std::size_t colon = list.find(':', at);
      all.push_back(list.substr(colon + 1, std::stoul(list.substr(at, colon - at))));
      at = colon + 1;
    }
  }
  return all;
}

void measure_together(Manifest& corpus, Communicator& peers, int threads,
                      FunctionRef<Measurement(const Utterance&)> measure) {
  // The work is done in rounds of limited size, so that no replica waits for another until the timeout.
  constexpr Index max_per_replica = 1024;
  constexpr char fault = '!';
  const Index count = std::ssize(corpus.utterances);
  // Each finding is either '!' and an error message, or '=' and the bytes of a Measurement.
  std::vector<std::string> findings;
  while (std::ssize(findings) < count) {
    const Index round = std::min(count - std::ssize(findings), max_per_replica * peers.size());
    const auto start_of = [&](Index rank) { return std::ssize(findings) + (round * rank / peers.size()); };
    const Index first = start_of(peers.rank());
    std::vector<std::string> own(start_of(peers.rank() + 1) - first);
    kernels::parallel_for(threads, std::ssize(own), [&](Index i) {
      try {
        const Measurement found = measure(corpus.utterances[first + i]);
        own[i].assign("=").append(reinterpret_cast<const char*>(&found), sizeof found);
      } catch (const Error& error) {
        own[i] = fault + std::string(error.what());
      }
    });
    std::ranges::move(all_gather_lists(peers, own), std::back_inserter(findings));
  }
  keep_if_valid(corpus, 1, [&](Utterance& utterance) {
    const std::string& finding = findings[&utterance - corpus.utterances.data()];
    if (finding.front() == fault) throw Error(finding.substr(1));
    std::memcpy(&utterance.measured, &finding[1], sizeof utterance.measured);
  });
}

}  // namespace asr

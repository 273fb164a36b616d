#include "replicas.h"

#include <algorithm>

#include "asr/core/error.h"
#include "asr/data/corpus.h"
#include "asr/kernels/parallel.h"
#include "asr/models/tensor_file.h"

namespace asr {

// As a sum to which the others give zeros, since this is done too seldom to deserve a collective of its own.
void copy_from_leader(Context& ctx, Communicator& peers, std::span<const Parameter> tensors) {
  for (const Parameter& tensor : tensors) {
    if (!peers.leads()) tensor.value.zero(ctx);
    peers.start_sum(tensor.value);
    peers.finish_sums();
  }
}

int first_to_differ(Communicator& peers, std::span<const std::string_view> parts) {
  const std::vector<std::string> sums = peers.gather(checksum_of(parts));
  const auto odd = std::ranges::find_if(sums, [&](const std::string& sum) { return sum != sums.front(); });
  return odd == sums.end() ? 0 : static_cast<int>(odd - sums.begin());
}

std::vector<std::string> gather_lists(Communicator& peers, std::span<const std::string> own) {
  std::string packed;
  for (const std::string& item : own) packed.append(std::to_string(item.size())).append(":").append(item);
  std::vector<std::string> all;
  for (const std::string& list : peers.gather(packed)) {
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
  constexpr Index most_per_tower = 1024;  // in a round, so that none waits long for another
  constexpr char fault = '!';
  const Index count = std::ssize(corpus.utterances);
  std::vector<std::string> findings;  // the mark and a reason, or another byte and a measurement's
  while (std::ssize(findings) < count) {
    const Index round = std::min(count - std::ssize(findings), most_per_tower * peers.size());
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
    std::ranges::move(gather_lists(peers, own), std::back_inserter(findings));
  }
  keep_if_valid(corpus, 1, [&](Utterance& utterance) {
    const std::string& finding = findings[&utterance - corpus.utterances.data()];
    if (finding.front() == fault) throw Error(finding.substr(1));
    std::memcpy(&utterance.measured, &finding[1], sizeof utterance.measured);
  });
}

}  // namespace asr

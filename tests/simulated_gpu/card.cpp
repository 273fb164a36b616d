#include "simulated_gpu/card.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <sstream>

namespace asr::sim {
namespace {

Card card_from_environment() {
  const std::map<std::string, long Card::*> settings{{"count", &Card::count},
                                                     {"memory_mib", &Card::memory_mib},
                                                     {"taken_mib", &Card::taken_mib},
                                                     {"capability", &Card::capability},
                                                     {"newest_code", &Card::newest_code},
                                                     {"driver", &Card::driver},
                                                     {"cudnn_version", &Card::cudnn_version},
                                                     {"cudnn_cuda_version", &Card::cudnn_cuda_version},
                                                     {"cudnn_parts_differ", &Card::cudnn_parts_differ},
                                                     {"failing_algorithms", &Card::failing_algorithms},
                                                     {"greedy_workspace_mib", &Card::greedy_workspace_mib},
                                                     {"reverse", &Card::reverse},
                                                     {"swap_gates", &Card::swap_gates},
                                                     {"lstm_fixed_mib", &Card::lstm_fixed_mib},
                                                     {"refuses_bf16_lstm", &Card::refuses_bf16_lstm},
                                                     {"lstm_fault", &Card::lstm_fault},
                                                     {"troubled_card", &Card::troubled_card},
                                                     {"link_fails_at", &Card::link_fails_at},
                                                     {"link_hangs_at", &Card::link_hangs_at},
                                                     {"link_drops_at", &Card::link_drops_at},
                                                     {"kernel_hangs_at", &Card::kernel_hangs_at}};
  const char* text = std::getenv("ASR_SIMULATED_GPU");
  std::istringstream words(text != nullptr ? text : "");
  Card described;
  for (std::string key; std::getline(words >> std::ws, key, '=');) {
    const auto setting = settings.find(key);
    if (setting == settings.end() || !(words >> described.*setting->second))
      fault("ASR_SIMULATED_GPU: cannot read " + key);
  }
  return described;
}

}  // namespace

Card& card() {
  static Card current = card_from_environment();
  return current;
}

// As in CUDA, CUDA_VISIBLE_DEVICES is read up to its first invalid or repeated entry.
std::vector<int> visible_cards() {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  std::vector<int> cards(list == nullptr ? card().count : 0);
  std::iota(cards.begin(), cards.end(), 0);
  std::istringstream entries(list != nullptr ? list : "");
  for (int index = 0;
       entries >> index && index >= 0 && index < card().count && std::ranges::count(cards, index) == 0;
       entries.ignore())
    cards.push_back(index);
  return cards;
}

int default_card() { return visible_cards().empty() ? 0 : visible_cards().front(); }

int& current_card() {
  static thread_local int current = default_card();
  return current;
}

Counters& counters() {
  static Counters current;
  return current;
}

void fault(const std::string& what) {
  std::fprintf(stderr, "simulated GPU: %s\n", what.c_str());
  std::_Exit(fault_status);
}

}  // namespace asr::sim

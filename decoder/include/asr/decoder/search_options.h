#pragma once

namespace asr {

struct SearchOptions {
  int beam = 1;  ///< The hypotheses kept; 1 is the greedy search.
};

}  // namespace asr

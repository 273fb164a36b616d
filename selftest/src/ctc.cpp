#include <algorithm>
#include <cmath>

#include "asr/core/random.h"
#include "asr/selftest/catalog.h"
#include "asr/selftest/log_space.h"

namespace asr::selftest {
namespace {

// The textbook CTC recursion, in log space over 2U + 1 interleaved states.
double loss_of(const double* logits, Index frames, Index classes, const Labels& labels, Index blank) {
  std::vector<Index> states{blank};
  for (const Index label : labels) states.insert(states.end(), {label, blank});
  Doubles alpha{0};
  alpha.resize(states.size(), impossible);
  for (const double* frame = logits; frame < logits + (frames * classes); frame += classes) {
    const double largest = *std::max_element(frame, frame + classes);
    double sum = 0;
    for (Index k = 0; k < classes; ++k) sum += std::exp(frame[k] - largest);
    const double log_sum = std::log(sum);
    for (Index s = std::ssize(states) - 1; s >= 0; --s) {
      if (s >= 1) alpha[s] = log_add(alpha[s], alpha[s - 1]);
      if (s >= 2 && states[s] != states[s - 2]) alpha[s] = log_add(alpha[s], alpha[s - 2]);
      alpha[s] += (frame[states[s]] - largest) - log_sum;
    }
  }
  return labels.empty() ? -alpha.back() : -log_add(alpha.back(), alpha[alpha.size() - 2]);
}

}  // namespace

std::vector<Labels> random_labels(Index batch, Index count, Index classes) {
  Random random(count);
  std::vector<Labels> labels(batch, Labels(count));
  for (Labels& row : labels) {
    for (std::int32_t& label : row) label = static_cast<std::int32_t>(random.below(classes - 1));
  }
  return labels;
}

Case ctc(const CtcSize& size) {
  const Index stride = std::ranges::max(size.lengths) * size.classes;
  return {
      .inputs = {random_sequence("logits", size.lengths, size.classes, size.spread)},
      .run =
          [=](Context& ctx, const std::vector<Tensor>& in) {
            return std::vector{ctc_loss(ctx, {in[0], Lengths(ctx, size.lengths)}, size.labels, size.blank)};
          },
      .reference =
          [=](const std::vector<Doubles>& in) {
            Doubles losses;
            for (Index b = 0; b < std::ssize(size.lengths); ++b) {
              losses.push_back(loss_of(in[0].data() + (b * stride), size.lengths[b], size.classes,
                                       size.labels[b], size.blank.value_or(size.classes - 1)));
            }
            return std::vector<Doubles>{losses};
          },
      .bytes = 4.0 * 3 * static_cast<double>(stride * std::ssize(size.lengths))};
}

}  // namespace asr::selftest

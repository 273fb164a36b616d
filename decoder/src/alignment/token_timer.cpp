#include "asr/decoder/token_timer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

namespace asr {
namespace {

constexpr Index median_reach = 3;

void softmax_into(std::span<const float> scores, float* weights) {
  const float largest = std::ranges::max(scores);
  float sum = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    weights[i] = std::exp(scores[i] - largest);
    sum += weights[i];
  }
  for (std::size_t i = 0; i < scores.size(); ++i) weights[i] /= sum;
}

// Gives each frame mean 0 and variance 1 across the rows.
void standardize_frames(std::span<float> weights, Index frames) {
  const Index rows = std::ssize(weights) / frames;
  std::vector<float> means(frames);
  std::vector<float> scales(frames);
  const auto for_each_weight = [&](const auto& body) {
    for (Index row = 0; row < rows; ++row) {
      for (Index frame = 0; frame < frames; ++frame) body(weights[(row * frames) + frame], frame);
    }
  };
  for_each_weight([&](float weight, Index frame) { means[frame] += weight; });
  for (float& mean : means) mean /= static_cast<float>(rows);
  for_each_weight([&](float& weight, Index frame) {
    weight -= means[frame];
    scales[frame] += weight * weight;
  });
  for (float& scale : scales) scale = scale > 1e-30F ? 1 / std::sqrt(scale / static_cast<float>(rows)) : 0;
  for_each_weight([&](float& weight, Index frame) { weight *= scales[frame]; });
}

// Adds the running median of seven to `sums`, with the row reflected at its ends. Four passes of a bubble
// sort find it with no branches, so the compiler can take several frames at once.
void add_medians(std::span<const float> row, float* sums) {
  const Index last = std::ssize(row) - 1;
  std::vector<float> padded(row.size() + (2 * median_reach));
  std::ranges::copy(row, padded.begin() + median_reach);
  for (Index i = 1; i <= median_reach; ++i) {
    padded[median_reach - i] = row[std::min(i, last)];
    padded[median_reach + last + i] = row[std::max<Index>(last - i, 0)];
  }
  for (Index frame = 0; frame <= last; ++frame) {
    std::array<float, (2 * median_reach) + 1> near{};
#pragma GCC unroll 7
    for (Index i = 0; i < std::ssize(near); ++i) near[i] = padded[frame + i];
#pragma GCC unroll 4
    for (Index end = 2 * median_reach; end >= median_reach; --end) {
#pragma GCC unroll 6
      for (Index i = 0; i < end; ++i) {
        const float low = std::min(near[i], near[i + 1]);
        near[i + 1] = std::max(near[i], near[i + 1]);
        near[i] = low;
      }
    }
    sums[frame] += near[median_reach];
  }
}

}  // namespace

void TokenTimer::add_head(const float* scores, Index stride) {
  std::vector<float> weights(rows_ * frames_);
  for (Index row = 0; row < rows_; ++row)
    softmax_into(std::span(scores + (row * stride), frames_), &weights[row * frames_]);
  standardize_frames(weights, frames_);
  for (Index row = 0; row < rows_; ++row)
    add_medians(std::span(weights).subspan(row * frames_, frames_), &evidence_[row * frames_]);
}

std::vector<Index> TokenTimer::starts(Index first_row) const {
  enum class Step : std::uint8_t { both, row, frame };
  constexpr float unreachable = std::numeric_limits<float>::lowest();
  const Index rows = rows_ - first_row;
  std::vector<Step> steps(rows * frames_);
  // The best sums of the row above and of this row, with a border before the first frame.
  std::vector<float> above(frames_ + 1, unreachable);
  std::vector<float> own(frames_ + 1);
  above[0] = 0;
  for (Index row = 0; row < rows; ++row, above.swap(own)) {
    own[0] = unreachable;
    for (Index frame = 0; frame < frames_; ++frame) {
      std::pair best(own[frame], Step::frame);
      if (above[frame] > best.first) best = {above[frame], Step::both};
      if (above[frame + 1] > best.first) best = {above[frame + 1], Step::row};
      own[frame + 1] = best.first + evidence_[((first_row + row) * frames_) + frame];
      steps[(row * frames_) + frame] = best.second;
    }
  }
  std::vector<Index> starts(rows);
  for (Index row = rows - 1, frame = frames_ - 1; row >= 0 && frame >= 0;) {
    starts[row] = frame;
    const Step step = steps[(row * frames_) + frame];
    if (step != Step::frame) --row;
    if (step != Step::row) --frame;
  }
  return starts;
}

}  // namespace asr

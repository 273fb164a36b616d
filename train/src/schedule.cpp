#include "asr/train/schedule.h"

#include <cmath>
#include <numbers>

namespace asr {

double Schedule::rate_at(double progress) const {
  if (progress < warmup) return peak * progress / warmup;
  const double decayed = (progress - warmup) / (1 - warmup);
  switch (decay) {
    case Decay::cosine: return peak * 0.5 * (1 + std::cos(std::numbers::pi * decayed));
    case Decay::linear: return peak * (1 - decayed);
    case Decay::none: break;
  }
  return peak;
}

}  // namespace asr

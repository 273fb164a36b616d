#pragma once

#include "asr/core/shape.h"

namespace asr {

/// The half-open range of sample indices [begin, end).
struct SampleRange {
  Index begin;
  Index end;

  Index length() const { return end - begin; }
};

}  // namespace asr

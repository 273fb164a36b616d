#pragma once

#include <span>

namespace asr {

/// True for a sound of over two seconds in which no frequency band ever rises above its surroundings, as with
/// hum, hiss or a quiet room. The sound's level does not matter, and may step up or down.
bool is_steady(std::span<const float> samples, int sample_rate);

}  // namespace asr

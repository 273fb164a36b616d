#pragma once

// Reads and writes lists of layers in an architecture file.

#include <span>

#include "asr/core/function_ref.h"
#include "asr/models/layer.h"

namespace asr {

/// Appends the layers of these tables to `layers`, with each `repeat` unrolled, and returns the shape of the
/// last layer's output. `check` is called after each layer is appended, to reject it for reasons of the
/// caller's own.
FrameShape read_layers(std::span<SettingsReader> tables, FrameShape input, LayerConfigs& layers,
                       FunctionRef<void(const SettingsReader& table, const LayerConfig& layer)> check);

/// Writes each layer under `heading`, such as "[[layer]]".
void write_layers(SettingsWriter& writer, std::string_view heading, const LayerConfigs& layers);

}  // namespace asr

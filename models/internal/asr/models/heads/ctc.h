#pragma once

#include "asr/models/head.h"

namespace asr {

/// Connectionist temporal classification: one linear layer gives each frame's logits. It has no settings.
struct CtcConfig final : HeadConfig {
  std::string_view family() const override { return "ctc"; }
  std::string_view title() const override { return "CTC"; }
  void read(SettingsReader& /*table*/, Index /*encoder_width*/) override {}
  void write(SettingsWriter& /*writer*/) const override {}

  int default_beam() const override { return 100; }
  bool has_frame_logits() const override { return true; }
  bool is_autoregressive() const override { return false; }
  std::unique_ptr<Head> build(Parameters& parameters, Index encoder_width, Index classes) const override;
};

}  // namespace asr

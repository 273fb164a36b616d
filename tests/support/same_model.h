#pragma once

#include <algorithm>

#include "asr/models/model.h"
#include "support/catch.h"

namespace asr::test {

/// Checks that two models have the same architecture, vocabulary and text rules, and bit-identical weights.
inline void check_same_model(const StoredModel& actual, const StoredModel& expected) {
  CHECK(actual.description.architecture.to_toml() == expected.description.architecture.to_toml());
  CHECK(actual.description.vocabulary.spellings() == expected.description.vocabulary.spellings());
  CHECK(actual.description.text_rules.normalize("A b, c.") ==
        expected.description.text_rules.normalize("A b, c."));
  Context ctx;
  Model model(ctx, expected);
  for (const Parameter& parameter : model.parameters()) {
    CAPTURE(parameter.name);
    const Tensor& ours = actual.file.tensor(parameter.name, parameter.value.shape());
    const Tensor& theirs = expected.file.tensor(parameter.name, parameter.value.shape());
    CHECK(std::equal(ours.data(), ours.data() + ours.elements(), theirs.data()));
  }
}

}  // namespace asr::test

#pragma once

#include "asr/models/stored_model.h"
#include "support/catch.h"

namespace asr::test {

inline std::vector<float> values_of(const StoredModel& model, const std::string& name) {
  const Tensor tensor = model.file.find(name);
  REQUIRE(tensor.defined());
  return {tensor.data(), tensor.data() + tensor.elements()};
}

}  // namespace asr::test

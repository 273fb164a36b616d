#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "asr/layers/parameters.h"
#include "asr/models/architecture.h"

namespace asr {

/// An architecture's layers, and a linear layer to the classes.
class Network {
 public:
  /// The parameters "output.weight" and "output.bias" have a row for each class.
  static constexpr std::string_view output_name = "output";

  Network(Parameters& parameters, const Architecture& architecture, Index classes);

  /// Raw logits.
  Sequence forward(Context& ctx, const Sequence& features) const;

 private:
  using Op = std::function<Sequence(Context&, const Sequence&)>;

  std::vector<Op> layers_;
};

}  // namespace asr

#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "asr/core/tensor.h"

namespace asr {

class Weight;

struct Parameter {
  std::string name;
  Tensor value;
};

/// A new parameter's values are uniform in centre +- spread.
struct Initializer {
  float centre = 0;
  float spread = 0;
  std::function<float(Index element)> shift;  ///< Moves the centre, if given.

  /// +- 1 / sqrt(inputs).
  static Initializer for_fan_in(Index inputs);
};

/// How new weights and biases are drawn.
enum class Initialization : std::uint8_t {
  fan_in,  ///< Both within 1 / sqrt(inputs), as in PyTorch.
  glorot,  ///< Weights within sqrt(6 / (inputs + outputs)) and biases 0, as in TensorFlow.
};

/// Owns a network's parameters. Modules point into it, so it must outlive them.
class Parameters {
 public:
  /// Gives a parameter's stored value, on the host or the device; or an undefined tensor to have it
  /// initialised.
  using Source = std::function<Tensor(const std::string& name, const Shape& shape)>;

  /// Initial values depend on the seed and the parameter's name alone.
  explicit Parameters(Context& ctx, std::uint64_t seed = 0, Source source = {},
                      Initialization initialization = Initialization::fan_in);
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;
  ~Parameters() = default;

  const Parameter& add(std::string name, const Shape& shape, const Initializer& initializer);
  Initialization initialization() const { return initialization_; }
  Initializer for_weights(Index inputs, Index outputs) const;
  Initializer for_biases(Index inputs) const;

  auto begin() const { return parameters_.begin(); }
  auto end() const { return parameters_.end(); }
  Index elements() const;

  /// Keeps a parameter out of training: it gets no gradient, no update and no place in the flat buffers.
  void freeze(const std::string& name);
  bool is_frozen(const std::string& name) const { return frozen_.contains(name); }
  /// Moves the values into one flat buffer, and tracks their gradients in another. An optimiser calls this.
  void make_trainable();
  /// The flat buffers, undefined until then. Zeros fill the gaps that align each parameter.
  const Tensor& flat_values() const { return values_; }
  const Tensor& flat_gradients() const { return gradients_; }

 private:
  friend struct WeightAccess;

  /// Copies a parameter's value into `place`, which becomes its value.
  void move_value(std::size_t index, Tensor place);

  Context& ctx_;
  std::uint64_t seed_;
  Source source_;
  Initialization initialization_;
  std::set<std::string> frozen_;
  std::deque<Parameter> parameters_;
  std::vector<std::shared_ptr<Weight>> weights_;  // one for each parameter
  std::vector<bool> is_borrowed_;                 // whether its value is the source's own tensor
  Tensor values_;
  Tensor bf16_copy_;
  Tensor gradients_;
};

}  // namespace asr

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

/// Initialises a new parameter uniformly in [centre - spread, centre + spread].
struct Initializer {
  float centre = 0;
  float spread = 0;
  std::function<float(Index element)> shift;  ///< An optional offset of the centre for each element.

  /// Uniform within +- 1 / sqrt(inputs), as in PyTorch.
  static Initializer for_fan_in(Index inputs);
};

/// The scheme for initialising new weights and biases.
enum class Initialization : std::uint8_t {
  fan_in,  ///< Weights and biases are uniform within +- 1 / sqrt(inputs), as in PyTorch.
  glorot,  ///< Weights are uniform within +- sqrt(6 / (inputs + outputs)) and biases 0, as in TensorFlow.
};

/// Owns a network's parameters. Modules point into it, so it must outlive them.
class Parameters {
 public:
  /// Returns a parameter's stored value, on the host or the device, or an undefined tensor to have the
  /// parameter initialised randomly. A host tensor may be f16 or bf16. On the CPU, a linear layer's weight
  /// then keeps that type until it is frozen or made trainable.
  using Source = std::function<Tensor(const std::string& name, const Shape& shape)>;

  /// A parameter's random initial values depend only on the seed and its name.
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
  /// Moves the parameters into one flat buffer, and has autograd accumulate their gradients in another. The
  /// optimiser calls this.
  void make_trainable();
  /// The flat buffers, which are undefined until `make_trainable`. Zeros fill the gaps that align each
  /// parameter.
  const Tensor& flat_values() const { return values_; }
  const Tensor& flat_gradients() const { return gradients_; }

 private:
  friend struct WeightAccess;

  /// The types besides f32 that a parameter's kernels read on the CPU.
  enum class Narrow : std::uint8_t { none, int8, int8_or_16_bit };

  const Parameter& add(std::string name, const Shape& shape, const Initializer& initializer, Narrow narrow);
  /// Copies a parameter's value into `place`, which becomes its storage.
  void move_value(std::size_t index, Tensor place);

  Context& ctx_;
  std::uint64_t seed_;
  Source source_;
  Initialization initialization_;
  std::set<std::string> frozen_;
  std::deque<Parameter> parameters_;
  std::vector<std::shared_ptr<Weight>> weights_;  // one Weight for each parameter
  std::vector<bool> is_borrowed_;  // for each parameter, whether it shares the tensor that `source_` gave
  Tensor values_;
  Tensor bf16_copy_;
  Tensor gradients_;
};

}  // namespace asr

// The joint network, a tile of nodes at a time: our kernels on either side of cuBLAS's products.

#include "asr/kernels/joint.h"

#include "cuda/column_sums.cuh"
#include "cuda/elements.cuh"
#include "cuda/node.cuh"
#include "cuda/product.h"
#include "cuda/staging.h"

namespace asr::kernels {
namespace cuda {
namespace {

// Nodes [first, first + count).
struct NodeTile {
  Index first;
  Index count;

  Frames frames() const { return {1, count}; }
};

template <class Functor, class T>
struct ComputeNodes {
  JointInputs inputs;
  Index first;
  T* values;

  __device__ void operator()(const auto& frame) const {
    const Node node = inputs.lattices.node_at(first + frame.row);
    const float* encoded = inputs.encoded + (inputs.lattices.frame_row(node) * frame.width);
    const float* predicted = inputs.predicted + (inputs.lattices.position_row(node) * frame.width);
    frame.for_each([&](auto at) {
      at.store(values, each([](float sum) { return Functor().value(sum); },
                            at.column.load(encoded) + at.column.load(predicted)));
    });
  }
};

template <class Functor>
struct ApplySlopes {
  JointInputs inputs;
  Index first;
  float* dvalues;

  __device__ void operator()(const auto& frame) const {
    const Node node = inputs.lattices.node_at(first + frame.row);
    const float* encoded = inputs.encoded + (inputs.lattices.frame_row(node) * frame.width);
    const float* predicted = inputs.predicted + (inputs.lattices.position_row(node) * frame.width);
    const auto chain = [](float upstream, float sum) { return upstream * Functor().slope(sum); };
    frame.for_each([&](auto at) {
      at.store(dvalues, each(chain, at.load(dvalues), at.column.load(encoded) + at.column.load(predicted)));
    });
  }
};

// Each thread owns some columns of one input row, and sums the tile's nodes of that row in order.
template <bool by_frame>
struct SumNodes {
  Lattices lattices;
  NodeTile tile;
  Index width;
  const float* dsums;  // [tile.count, width]
  float* dinput;

  template <int N>
  __device__ void operator()(Place<N> at) const {
    const Index rows = by_frame ? lattices.time : lattices.longest + 1;
    const auto row = static_cast<unsigned>(at.offset) / static_cast<unsigned>(width);
    const Index utterance = row / static_cast<unsigned>(rows);
    const Index own = row - (utterance * rows);
    const Index begin = std::max(tile.first, Index{lattices.offsets[utterance]});
    const Index end = std::min(tile.first + tile.count, Index{lattices.offsets[utterance + 1]});
    if (begin >= end) return;

    Pack<N> sum{};
    bool any = false;
    const auto add = [&](Index index) {
      if (index < begin || index >= end) return;
      sum = sum + Place<N>{((index - tile.first - row) * width) + at.offset}.load(dsums);
      any = true;
    };
    if constexpr (by_frame) {
      const Index last = std::min(end, lattices.first_of_frame(utterance, own + 1));
      for (Index index = std::max(begin, lattices.first_of_frame(utterance, own)); index < last; ++index)
        add(index);
    } else {
      const Index last = lattices.node_at(end - 1).time;
      for (Index t = lattices.node_at(begin).time; t <= last; ++t)
        add(lattices.index_of({utterance, t, own}));
    }
    if (any) at.add(dinput, sum);
  }
};

template <bool by_frame>
void add_input_gradient(const Gpu& gpu, const JointInputs& inputs, NodeTile tile, const float* dsums,
                        float* dinput) {
  if (dinput == nullptr) return;
  const Lattices& lattices = inputs.lattices;
  const Index count =
      extent(lattices.batch * (by_frame ? lattices.time : lattices.longest + 1) * inputs.width);
  for_each_element(gpu, count, {0, 0, 4 * tile.count * inputs.width}, {{dsums, dinput}, {inputs.width}},
                   SumNodes<by_frame>{lattices, tile, inputs.width, dsums, dinput});
}

void add_input_gradients(const Gpu& gpu, const JointInputs& inputs, NodeTile tile, const float* dsums,
                         const JointInputGradients& dinputs) {
  add_input_gradient<true>(gpu, inputs, tile, dsums, dinputs.encoded);
  add_input_gradient<false>(gpu, inputs, tile, dsums, dinputs.predicted);
}

struct PadBias {
  const float* bias;
  Index count;
  float* padded;

  __device__ void operator()(Place<1> at) const {
    padded[at.offset] = at.offset < count ? bias[at.offset] : wide_zero_exponent;
  }
};

// What both passes start from. Tensor cores and our wide accesses want rows of whole 16 bytes, which 4,000
// pieces and a blank are not; so impossible classes are added.
class TiledNetwork {
 public:
  TiledNetwork(const Gpu& gpu, const JointNetwork& network)
      : gpu_(gpu),
        network_(network),
        classes_(round_up<Index>(network.classes, 8)),
        weight_(stage(gpu, weight_rows(), network.weight, gpu.operand_type())),
        bias_(gpu.scratch({classes_})) {
    for_each_index(gpu, classes_, {8}, PadBias{network.bias, network.classes, bias_.data()});
  }

  Index classes() const { return classes_; }
  Placement weight_rows() const { return {{1, network_.classes}, network_.inputs.width, classes_}; }
  Placement bias_row() const { return {{1, 1}, network_.classes, 1, classes_}; }
  Matrix weight() const { return matrix(weight_, classes_, network_.inputs.width); }

  // Calls `body(tile, hidden, logits)`.
  template <class Body>
  void for_each_tile(const Body& body) const {
    const JointInputs& inputs = network_.inputs;
    // Up to 8 bytes each: enough to fill the largest card, and a 32nd of a small one's memory.
    const auto elements = static_cast<Index>(std::min(std::size_t{1} << 25U, gpu_.total_memory() / 256));
    const Index most = std::max<Index>(1, elements / (inputs.width + classes_));
    for (Index first = 0; first < inputs.lattices.nodes; first += most) {
      const NodeTile tile{first, std::min(most, inputs.lattices.nodes - first)};
      const Tensor hidden = compute_hidden(tile);
      const Tensor logits = gpu_.scratch({tile.count, classes_});
      multiply(gpu_, matrix(hidden, tile.count, inputs.width), weight().transpose(), 0, logits.data());
      body(tile, hidden, NodeLogits{inputs.lattices, first, logits.data(), bias_.data()});
    }
  }

 private:
  Tensor compute_hidden(NodeTile tile) const {
    const JointInputs& inputs = network_.inputs;
    Tensor hidden = gpu_.scratch({tile.count, inputs.width}, gpu_.operand_type());
    with_functor(inputs.function, [&]<class Functor>(Functor) {
      with_elements(hidden, [&]<class T>(T* values) {
        for_each_frame(gpu_, tile.frames(), inputs.width, nullptr, {bytes_of(values)},
                       {{inputs.encoded, inputs.predicted, values}},
                       ComputeNodes<Functor, T>{inputs, tile.first, values});
      });
    });
    return hidden;
  }

  const Gpu& gpu_;
  const JointNetwork& network_;
  Index classes_;
  Tensor weight_;
  Tensor bias_;
};

void joint_forward(const Gpu& gpu, const JointArcsForward& args) {
  const TiledNetwork network(gpu, args.network);
  network.for_each_tile([&](NodeTile tile, const Tensor& /*hidden*/, const NodeLogits& logits) {
    for_each_frame(gpu, tile.frames(), network.classes(), nullptr, {4, 16}, {{logits.values, logits.bias}},
                   ScoreNodes{logits, reinterpret_cast<Normalizer*>(args.normalizers), args.arcs});
  });
}

void joint_backward(const Gpu& gpu, const JointArcsBackward& args) {
  const JointInputs& inputs = args.network.inputs;
  const TiledNetwork network(gpu, args.network);
  const Index classes = network.classes();
  const Tensor dweight = Tensor::zeros(gpu.context(), {classes, inputs.width});
  const Tensor dbias = Tensor::zeros(gpu.context(), {classes});
  network.for_each_tile([&](NodeTile tile, const Tensor& hidden, const NodeLogits& logits) {
    const Tensor storage = gpu.scratch({tile.count, classes}, gpu.operand_type());
    with_elements(storage, [&]<class T>(T* to) {
      for_each_frame(gpu, tile.frames(), classes, nullptr, {4 + bytes_of(to), 16},
                     {{logits.values, logits.bias, to}},
                     DifferentiateNodes<T, false>{
                         logits, reinterpret_cast<const Normalizer*>(args.normalizers), args.upstream, to});
      add_column_sums<1>(gpu, tile.frames(), classes, classes, {bytes_of(to)}, {{to}}, OwnTerms<T>{to},
                         {dbias.data()});
    });
    const Matrix dlogits = matrix(storage, tile.count, classes);
    if (args.dweight != nullptr)
      multiply(gpu, dlogits.transpose(), matrix(hidden, tile.count, inputs.width), 1, dweight.data());

    const Tensor dsums = gpu.scratch({tile.count, inputs.width});
    multiply(gpu, dlogits, network.weight(), 0, dsums.data());
    with_functor(inputs.function, [&]<class Functor>(Functor) {
      for_each_frame(gpu, tile.frames(), inputs.width, nullptr, {8},
                     {{inputs.encoded, inputs.predicted, dsums.data()}},
                     ApplySlopes<Functor>{inputs, tile.first, dsums.data()});
    });
    add_input_gradients(gpu, inputs, tile, dsums.data(), args.dinputs);
  });
  if (args.dweight != nullptr) add_staged(gpu, network.weight_rows(), dweight, args.dweight);
  if (args.dbias != nullptr) add_staged(gpu, network.bias_row(), dbias, args.dbias);
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const JointSumForward& args) {
  const JointInputs& inputs = args.inputs;
  for_each_frame(gpu, {1, inputs.lattices.nodes}, inputs.width, nullptr, {4},
                 {{inputs.encoded, inputs.predicted, args.y}},
                 cuda::ComputeNodes<cuda::Identity, float>{inputs, 0, args.y});
}

void run(cuda::Gpu& gpu, const JointSumBackward& args) {
  cuda::add_input_gradients(gpu, args.inputs, {0, args.inputs.lattices.nodes}, args.dy, args.dinputs);
}

void run(cuda::Gpu& gpu, const JointArcsForward& args) { cuda::joint_forward(gpu, args); }

void run(cuda::Gpu& gpu, const JointArcsBackward& args) { cuda::joint_backward(gpu, args); }

}  // namespace asr::kernels

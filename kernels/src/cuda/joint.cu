// The transducer's joint network on a GPU, one tile of lattice nodes at a time, with our kernels before and
// after each cuBLAS GEMM.

#include "asr/kernels/joint.h"

#include "cuda/column_sums.cuh"
#include "cuda/matmul.h"
#include "cuda/node.cuh"
#include "cuda/staging.h"
#include "cuda/steps.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

// The lattice nodes [first, first + count).
struct NodeTile {
  Index first;
  Index count;

  Frames frames() const { return {1, count}; }
};

// Estimates the input bytes that a tile reads, in proportion to its share of the batch's nodes.
Index input_bytes(const JointInputs& inputs, NodeTile tile, Index rows) {
  return 4 * inputs.width * (rows * tile.count / std::max<Index>(inputs.lattices.nodes, 1));
}

Index all_input_rows(const Lattices& lattices) { return lattices.real_frames + lattices.real_positions; }

// encoded[t] + predicted[u] for one lattice node.
template <int N>
__device__ Pack<N> node_sum(const JointInputs& inputs, Node node, Place<N> column) {
  return column.load(inputs.encoded + (inputs.lattices.frame_row(node) * inputs.width)) +
         column.load(inputs.predicted + (inputs.lattices.position_row(node) * inputs.width));
}

struct ComputeNodes {
  JointInputs inputs;
  Index first;
  OutputView values;

  __device__ void operator()(const auto& frame) const {
    const Node node = inputs.lattices.node_at(first + frame.row);
    frame.for_each([&](auto at) {
      at.write(values, DeviceActivation{inputs.function}.values(node_sum(inputs, node, at.column)));
    });
  }
};

void compute_nodes(const Gpu& gpu, const JointInputs& inputs, NodeTile tile, OutputView values) {
  for_each_frame<8>(gpu, tile.frames(), inputs.width, nullptr,
                    {bytes_of(values), 0, input_bytes(inputs, tile, all_input_rows(inputs.lattices))},
                    {{inputs.encoded, inputs.predicted, values.data}},
                    ComputeNodes{inputs, tile.first, values});
}

// Backpropagates the tile's lattice nodes through the activation, and sums them into each encoder frame
// (`by_frame`) or each predictor position. A block takes 32 packs of one row at a time, and its warps share
// that row's nodes.
// NOLINTBEGIN(readability-function-cognitive-complexity): most of its conditions are on the template
// parameter
template <int N, bool by_frame>
__global__ void __launch_bounds__(block_size, 3)
    sum_nodes_kernel(JointInputs inputs, NodeTile tile, InputView dvalues, float* dinput) {
  const Lattices& lattices = inputs.lattices;
  const Place<N> column{((Index{blockIdx.y} * warp_size) + threadIdx.x) * N};
  const Node first = lattices.node_at(tile.first);
  const Node last = lattices.node_at(tile.first + tile.count - 1);
  const auto rows = static_cast<unsigned>(by_frame ? lattices.time : lattices.longest + 1);
  const Index end_row = by_frame ? lattices.frame_row(last) + 1 : (last.utterance + 1) * rows;
  for (Index row = blockIdx.x + (by_frame ? lattices.frame_row(first) : first.utterance * rows);
       row < end_row; row += gridDim.x) {
    const Index utterance = static_cast<unsigned>(row) / rows;
    const Index own = static_cast<unsigned>(row) % rows;
    if (by_frame ? own >= lattices.frames[utterance] : own > lattices.counts[utterance]) continue;
    const Index first_time = utterance == first.utterance ? first.time : 0;
    const Index end_time = utterance == last.utterance ? last.time + 1 : lattices.frames[utterance];
    const Index begin = by_frame ? lattices.start(utterance, own) : first_time;
    const Index end = by_frame ? begin + lattices.widths[utterance] : end_time;
    Pack<N> sum{};
    for (Index other = begin + threadIdx.y; other < end && column.offset < inputs.width;
         other += rows_in_flight) {
      const Node node{utterance, by_frame ? own : other, by_frame ? other : own};
      const Index index = lattices.index_of(node) - tile.first;
      if (index < 0 || index >= tile.count) continue;
      Pack<N> pack = Place<N>{(index * inputs.width) + column.offset}.load(dvalues);
      if (inputs.function != Activation::none)
        pack = pack * DeviceActivation{inputs.function}.slopes(node_sum(inputs, node, column));
      sum = sum + pack;
    }
    sum = sum_along_y(sum);
    if (threadIdx.y == 0 && column.offset < inputs.width) column.add(dinput + (row * inputs.width), sum);
  }
}

// NOLINTEND(readability-function-cognitive-complexity)

template <bool by_frame>
void add_input_gradient(const Gpu& gpu, const JointInputs& inputs, NodeTile tile, InputView dvalues,
                        float* dinput) {
  if (dinput == nullptr || tile.count == 0) return;
  const Lattices& lattices = inputs.lattices;
  const Index rows = extent(lattices.batch * (by_frame ? lattices.time : lattices.longest + 1));
  const Index moved_rows = (2 * (by_frame ? lattices.real_frames : lattices.real_positions)) +
                           (inputs.function != Activation::none ? all_input_rows(lattices) : 0);
  const Cost cost{(tile.count * inputs.width * bytes_of(dvalues)) + input_bytes(inputs, tile, moved_rows)};
  with_lanes(inputs.width, {{inputs.encoded, inputs.predicted, dvalues.data, dinput}}, [&](auto lanes) {
    constexpr int n = decltype(lanes)::value;
    const dim3 grid(std::min<Index>(rows, 512), blocks_for(inputs.width, Index{warp_size} * n));
    launch_kernel(gpu, sum_nodes_kernel<n, by_frame>,
                  {cost, grid, {warp_size, rows_in_flight}, sizeof(Pack<n>) * block_size}, inputs, tile,
                  dvalues, dinput);
  });
}

void add_input_gradients(const Gpu& gpu, const JointInputs& inputs, NodeTile tile, InputView dvalues,
                         const JointInputGradients& dinputs) {
  add_input_gradient<true>(gpu, inputs, tile, dvalues, dinputs.encoded);
  add_input_gradient<false>(gpu, inputs, tile, dvalues, dinputs.predicted);
}

struct PadBias {
  const float* bias;
  Index count;
  float* padded;

  __device__ void operator()(Place<1> at) const {
    padded[at.offset] = at.offset < count ? bias[at.offset] : wide_zero_exponent;
  }
};

// The setup that the forward and backward passes share. Tensor cores and vector loads need rows of a multiple
// of 16 bytes, which 4,000 BPE pieces and a blank are not, so the output is padded with classes of
// probability zero.
class TiledNetwork {
 public:
  TiledNetwork(const Gpu& gpu, const JointNetwork& network, Index durations)
      : gpu_(gpu),
        network_(network),
        tokens_(network.classes - durations),
        classes_(round_up<Index>(network.classes, 8)),
        weight_(stage(gpu, weight_rows(), network.weight, gpu.operand_type())),
        bias_(gpu.scratch({classes_})) {
    for_each_index(gpu, classes_, {8}, PadBias{network.bias, network.classes, bias_.data()});
  }

  Index classes() const { return classes_; }
  Placement weight_rows() const { return {{1, network_.classes}, network_.inputs.width, classes_}; }
  Placement bias_row() const { return {{1, 1}, network_.classes, 1, classes_}; }
  Matrix weight() const { return matrix(weight_, classes_, network_.inputs.width); }

  // Computes each tile's hidden vectors and logits, and calls `body(tile, hidden, logits)`.
  template <class Body>
  void for_each_tile(const Body& body) const {
    const JointInputs& inputs = network_.inputs;
    // Elements per tile, of up to 8 bytes each: enough to keep the largest GPU busy, and at most 1/32 of the
    // GPU's memory.
    const auto elements = static_cast<Index>(std::min(std::size_t{1} << 25U, gpu_.total_memory() / 256));
    const Index most = std::max<Index>(1, elements / (inputs.width + classes_));
    for (Index first = 0; first < inputs.lattices.nodes; first += most) {
      const NodeTile tile{first, std::min(most, inputs.lattices.nodes - first)};
      const Tensor hidden = gpu_.scratch({tile.count, inputs.width}, gpu_.operand_type());
      compute_nodes(gpu_, inputs, tile, hidden);
      const Tensor logits = gpu_.scratch({tile.count, classes_});
      multiply(gpu_, matrix(hidden, tile.count, inputs.width), weight().transpose(), logits);
      body(tile, hidden, NodeLogits{inputs.lattices, first, logits.data(), bias_.data(), tokens_});
    }
  }

 private:
  const Gpu& gpu_;
  const JointNetwork& network_;
  Index tokens_;
  Index classes_;
  Tensor weight_;
  Tensor bias_;
};

void joint_forward(const Gpu& gpu, const JointArcsForward& args) {
  const TiledNetwork network(gpu, args.network, args.durations.count);
  network.for_each_tile([&](NodeTile tile, const Tensor& /*hidden*/, const NodeLogits& logits) {
    for_each_frame(
        gpu, tile.frames(), network.classes(), nullptr, {4, 16 + (4 * args.durations.count)},
        {{logits.values, logits.bias}},
        ScoreNodes{logits, reinterpret_cast<Normalizer*>(args.normalizers), args.arcs, args.durations});
  });
}

void joint_backward(const Gpu& gpu, const JointArcsBackward& args) {
  const JointInputs& inputs = args.network.inputs;
  const Index durations = args.upstream.ddurations.count;
  const TiledNetwork network(gpu, args.network, durations);
  const Index classes = network.classes();
  const Tensor dweight = Tensor::zeros(gpu.context(), {classes, inputs.width});
  const Tensor dbias = Tensor::zeros(gpu.context(), {classes});
  network.for_each_tile([&](NodeTile tile, const Tensor& hidden, const NodeLogits& logits) {
    const Tensor storage = gpu.scratch({tile.count, classes}, gpu.operand_type());
    for_each_frame(gpu, tile.frames(), classes, nullptr,
                   {4 + bytes_of(OutputView(storage)), 16 + (4 * durations)}, {{logits.values, logits.bias}},
                   DifferentiateNodes{logits, reinterpret_cast<const Normalizer*>(args.normalizers),
                                      args.upstream, storage});
    add_bias_gradient(gpu, tile.frames(), classes, storage, classes, dbias.data());
    const Matrix dlogits = matrix(storage, tile.count, classes);
    if (args.dweight != nullptr)
      multiply(gpu, dlogits.transpose(), matrix(hidden, tile.count, inputs.width), {dweight, true});
    const Tensor dhidden = gpu.scratch({tile.count, inputs.width}, gpu.operand_type());
    multiply(gpu, dlogits, network.weight(), dhidden);
    add_input_gradients(gpu, inputs, tile, dhidden, args.dinputs);
  });
  if (args.dweight != nullptr) add_staged(gpu, network.weight_rows(), dweight, args.dweight);
  if (args.dbias != nullptr) add_staged(gpu, network.bias_row(), dbias, args.dbias);
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const JointSumForward& args) {
  cuda::compute_nodes(gpu, args.inputs, {0, args.inputs.lattices.nodes}, args.y);
}

void run(cuda::Gpu& gpu, const JointSumBackward& args) {
  cuda::add_input_gradients(gpu, args.inputs, {0, args.inputs.lattices.nodes}, args.dy, args.dinputs);
}

void run(cuda::Gpu& gpu, const JointArcsForward& args) { cuda::joint_forward(gpu, args); }

void run(cuda::Gpu& gpu, const JointArcsBackward& args) { cuda::joint_backward(gpu, args); }

}  // namespace asr::kernels

// Simulates cuDNN's v8 RNN calls, and checks their arguments and their order.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <utility>

#include "simulated_gpu/card.h"
#include "simulated_gpu/cudnn.h"
#include "simulated_gpu/driver.h"
#include "simulated_gpu/lstm.h"
#include "simulated_gpu/memory.h"

namespace asr::sim {
namespace {

cudnnDataType_t type_of(Format format) {
  return format == Format::bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
}

LstmLayer read_layer(cudnnRNNDescriptor_t descriptor) {
  cudnnRNNAlgo_t algorithm{};
  cudnnRNNMode_t cell{};
  cudnnRNNBiasMode_t biases{};
  cudnnDirectionMode_t directions{};
  cudnnRNNInputMode_t input_mode{};
  cudnnDataType_t type{};
  cudnnDataType_t precision{};
  cudnnMathType_t math{};
  std::array<int, 4> sizes{};
  auto& [inputs, hidden, outputs, layers] = sizes;
  cudnnDropoutDescriptor_t dropout = nullptr;
  std::uint32_t flags = 0;
  demand_read(cudnnGetRNNDescriptor_v8(descriptor, &algorithm, &cell, &biases, &directions, &input_mode,
                                       &type, &precision, &math, &inputs, &hidden, &outputs, &layers,
                                       &dropout, &flags));
  demand(algorithm == CUDNN_RNN_ALGO_STANDARD && cell == CUDNN_LSTM && biases == CUDNN_RNN_DOUBLE_BIAS &&
             input_mode == CUDNN_LINEAR_INPUT && layers == 1,
         "only one standard LSTM layer with two biases is simulated");
  demand((flags & CUDNN_RNN_PADDED_IO_ENABLED) != 0, "padded data needs CUDNN_RNN_PADDED_IO_ENABLED");
  demand(type != CUDNN_DATA_BFLOAT16 || card().cudnn_version >= 91300, "a bf16 RNN needs cuDNN 9.13");
  const auto size = [](int value) { return static_cast<std::size_t>(value); };
  return {size(inputs), size(hidden), size(outputs), size(directions == CUDNN_BIDIRECTIONAL ? 2 : 1),
          format_of(type, math)};
}

struct Batch {
  std::size_t time;
  std::vector<int> lengths;
  double fill;

  std::size_t frames() const { return time * lengths.size(); }
  bool like(const Batch& other) const { return time == other.time && lengths == other.lengths; }
};

Batch read_batch(cudnnRNNDataDescriptor_t descriptor, const LstmLayer& layer, std::size_t width) {
  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  int time = 0;
  int batch = 0;
  int vector_size = 0;
  std::array<std::uint32_t, 2> fill{};
  demand_read(cudnnGetRNNDataDescriptor(descriptor, &type, &layout, &time, &batch, &vector_size, 0, nullptr,
                                        fill.data()));
  std::vector<int> lengths(batch);
  demand_read(cudnnGetRNNDataDescriptor(descriptor, &type, &layout, &time, &batch, &vector_size, batch,
                                        lengths.data(), fill.data()));
  demand(layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED,
         "only padded batch-major RNN data is simulated");
  demand(type == type_of(layer.format) && std::cmp_equal(vector_size, width),
         "RNN data does not match its layer's type or width");
  demand(std::ranges::min(lengths) > 0, "some cuDNN releases mishandle a sequence of length 0");
  return {static_cast<std::size_t>(time), lengths,
          std::bit_cast<float>(type == CUDNN_DATA_BFLOAT16 ? fill[0] << 16U : fill[0])};
}

// The workspace and reserve sizes are fitted to those that cuDNN 9.19 reports for training. The workspace has
// a batch-independent part, in inference too.
std::size_t workspace_bytes(const LstmLayer& layer, const Batch& batch) {
  const std::size_t elements = layer.weights() + (9 * batch.frames() * layer.directions * layer.hidden);
  return (card().lstm_fixed_mib * mib * layer.directions) + (elements * Array::element_bytes(layer.format));
}
std::size_t reserve_bytes(const LstmLayer& layer, const Batch& batch) {
  return (layer.format == Format::bf16 ? 10 : 24) * batch.frames() * layer.directions * layer.hidden;
}

bool is_refused(const LstmLayer& layer, long stage) {
  return layer.format == Format::bf16 && card().refuses_bf16_lstm == stage;
}

void commit_planted_fault() {
  if (card().lstm_fault == 1) driver().illegal_address = true;
  if (card().lstm_fault == 2) std::raise(SIGKILL);
}

// The descriptors of one RNN call, checked against each other.
class Call {
 public:
  Call(cudnnRNNDescriptor_t rnn, cudnnRNNDataDescriptor_t x, cudnnRNNDataDescriptor_t y,
       const std::int32_t* device_lengths)
      : layer(read_layer(rnn)),
        batch(read_batch(y, layer, layer.directions * layer.outputs)),
        device_lengths_(device_lengths) {
    demand(batch.like(read_batch(x, layer, layer.inputs)), "an RNN's x and y have different lengths");
    demand_on_device(device_lengths, 4 * batch.lengths.size(), "devSeqLengths");
  }

  Array input(const void* data) const {
    return {data, batch.frames() * layer.inputs, layer.format, "an RNN's x or dx"};
  }
  Array output(const void* data) const {
    return {data, batch.frames() * layer.directions * layer.outputs, layer.format, "an RNN's y or dy"};
  }
  Array hidden(cudnnTensorDescriptor_t shape, const void* data) const {
    return state(shape, layer.outputs, data);
  }
  Array cell(cudnnTensorDescriptor_t shape, const void* data) const {
    return state(shape, layer.hidden, data);
  }
  Array weights(std::size_t bytes, const void* data) const {
    demand(bytes >= layer.weights() * Array::element_bytes(layer.format),
           "an RNN's weight space is too small");
    return {data, layer.weights(), layer.format, "an RNN's weight space"};
  }

  // The cost of one LSTM pass. It multiplies every frame by every weight, and moves the weights, the inputs
  // and outputs, and each unit's four gates and cell. Only the backward-weights pass is not serial in time.
  Work cost(bool is_serial) const {
    const auto frames = static_cast<double>(batch.frames());
    const auto weights = static_cast<double>(layer.weights());
    const auto frame =
        static_cast<double>(layer.inputs + (layer.directions * (layer.outputs + (5 * layer.hidden))));
    Work work =
        matmul_work((weights + (frames * frame)) * static_cast<double>(Array::element_bytes(layer.format)),
                    2 * frames * weights, layer.format);
    work.serial_steps = is_serial ? static_cast<double>(batch.time) : 0;
    return work;
  }

  void launch(cudnnHandle_t handle, const Work& charged, std::size_t bytes, void* data,
              std::function<void()> work) const {
    handle->launch(charged,
                   [*this, work = std::move(work),
                    workspace = Workspace(data, bytes, workspace_bytes(layer, batch), "an RNN's workspace")] {
                     demand(std::equal(batch.lengths.begin(), batch.lengths.end(), device_lengths_),
                            "devSeqLengths differ from the descriptor's");
                     workspace.scribble();
                     work();
                   });
  }

  LstmLayer layer;
  Batch batch;

 private:
  Array state(cudnnTensorDescriptor_t shape, std::size_t width, const void* data) const {
    cudnnDataType_t type{};
    int rank = 0;
    std::array<int, 3> extents{};
    std::array<int, 3> strides{};
    demand_read(cudnnGetTensorNdDescriptor(shape, 3, &type, &rank, extents.data(), strides.data()));
    const std::size_t rows = batch.lengths.size();
    const auto are = [](std::array<int, 3> actual, std::array<std::size_t, 3> wanted) {
      return std::ranges::equal(actual, wanted, std::cmp_equal<int, std::size_t>);
    };
    demand(type == type_of(layer.format) && rank == 3 && are(extents, {layer.directions, rows, width}) &&
               are(strides, {rows * width, width, 1}),
           "an RNN's state must be dense, [directions, batch, width], and of its type");
    return Array::optional(data, layer.directions * rows * width, layer.format, "an RNN's state");
  }

  const std::int32_t* device_lengths_;
};

// The activations that a training forward pass saves. They are kept on the host, under an id that is written
// throughout the reserve space.
struct Record {
  LstmRun run;
  Doubles weights;
  LstmSignals in;
  Doubles y;
  bool data_pass_done = false;
};

class Reserve {
 public:
  Reserve(const Call& call, std::size_t bytes, void* data)
      : words_(static_cast<std::uint64_t*>(data), reserve_bytes(call.layer, call.batch) / 8) {
    demand(bytes >= words_.size_bytes(), "an RNN's reserve space is too small");
    demand_on_device(data, bytes, "an RNN's reserve space");
  }

  void keep(Record record) const {
    static std::uint64_t serial = 0x5EED'0000'0000;
    std::ranges::fill(words_, ++serial);
    records().insert_or_assign(serial, std::move(record));
  }

  Record& find() const {
    const auto found = records().find(words_[0]);
    demand(found != records().end() && std::ranges::count(words_, words_[0]) == std::ssize(words_),
           "an RNN's reserve space is not as a forward pass in training mode left it");
    return found->second;
  }

  void spend() const { records().erase(words_[0]); }

 private:
  static std::map<std::uint64_t, Record>& records() {
    static std::map<std::uint64_t, Record> all;
    return all;
  }

  std::span<std::uint64_t> words_;
};

void demand_unchanged(const Array& array, const Doubles& earlier) {
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  demand(std::ranges::equal(array.read(), earlier, same),
         "an RNN's backward pass needs the x, y, states and weights of its forward pass");
}

cudnnStatus_t set_dropout(cudnnDropoutDescriptor_t /*descriptor*/, cudnnHandle_t handle, float rate,
                          void* /*states*/, std::size_t /*bytes*/, unsigned long long /*seed*/) {
  demand(handle != nullptr && rate == 0, "cuDNN's own dropout is not simulated");
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t size_weights(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnn, std::size_t* bytes) {
  const LstmLayer layer = read_layer(rnn);
  if (is_refused(layer, 1)) return CUDNN_STATUS_BAD_PARAM;
  *bytes = layer.weights() * Array::element_bytes(layer.format);
  return CUDNN_STATUS_SUCCESS;
}

// As in cuDNN, asking for a weight that the layer lacks succeeds, and gives a null address.
cudnnStatus_t locate_weights(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnn, int direction,
                             std::size_t bytes, const void* space, int id,
                             cudnnTensorDescriptor_t matrix_shape, void** matrix,
                             cudnnTensorDescriptor_t bias_shape, void** bias) {
  const LstmLayer layer = read_layer(rnn);
  const std::size_t element = Array::element_bytes(layer.format);
  demand(direction >= 0 && std::cmp_less(direction, layer.directions) && id >= 0 && id <= 8,
         "an RNN has no such weights");
  demand(matrix_shape != nullptr && bias_shape != nullptr && bytes >= layer.weights() * element,
         "cudnnGetRNNWeightParams: a bad argument");
  demand_on_device(space, bytes, "an RNN's weight space");
  if (card().swap_gates != 0 && (id % 4 == 1 || id % 4 == 2)) id ^= 3;
  char* start = static_cast<char*>(const_cast<void*>(space));
  *matrix = layer.columns(id) > 0 ? start + (element * layer.matrix(direction, id)) : nullptr;
  *bias = id < 8 ? start + (element * layer.bias(direction, id)) : nullptr;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t size_spaces(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnn, cudnnForwardMode_t mode,
                          cudnnRNNDataDescriptor_t x, std::size_t* workspace, std::size_t* reserve) {
  const LstmLayer layer = read_layer(rnn);
  const Batch batch = read_batch(x, layer, layer.inputs);
  *workspace = workspace_bytes(layer, batch);
  *reserve = mode == CUDNN_FWD_MODE_TRAINING ? reserve_bytes(layer, batch) : 0;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t forward(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, cudnnForwardMode_t mode,
                      const std::int32_t* lengths, cudnnRNNDataDescriptor_t x_layout, const void* x,
                      cudnnRNNDataDescriptor_t y_layout, void* y, cudnnTensorDescriptor_t h_shape,
                      const void* hx, void* hy, cudnnTensorDescriptor_t c_shape, const void* cx, void* cy,
                      std::size_t weight_bytes, const void* weight_space, std::size_t work_bytes,
                      void* workspace, std::size_t kept_bytes, void* kept) {
  if (!handle->load_kernels()) return CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  const Call call(rnn, x_layout, y_layout, lengths);
  if (is_refused(call.layer, 2)) return CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE;
  const std::array in{call.input(x), call.hidden(h_shape, hx), call.cell(c_shape, cx),
                      call.weights(weight_bytes, weight_space)};
  const std::array out{call.output(y), call.hidden(h_shape, hy), call.cell(c_shape, cy)};
  const auto reserve =
      mode == CUDNN_FWD_MODE_TRAINING ? std::optional(Reserve(call, kept_bytes, kept)) : std::nullopt;
  call.launch(handle, call.cost(true), work_bytes, workspace, [=] {
    commit_planted_fault();
    Record record{{call.layer, call.batch.time, call.batch.lengths},
                  in[3].read(),
                  {in[0].read(), in[1].read(), in[2].read()}};
    const LstmSignals results = record.run.forward(record.weights, record.in, call.batch.fill);
    out[0].write(results.sequence);
    out[1].write(results.hidden);
    out[2].write(results.cell);
    record.y = out[0].read();
    if (reserve) reserve->keep(std::move(record));
  });
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t backward_data(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, const std::int32_t* lengths,
                            cudnnRNNDataDescriptor_t y_layout, const void* y, const void* dy,
                            cudnnRNNDataDescriptor_t x_layout, void* dx, cudnnTensorDescriptor_t h_shape,
                            const void* hx, const void* dhy, void* dhx, cudnnTensorDescriptor_t c_shape,
                            const void* cx, const void* dcy, void* dcx, std::size_t weight_bytes,
                            const void* weight_space, std::size_t work_bytes, void* workspace,
                            std::size_t kept_bytes, void* kept) {
  const Call call(rnn, x_layout, y_layout, lengths);
  const std::array earlier{call.output(y), call.hidden(h_shape, hx), call.cell(c_shape, cx),
                           call.weights(weight_bytes, weight_space)};
  const std::array dout{call.output(dy), call.hidden(h_shape, dhy), call.cell(c_shape, dcy)};
  const std::array din{call.input(dx), call.hidden(h_shape, dhx), call.cell(c_shape, dcx)};
  call.launch(handle, call.cost(true), work_bytes, workspace, [=, reserve = Reserve(call, kept_bytes, kept)] {
    Record& record = reserve.find();
    demand(!std::exchange(record.data_pass_done, true),
           "cudnnRNNBackwardData_v8 ran twice on one reserve space");
    demand_unchanged(earlier[0], record.y);
    demand_unchanged(earlier[1], record.in.hidden);
    demand_unchanged(earlier[2], record.in.cell);
    demand_unchanged(earlier[3], record.weights);
    const LstmSignals results =
        record.run.backward_data(record.weights, {dout[0].read(), dout[1].read(), dout[2].read()});
    din[0].write(results.sequence);
    din[1].write(results.hidden);
    din[2].write(results.cell);
  });
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t backward_weights(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, cudnnWgradMode_t mode,
                               const std::int32_t* lengths, cudnnRNNDataDescriptor_t x_layout, const void* x,
                               cudnnTensorDescriptor_t h_shape, const void* hx,
                               cudnnRNNDataDescriptor_t y_layout, const void* y, std::size_t weight_bytes,
                               void* dweight_space, std::size_t work_bytes, void* workspace,
                               std::size_t kept_bytes, void* kept) {
  demand(mode == CUDNN_WGRAD_MODE_ADD, "cudnnRNNBackwardWeights_v8 can only add");
  const Call call(rnn, x_layout, y_layout, lengths);
  const std::array earlier{call.input(x), call.hidden(h_shape, hx), call.output(y)};
  call.launch(
      handle, call.cost(false), work_bytes, workspace,
      [=, dweights = call.weights(weight_bytes, dweight_space), reserve = Reserve(call, kept_bytes, kept)] {
        const Record& record = reserve.find();
        demand(record.data_pass_done, "cudnnRNNBackwardWeights_v8 ran before cudnnRNNBackwardData_v8");
        demand_unchanged(earlier[0], record.in.sequence);
        demand_unchanged(earlier[1], record.in.hidden);
        demand_unchanged(earlier[2], record.y);
        dweights.blend(record.run.backward_weights(), 1, 1);
        reserve.spend();
      });
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

StandIns rnn_stand_ins() {
  return {ASR_STAND_IN(cudnnSetDropoutDescriptor, set_dropout),
          ASR_STAND_IN(cudnnGetRNNWeightSpaceSize, size_weights),
          ASR_STAND_IN(cudnnGetRNNWeightParams, locate_weights),
          ASR_STAND_IN(cudnnGetRNNTempSpaceSizes, size_spaces),
          ASR_STAND_IN(cudnnRNNForward, forward),
          ASR_STAND_IN(cudnnRNNBackwardData_v8, backward_data),
          ASR_STAND_IN(cudnnRNNBackwardWeights_v8, backward_weights)};
}

}  // namespace asr::sim

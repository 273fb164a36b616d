// One LSTM layer through cuDNN, on padded batch-major arrays with their true lengths.
//
// Some cuDNN releases mishandle an utterance of no frames. Such an utterance is given one frame of zeros,
// whose results are dropped and whose gradients are zero, and its state bypasses cuDNN.

#include "asr/kernels/lstm.h"

#include <algorithm>
#include <array>

#include "asr/core/check.h"
#include "cuda/lstm_plan.h"

namespace asr::kernels {
namespace cuda {
namespace {

// Copies a hidden or cell state, [directions, batch, width], to and from cuDNN. Each row is treated as a
// sequence of length 1, or of length 0 to skip it.
class StateLayout {
 public:
  StateLayout(const Gpu& gpu, const LstmPlan& plan, const LstmShape& shape, Index width)
      : gpu_(gpu), type_(plan.type()), rows_(shape.directions * shape.frames.batch), width_(width) {
    const std::array extents{extent(shape.directions), extent(shape.frames.batch), extent(width)};
    const std::array strides{extent(shape.frames.batch * width), extent(width), 1};
    require_cudnn(
        cudnn().cudnnSetTensorNdDescriptor(descriptor_, plan.data_type(), 3, extents.data(), strides.data()),
        "describe an LSTM's state");

    const std::span lengths(shape.frames.host_lengths, shape.frames.batch);
    if (std::ranges::count(lengths, 0) == 0) return;
    std::vector<std::int32_t> marks(2 * rows_);
    for (Index row = 0; row < rows_; ++row) marks[lengths[row % lengths.size()] > 0 ? row : rows_ + row] = 1;
    marks_ = Tensor::from_host(gpu.context(), {2, rows_}, marks);
  }

  cudnnTensorDescriptor_t descriptor() const { return descriptor_; }

  // Copies a state for cuDNN. Null gives an undefined tensor, which cuDNN also takes to mean zeros or "not
  // wanted".
  Tensor stage(const float* state) const {
    return state != nullptr ? cuda::stage(gpu_, rows(false), state, type_) : Tensor();
  }
  Tensor room_for(const float* state) const {
    return state != nullptr ? gpu_.scratch({rows_, width_}, type_) : Tensor();
  }

  // Writes or adds cuDNN's result to `state`. Utterances with no frames get `passed` instead.
  void unstage(const Tensor& staged, const float* passed, bool accumulate, float* state) const {
    if (state == nullptr) return;
    if (accumulate) {
      add_staged(gpu_, rows(false), staged, state);
    } else {
      cuda::unstage(gpu_, rows(false), staged, state);
    }
    if (passed != nullptr && marks_.defined()) add_staged(gpu_, rows(true), passed, state);
  }

 private:
  Placement rows(bool empty) const {
    return {{rows_, 1, marks_.defined() ? marks_.data<std::int32_t>() + (empty ? rows_ : 0) : nullptr},
            width_};
  }

  const Gpu& gpu_;
  DType type_;
  Index rows_;
  Index width_;
  TensorDescriptor descriptor_;
  Tensor marks_;  // [2, rows]: masks of the non-empty and the empty utterances. Undefined if none is empty.
};

// One LSTM forward pass, which owns everything that cuDNN needs unchanged in the backward pass.
class Pass {
 public:
  Pass(Gpu& gpu, const LstmForward& args)
      : gpu_(gpu),
        plan_(LstmPlan::of(gpu, args.shape)),
        mode_(args.reserve != nullptr ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE),
        hidden_(gpu, plan_, args.shape, args.shape.outputs()),
        cell_(gpu, plan_, args.shape, args.shape.hidden) {
    describe_batch(args.shape);
    require_cudnn(api_.cudnnGetRNNTempSpaceSizes(gpu.cudnn_handle(), plan_.descriptor(), mode_, x_layout_,
                                                 &workspace_bytes_, &reserve_bytes_),
                  "size an LSTM's workspace");
    // The cache key is the size in bytes, so that a layer that falls back to f32 does not get its bf16
    // weights.
    weights_ = PreparedForms::find(args.prepared, gpu.context(), args.weights.input,
                                   static_cast<Index>(plan_.weight_bytes()),
                                   [&] { return plan_.to_weight_space(gpu, args.weights); });
    x_ = stage(gpu, inputs_of(args.shape), args.x, plan_.type());
    y_ = gpu.scratch(outputs_of(args.shape).staged_shape(), plan_.type());
    initial_hidden_ = hidden_.stage(args.initial.hidden);
    initial_cell_ = cell_.stage(args.initial.cell);
    reserve_ = gpu.workspace(reserve_bytes_);
  }

  void forward(const LstmForward& args) const {
    const Tensor last_hidden = hidden_.room_for(args.last.hidden);
    const Tensor last_cell = cell_.room_for(args.last.cell);
    require_cudnn(
        api_.cudnnRNNForward(
            gpu_.cudnn_handle(), plan_.descriptor(), mode_, lengths_.data<std::int32_t>(), x_layout_,
            x_.raw(), y_layout_, y_.raw(), hidden_.descriptor(), initial_hidden_.raw(), last_hidden.raw(),
            cell_.descriptor(), initial_cell_.raw(), last_cell.raw(), plan_.weight_bytes(), weights_.raw(),
            workspace_bytes_, gpu_.workspace(workspace_bytes_).raw(), reserve_bytes_, reserve_.raw()),
        "run an LSTM");
    unstage(gpu_, outputs_of(args.shape), y_, args.y);
    hidden_.unstage(last_hidden, args.initial.hidden, false, args.last.hidden);
    cell_.unstage(last_cell, args.initial.cell, false, args.last.cell);
  }

  // cuDNN's backward-data pass runs even if dx is not needed: the backward-weights pass reads what it leaves
  // in the reserve space.
  void backward(const LstmBackward& args) const {
    const Tensor workspace = gpu_.workspace(workspace_bytes_);
    backward_data(args, workspace);
    const LstmWeights<float>& to = args.dweights;
    if (to.input != nullptr || to.recurrent != nullptr || to.bias != nullptr || to.projection != nullptr)
      backward_weights(to, workspace);
  }

 private:
  static Index time_of(const LstmShape& shape) { return std::max<Index>(shape.frames.time, 1); }
  static Placement inputs_of(const LstmShape& shape) { return {shape.frames, shape.inputs, time_of(shape)}; }
  static Placement outputs_of(const LstmShape& shape) {
    return {shape.frames, shape.directions * shape.outputs(), time_of(shape)};
  }

  void describe_batch(const LstmShape& shape) {
    constexpr Index longest = 65535;
    require(shape.frames.time <= longest, {ErrorKind::unsupported, "device"},
            "cuDNN's LSTM takes up to {} frames, not {}; split the recording, or run on the CPU", longest,
            shape.frames.time);
    std::vector<std::int32_t> lengths(shape.frames.host_lengths,
                                      shape.frames.host_lengths + shape.frames.batch);
    std::ranges::replace(lengths, 0, 1);
    lengths_ = Tensor::from_host(gpu_.context(), {shape.frames.batch}, lengths);
    const auto describe = [&](cudnnRNNDataDescriptor_t layout, const Placement& array) {
      std::uint64_t zero_of_any_type = 0;
      extent(array.staged_shape().elements());
      require_cudnn(api_.cudnnSetRNNDataDescriptor(layout, plan_.data_type(),
                                                   CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED,
                                                   extent(array.staged_time), extent(shape.frames.batch),
                                                   extent(array.width), lengths.data(), &zero_of_any_type),
                    "describe an LSTM's batch");
    };
    describe(x_layout_, inputs_of(shape));
    describe(y_layout_, outputs_of(shape));
  }

  void backward_data(const LstmBackward& args, const Tensor& workspace) const {
    const Tensor dy = stage(gpu_, outputs_of(args.shape), args.dy, plan_.type());
    const Tensor dlast_hidden = hidden_.stage(args.dlast.hidden);
    const Tensor dlast_cell = cell_.stage(args.dlast.cell);
    const Tensor dx = gpu_.scratch(x_.shape(), plan_.type());
    const Tensor dhidden = hidden_.room_for(args.dinitial.hidden);
    const Tensor dcell = cell_.room_for(args.dinitial.cell);
    require_cudnn(api_.cudnnRNNBackwardData_v8(
                      gpu_.cudnn_handle(), plan_.descriptor(), lengths_.data<std::int32_t>(), y_layout_,
                      y_.raw(), dy.raw(), x_layout_, dx.raw(), hidden_.descriptor(), initial_hidden_.raw(),
                      dlast_hidden.raw(), dhidden.raw(), cell_.descriptor(), initial_cell_.raw(),
                      dlast_cell.raw(), dcell.raw(), plan_.weight_bytes(), weights_.raw(), workspace_bytes_,
                      workspace.raw(), reserve_bytes_, reserve_.raw()),
                  "run an LSTM backward");
    if (args.dx) unstage(gpu_, inputs_of(args.shape), dx, args.dx);
    hidden_.unstage(dhidden, args.dlast.hidden, true, args.dinitial.hidden);
    cell_.unstage(dcell, args.dlast.cell, true, args.dinitial.cell);
  }

  void backward_weights(const LstmWeights<float>& gradients, const Tensor& workspace) const {
    const Tensor space = plan_.empty_weight_space(gpu_);
    space.zero(gpu_.context());  // cuDNN only accumulates weight gradients
    require_cudnn(api_.cudnnRNNBackwardWeights_v8(
                      gpu_.cudnn_handle(), plan_.descriptor(), CUDNN_WGRAD_MODE_ADD,
                      lengths_.data<std::int32_t>(), x_layout_, x_.raw(), hidden_.descriptor(),
                      initial_hidden_.raw(), y_layout_, y_.raw(), plan_.weight_bytes(), space.raw(),
                      workspace_bytes_, workspace.raw(), reserve_bytes_, reserve_.raw()),
                  "find an LSTM's weight gradients");
    plan_.add_from_weight_space(gpu_, space, gradients);
  }

  const Cudnn& api_ = cudnn();
  const Gpu& gpu_;
  const LstmPlan& plan_;
  cudnnForwardMode_t mode_;
  StateLayout hidden_;
  StateLayout cell_;
  RnnDataDescriptor x_layout_;
  RnnDataDescriptor y_layout_;
  std::size_t workspace_bytes_ = 0;
  std::size_t reserve_bytes_ = 0;

  Tensor lengths_;
  Tensor weights_;
  Tensor x_;
  Tensor y_;
  Tensor initial_hidden_;
  Tensor initial_cell_;
  Tensor reserve_;
};

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const LstmForward& args) {
  if (args.shape.frames.batch == 0) return;
  cuda::LstmPlan::with_fallback(gpu, args.shape, [&] {
    auto pass = std::make_shared<cuda::Pass>(gpu, args);
    pass->forward(args);
    if (args.reserve != nullptr) *args.reserve = std::move(pass);
  });
}

void run(cuda::Gpu& /*gpu*/, const LstmBackward& args) {
  if (args.shape.frames.batch > 0) static_cast<const cuda::Pass*>(args.reserve->get())->backward(args);
}

}  // namespace asr::kernels

// Batched greedy transducer search with a predictor of plain LSTMs. A round is a few small matrix
// multiplications, so its time is mostly that of its launches. The kernels between the multiplications add
// the biases, write the next operand in its type, and leave the state alone where no label was emitted. Two
// LSTMs take 10 launches a round.

#include <vector>

#include "cuda/greedy.cuh"
#include "cuda/matmul.h"
#include "cuda/staging.h"

namespace asr::kernels {
namespace cuda {
namespace {

#include "math/lstm_cell-inl.h"

// The embedding of each utterance's last token, which is the first LSTM's input.
struct EmbeddedTokens {
  const float* table;
  int width;
  std::int32_t* tokens;  // [batch]; -1 where the last round emitted no label
  OutputView rows;       // [batch, width]

  __device__ void write(Index utterance, Index column, int token) const {
    const Index row = token > 0 ? token : 0;
    Place<1>{(utterance * width) + column}.write(rows, {{table[(row * width) + column]}});
    if (column == 0) tokens[utterance] = token;
  }
};

struct EmbedStart {
  EmbeddedTokens embedded;
  int blank;

  __device__ void operator()(Place<1> at) const {
    embedded.write(at.offset / embedded.width, at.offset % embedded.width, blank);
  }
};

struct StepCells {
  int hidden;
  const std::int32_t* tokens;
  const float* sums;  // [batch, 4 * hidden]
  const float* bias;
  float* cells;
  OutputView outputs;

  __device__ void operator()(Place<1> at) const {
    const Index utterance = static_cast<unsigned>(at.offset) / static_cast<unsigned>(hidden);
    const Index unit = at.offset - (utterance * hidden);
    const auto sum = [&](Index gate) {
      return sums[(((4 * utterance) + gate) * hidden) + unit] + bias[(gate * hidden) + unit];
    };
    const Gates gates = activate({sum(0), sum(1), sum(2), sum(3)});
    const float old_cell = cells[at.offset];
    const float old_output = at.load(InputView(outputs.data, outputs.type)).lanes[0];
    const bool steps = tokens[utterance] >= 0;
    const float cell = next_cell(gates, old_cell);
    cells[at.offset] = steps ? cell : old_cell;
    at.write(outputs, {{steps ? cell_output(gates, cell) : old_output}});
  }
};

struct JoinAtCursors {
  DeviceJoint joint;
  const SearchCursor* cursors;
  const float* predicted;
  OutputView hidden;

  __device__ void operator()(Place<1> at) const {
    const Index utterance = static_cast<unsigned>(at.offset) / static_cast<unsigned>(joint.width);
    const Index column = at.offset - (utterance * joint.width);
    const Index time = cursors[utterance].frame;
    const float prediction = predicted[at.offset];
    const bool is_inside = time < joint.frames.length(utterance);
    at.write(hidden, {{is_inside ? joint.hidden(utterance, time, column, prediction) : 0.0F}});
  }
};

// A thread block takes each utterance. The barriers in `step` separate the reads of its cursor from the
// write.
__global__ void __launch_bounds__(block_size)
    choose_and_embed_kernel(DeviceJoint joint, SearchCursor* cursors, const float* sums, const float* bias,
                            EmbeddedTokens embedded, RoundOutcome* outcomes) {
  const Index utterance = blockIdx.x;
  SearchCursor cursor = cursors[utterance];
  const bool has_ended = joint.frames_left(utterance, cursor) == 0;
  const float* row = sums + (utterance * joint.outputs);
  EmittedLabel label = joint.step(cursor, [=](int k) { return row[k] + bias[k]; });
  if (has_ended) label = {-1, 0, 0, 0};
  for (Index column = threadIdx.x; column < embedded.width; column += block_size)
    embedded.write(utterance, column, label.symbol);
  if (threadIdx.x != 0) return;
  if (!has_ended) cursors[utterance] = cursor;
  outcomes[utterance] = {label, joint.frames_left(utterance, cursor)};
}

class LstmSearchRounds {
 public:
  LstmSearchRounds(const Gpu& gpu, const LstmSearch& args) : gpu_(gpu), args_(args) {
    for (const PredictorLstm& layer : args.layers) {
      lstms_.push_back({staged(layer.input, 4 * layer.hidden, layer.inputs),
                        staged(layer.recurrent, 4 * layer.hidden, layer.hidden), layer.bias,
                        gpu.scratch({batch_, 4 * layer.hidden}),
                        Tensor::zeros(gpu.context(), {batch_, layer.hidden}),
                        Tensor::zeros(gpu.context(), {batch_, layer.hidden}, gpu.operand_type())});
    }
    for_each_index(gpu, input_.elements(), {bytes_of(InputView(input_)), 0, 4 * input_.dim(1)},
                   EmbedStart{embedded(), extent(args.joint.classes - 1)});
  }

  void run_round(RoundOutcome* outcomes) const {
    const Index operand_bytes = bytes_of(InputView(input_));
    const Tensor* x = &input_;
    for (const Lstm& lstm : lstms_) {
      apply(lstm.input, *x, lstm.sums);
      apply(lstm.recurrent, lstm.outputs, OutputView::adding_to(lstm.sums.data()));
      for_each_index(gpu_, lstm.cells.elements(), {24 + (2 * operand_bytes), 0, 4 * lstm.sums.dim(1)},
                     StepCells{extent(lstm.cells.dim(1)), tokens_.data<std::int32_t>(), lstm.sums.data(),
                               lstm.bias, lstm.cells.data(), lstm.outputs});
      x = &lstm.outputs;
    }
    apply(projection_, *x, predicted_);
    auto* cursors = static_cast<SearchCursor*>(cursors_.raw());
    for_each_index(gpu_, hidden_.elements(), {8 + operand_bytes},
                   JoinAtCursors{args_.joint, cursors, predicted_.data(), hidden_});
    apply(output_, hidden_, sums_);
    const Index bytes = (4 * (batch_ + 1) * args_.joint.outputs) + (input_.elements() * (4 + operand_bytes));
    launch_kernel(gpu_, choose_and_embed_kernel,
                  {{bytes}, blocks_for(batch_, 1), block_size, reduction_bytes}, DeviceJoint(args_.joint),
                  cursors, sums_.data(), args_.output_bias, embedded(), outcomes);
  }

 private:
  struct Lstm {
    Tensor input;
    Tensor recurrent;
    const float* bias;
    Tensor sums;
    Tensor cells;
    Tensor outputs;
  };

  Tensor staged(const float* weight, Index outputs, Index inputs) const {
    return stage_weights(gpu_, outputs * inputs, {weight}).reshape({outputs, inputs});
  }
  // y = x weight^T
  void apply(const Tensor& weight, const Tensor& x, OutputView y) const {
    multiply(gpu_, matrix(x, batch_, x.dim(1)), matrix(weight, weight.dim(0), weight.dim(1)).transpose(), y);
  }
  EmbeddedTokens embedded() const {
    return {args_.embedding, extent(input_.dim(1)), tokens_.data<std::int32_t>(), input_};
  }

  const Gpu& gpu_;
  const LstmSearch& args_;
  Index batch_ = args_.joint.frames.batch;
  Tensor projection_ = staged(args_.projection, args_.joint.width, args_.layers.back().hidden);
  Tensor output_ = staged(args_.output_weight, args_.joint.outputs, args_.joint.width);
  Tensor cursors_ = Tensor::zeros(gpu_.context(), {batch_, 2}, DType::i32);
  Tensor tokens_ = gpu_.scratch({batch_}, DType::i32);
  Tensor input_ = gpu_.scratch({batch_, args_.layers.front().inputs}, gpu_.operand_type());
  Tensor predicted_ = gpu_.scratch({batch_, args_.joint.width});
  Tensor hidden_ = gpu_.scratch({batch_, args_.joint.width}, gpu_.operand_type());
  Tensor sums_ = gpu_.scratch({batch_, args_.joint.outputs});
  std::vector<Lstm> lstms_;
};

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const LstmSearch& args) {
  Index count = args.next_rounds();
  if (count == 0) return;
  const cuda::LstmSearchRounds rounds(gpu, args);
  for (; count > 0; count = args.next_rounds()) {
    for (Index round = 0; round < count; ++round)
      rounds.run_round(args.outcomes + (round * args.joint.frames.batch));
  }
}

}  // namespace asr::kernels

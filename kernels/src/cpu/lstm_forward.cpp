// The CPU's LSTM forward pass. One large matrix multiplication projects all the inputs to the gates; then
// each frame adds a small recurrent one.

#include <algorithm>

#include "cpu/lstm_cell.h"
#include "cpu/lstm_layout.h"

namespace asr::kernels {
namespace {

using cpu::Lane;
using cpu::LstmHistory;
using cpu::Operand;
using cpu::Packed;
using cpu::Team;

class ForwardPass {
 public:
  ForwardPass(Team& team, const LstmForward& args, LstmHistory& history)
      : args_(args), frames_(history.frames), history_(history) {
    const Index rows = frames_.rows();
    const Index batch = args.shape.frames.batch;
    history.x = Operand(team, rows, args.shape.inputs);
    for (Index d = 0; d < args.shape.directions; ++d) {
      history.directions.push_back({team.scratch({rows, gates_}), team.scratch({rows, hidden_}),
                                    Operand(team, rows, outputs_),
                                    projects_ ? Operand(team, rows, hidden_) : Operand()});
      Direction& direction = directions_.emplace_back();
      direction.output = frames_.gather_state(team, args.initial.hidden, d, outputs_);
      direction.cell = frames_.gather_state(team, args.initial.cell, d, hidden_);
      direction.unprojected = projects_ ? team.scratch({batch, hidden_}) : direction.output;
    }
    team.split(args.shape.directions, 1, [&](Team& member, Index begin, Index end) {
      for (Index d = begin; d < end; ++d) pack(member, d);
    });
  }

  void multiply_inputs(Team& team) const {
    for_each_tile(team, frames_.rows(), [&](Team& member, Index first, Index count) {
      for (Index row = first; row < first + count; ++row) {
        history_.x.store(row, args_.x + (frames_.padded_row(row) * args_.shape.inputs));
      }
      for (Index d = 0; d < args_.shape.directions; ++d) {
        multiply(member, history_.x, first, count, directions_[d].input,
                 {.data = history_.directions[d].gates.data() + (first * gates_),
                  .bias = args_.weights.bias + (d * gates_)});
      }
    });
  }

  void recur(Team& team, const Lane& lane) const {
    for (Index step = 0; step < frames_.steps(); ++step) {
      const auto [first, count] = frames_.rows_at(lane, step);
      if (count > 0) advance(team, lane, first, count);
    }
    write_state(lane, directions_[lane.direction].output, args_.last.hidden);
    write_state(lane, directions_[lane.direction].cell, args_.last.cell);
  }

 private:
  struct Direction {
    Packed input;
    Packed recurrent;
    Packed projection;
    Tensor output;  // the current hidden state, by batch slot
    Tensor cell;
    Tensor unprojected;  // the same tensor as `output` when there is no projection
  };

  void pack(Team& team, Index d) {
    const LstmWeights<const float>& weights = args_.weights;
    const auto pack_gates = [&](const float* floats, InputView int8, Index inputs) {
      if (!int8) return pack_forward(team, floats + (d * gates_ * inputs), gates_, inputs, args_.prepared);
      const Int8Layout layout{gates_, inputs};
      return Packed{.depth = inputs, .columns = gates_, .int8 = {int8.from(d * layout.bytes()).data, layout}};
    };
    directions_[d].input = pack_gates(weights.input, args_.int8_input, args_.shape.inputs);
    directions_[d].recurrent = pack_gates(weights.recurrent, args_.int8_recurrent, outputs_);
    if (projects_) {
      directions_[d].projection = pack_forward(team, weights.projection + (d * outputs_ * hidden_), outputs_,
                                               hidden_, args_.prepared);
    }
  }

  // Runs one time step for the lane's first `count` utterances, whose packed rows start at `first`.
  void advance(Team& team, const Lane& lane, Index first, Index count) const {
    const Direction& direction = directions_[lane.direction];
    const LstmHistory::Direction& kept = history_.directions[lane.direction];
    float* const gates = kept.gates.data() + (first * gates_);
    float* const previous_cells = kept.previous_cells.data() + (first * hidden_);
    float* const outputs = direction.output.data() + (lane.begin * outputs_);
    float* const cells = direction.cell.data() + (lane.begin * hidden_);
    float* const unprojected = direction.unprojected.data() + (lane.begin * hidden_);

    for (Index i = 0; i < count; ++i) kept.previous_outputs.store(first + i, outputs + (i * outputs_));
    multiply(team, kept.previous_outputs, first, count, direction.recurrent,
             {.data = gates, .accumulate = true}, {cpu::bytes_of(kept.previous_cells, first, count)});
    team.split(count, cpu::rows_per_thread(gates_), [&](Team&, Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        run(CellForward{hidden_, gates + (i * gates_), cells + (i * hidden_), previous_cells + (i * hidden_),
                        unprojected + (i * hidden_)});
        if (projects_) kept.unprojected.store(first + i, unprojected + (i * hidden_));
      }
    });
    if (projects_) multiply(team, kept.unprojected, first, count, direction.projection, {outputs});
    for (Index i = 0; i < count; ++i) {
      const Index half = (frames_.padded_row(first + i) * args_.shape.directions) + lane.direction;
      std::copy_n(outputs + (i * outputs_), outputs_, args_.y + (half * outputs_));
    }
  }

  void write_state(const Lane& lane, const Tensor& slots, float* state) const {
    const Index width = slots.dim(1);
    for (Index slot = lane.begin; state != nullptr && slot < lane.end; ++slot) {
      const Index row = (lane.direction * args_.shape.frames.batch) + frames_.utterance(slot);
      std::copy_n(slots.data() + (slot * width), width, state + (row * width));
    }
  }

  const LstmForward& args_;
  const cpu::PackedFrames& frames_;
  const LstmHistory& history_;
  Index hidden_ = args_.shape.hidden;
  Index gates_ = 4 * hidden_;
  Index outputs_ = args_.shape.outputs();
  bool projects_ = args_.shape.projection > 0;
  std::vector<Direction> directions_;
};

}  // namespace

void run(Team& team, const LstmForward& args) {
  auto history = std::make_shared<LstmHistory>(LstmHistory{cpu::PackedFrames(args.shape.frames)});
  const ForwardPass pass(team, args, *history);
  pass.multiply_inputs(team);
  for_each_lane(team, args.shape, [&](Team& member, const Lane& lane) { pass.recur(member, lane); });
  zero_padding(team, args.shape.frames, args.shape.directions * args.shape.outputs(), args.y);
  if (args.reserve != nullptr) *args.reserve = std::move(history);
}

}  // namespace asr::kernels

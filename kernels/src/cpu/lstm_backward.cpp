// Backpropagation through time. The recurrence runs in reverse to get the gates' gradients; large matrix
// multiplications then give all the other gradients.

#include <algorithm>
#include <array>

#include "asr/core/units.h"
#include "cpu/lstm_cell.h"
#include "cpu/lstm_layout.h"
#include "cpu/rows.h"

namespace asr::kernels {
namespace {

using cpu::Bytes;
using cpu::Lane;
using cpu::LstmHistory;
using cpu::Operand;
using cpu::Packed;
using cpu::Rows;
using cpu::Team;

class BackwardPass {
 public:
  BackwardPass(Team& team, const LstmBackward& args)
      : args_(args), history_(*static_cast<const LstmHistory*>(args.reserve->get())) {
    const Index batch = args.shape.frames.batch;
    for (Index d = 0; d < args.shape.directions; ++d) {
      Direction& direction = directions_.emplace_back();
      direction.dsums = Operand(team, frames_.rows(), gates_);
      if (projects_) direction.doutputs = Operand(team, frames_.rows(), outputs_);
      direction.doutput = frames_.gather_state(team, args.dlast.hidden, d, outputs_);
      direction.dcell = frames_.gather_state(team, args.dlast.cell, d, hidden_);
      direction.dunprojected = projects_ ? team.scratch({batch, hidden_}) : direction.doutput;
      direction.by_rank = team.zeros({team.size(), 2, gates_});
    }
    team.split(args.shape.directions, 1, [&](Team& member, Index begin, Index end) {
      for (Index d = begin; d < end; ++d) pack(member, d);
    });
  }

  void recur(Team& team, const Lane& lane) const {
    for (Index step = frames_.steps() - 1; step >= 0; --step) {
      const Rows rows = frames_.rows_at(lane, step);
      if (rows.count > 0)
        step_backward(team, lane, rows, frames_.rows_at(lane, std::max<Index>(step - 1, 0)));
    }
    add_to_state(lane, directions_[lane.direction].doutput, args_.dinitial.hidden);
    add_to_state(lane, directions_[lane.direction].dcell, args_.dinitial.cell);
  }

  Index rows() const { return frames_.rows(); }

  void add_input_gradient(Team& team, Index first, Index count) const {
    std::array<Index, cpu::tile_rows> offsets{};
    for (Index i = 0; i < count; ++i) offsets[i] = frames_.padded_row(first + i) * inputs_;
    for (const Direction& direction : directions_) {
      multiply(team, direction.dsums, first, count, direction.input,
               {.data = args_.dx.f32(), .offsets = offsets.data(), .accumulate = true});
    }
  }

  void add_parameter_gradients(Team& team, Index d) const {
    const LstmWeights<float>& to = args_.dweights;
    const Direction& direction = directions_[d];
    const LstmHistory::Direction& kept = history_.directions[d];
    const auto own = [&](float* both, Index elements) {
      return both == nullptr ? nullptr : both + (d * elements);
    };
    add_weight_gradients(team, direction.dsums,
                         {{history_.x, own(to.input, gates_ * inputs_)},
                          {kept.previous_outputs, own(to.recurrent, gates_ * outputs_)}});
    if (projects_)
      add_weight_gradients(team, direction.doutputs,
                           {{kept.unprojected, own(to.projection, outputs_ * hidden_)}});
    add_partial_sums(direction.by_rank.data(), direction.by_rank.dim(0), 2 * gates_, gates_,
                     own(to.bias, gates_));
  }

 private:
  struct Direction {
    Packed input;
    Packed recurrent;
    Packed projection;
    Operand dsums;     // the gradient of the gates' pre-activations, by packed row
    Operand doutputs;  // used only with a projection
    Tensor doutput;    // the gradient of the current hidden state, by batch slot
    Tensor dcell;
    Tensor dunprojected;  // the same tensor as `doutput` when there is no projection
    Tensor by_rank;       // for each thread, its partial bias gradient and a scratch row
  };

  void pack(Team& team, Index d) {
    const LstmWeights<const float>& weights = args_.weights;
    if (args_.dx) {
      directions_[d].input = pack_backward(team, weights.input + (d * gates_ * inputs_), gates_, inputs_);
    }
    directions_[d].recurrent =
        pack_backward(team, weights.recurrent + (d * gates_ * outputs_), gates_, outputs_);
    if (projects_) {
      directions_[d].projection =
          pack_backward(team, weights.projection + (d * outputs_ * hidden_), outputs_, hidden_);
    }
  }

  // Backpropagates through one frame. The `next` step's rows have long left the cache, so they are
  // prefetched.
  void step_backward(Team& team, const Lane& lane, Rows rows, Rows next) const {
    const Index first = rows.first;
    const Index count = rows.count;
    const Direction& direction = directions_[lane.direction];
    const LstmHistory::Direction& kept = history_.directions[lane.direction];
    const float* const gates = kept.gates.data() + (first * gates_);
    const float* const previous_cells = kept.previous_cells.data() + (first * hidden_);
    float* const doutputs = direction.doutput.data() + (lane.begin * outputs_);
    float* const dcells = direction.dcell.data() + (lane.begin * hidden_);
    float* const dunprojected = direction.dunprojected.data() + (lane.begin * hidden_);

    for (Index i = 0; i < count; ++i) {
      const Index half = (frames_.padded_row(first + i) * args_.shape.directions) + lane.direction;
      float* doutput = doutputs + (i * outputs_);
      add_rows(doutput, args_.dy + (half * outputs_), outputs_, doutput);
      if (projects_) direction.doutputs.store(first + i, doutput);
    }
    if (projects_) multiply(team, direction.doutputs, first, count, direction.projection, {dunprojected});
    team.split(count, cpu::rows_per_thread(gates_), [&](Team& member, Index begin, Index end) {
      float* dbias = direction.by_rank.data() + (2 * gates_ * member.rank());
      float* dsums = dbias + gates_;
      for (Index i = begin; i < end; ++i) {
        run(CellBackward{hidden_, gates + (i * gates_), previous_cells + (i * hidden_),
                         dunprojected + (i * hidden_), dcells + (i * hidden_), dsums, dbias});
        direction.dsums.store(first + i, dsums);
      }
    });
    multiply(team, direction.dsums, first, count, direction.recurrent, {doutputs},
             {cpu::bytes_of(kept.gates, next.first, next.count),
              cpu::bytes_of(kept.previous_cells, next.first, next.count),
              Bytes(direction.dsums.row(next.first), direction.dsums.row(next.first + next.count))});
  }

  void add_to_state(const Lane& lane, const Tensor& slots, float* dstate) const {
    const Index width = slots.dim(1);
    for (Index slot = lane.begin; dstate != nullptr && slot < lane.end; ++slot) {
      float* row = dstate + (((lane.direction * args_.shape.frames.batch) + frames_.utterance(slot)) * width);
      add_rows(row, slots.data() + (slot * width), width, row);
    }
  }

  const LstmBackward& args_;
  const LstmHistory& history_;
  const cpu::PackedFrames& frames_ = history_.frames;
  Index inputs_ = args_.shape.inputs;
  Index hidden_ = args_.shape.hidden;
  Index gates_ = 4 * hidden_;
  Index outputs_ = args_.shape.outputs();
  bool projects_ = args_.shape.projection > 0;
  std::vector<Direction> directions_;
};

}  // namespace

void run(Team& team, const LstmBackward& args) {
  const BackwardPass pass(team, args);
  for_each_lane(team, args.shape, [&](Team& member, const Lane& lane) { pass.recur(member, lane); });
  const Index directions = args.shape.directions;
  const Index rows = args.dx ? pass.rows() : 0;
  if (team.size() != directions) {
    for_each_tile(team, rows, [&](Team& member, Index first, Index count) {
      pass.add_input_gradient(member, first, count);
    });
    for (Index d = 0; d < directions; ++d) pass.add_parameter_gradients(team, d);
    return;
  }
  // With a thread for each direction, the weights' gradients need no barriers. The input's tiles then even
  // out the threads' times.
  constexpr Index tile = 96;
  team.share(directions + divide_up(rows, tile), [&](Team& member, Index task) {
    const Index first = (task - directions) * tile;
    if (task < directions) {
      pass.add_parameter_gradients(member, task);
    } else {
      pass.add_input_gradient(member, first, std::min(tile, rows - first));
    }
  });
}

}  // namespace asr::kernels

#include "asr/kernels/gather.h"

#include <algorithm>

#include "cpu/int8/matrix.h"
#include "cpu/rows.h"
#include "cpu/team.h"

namespace asr::kernels {

void run(cpu::Team& team, const GatherForward& args) {
  team.split(args.rows, cpu::rows_per_thread(args.width), [&](cpu::Team&, Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      float* y = args.y + (row * args.width);
      if (args.sources[row] < 0) {
        std::fill_n(y, args.width, 0.0F);
      } else {
        std::copy_n(args.x + (args.sources[row] * args.width), args.width, y);
      }
    }
  });
}

void run(cpu::Team& /*team*/, const GatherInt8& args) {
  const cpu::Int8Matrix matrix(args.x.raw(), Int8Layout::of(args.x.shape()));
  for (Index row = 0; row < args.rows; ++row)
    dequantize_row(matrix, args.sources[row], args.y + (row * matrix.layout.inputs));
}

void run(cpu::Team& team, const GatherBackward& args) {
  team.split(args.count, cpu::rows_per_thread(args.width), [&](cpu::Team&, Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      float* dx = args.dx + (args.targets[i] * args.width);
      for (Index j = args.bounds[i]; j < args.bounds[i + 1]; ++j)
        add_rows(dx, args.dy + (args.readers[j] * args.width), args.width, dx);
    }
  });
}

}  // namespace asr::kernels

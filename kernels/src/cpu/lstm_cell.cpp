#include "cpu/lstm_cell.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/lstm_cell.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "math/activations-inl.h"
#include "math/lstm_cell-inl.h"

template <class At>
HWY_INLINE Gates load_gates(At at, const float* row, Index hidden) {
  return {at.load(row), at.load(row + hidden), at.load(row + (2 * hidden)), at.load(row + (3 * hidden))};
}

template <class At>
HWY_INLINE void store_gates(At at, float* row, Index hidden, Gates gates) {
  at.store(row, gates.input);
  at.store(row + hidden, gates.forget);
  at.store(row + (2 * hidden), gates.candidate);
  at.store(row + (3 * hidden), gates.output);
}

HWY_INLINE Gates operator+(Gates a, Gates b) {
  return {a.input + b.input, a.forget + b.forget, a.candidate + b.candidate, a.output + b.output};
}

void cell_forward(const CellForward& args) {
  for_each_vector(args.hidden, [args](auto at) HWY_ATTR {
    const Gates gates = activate(load_gates(at, args.gates, args.hidden));
    const Real previous = at.load(args.cell);
    const Real cell = next_cell(gates, previous);
    store_gates(at, args.gates, args.hidden, gates);
    at.store(args.previous_cell, previous);
    at.store(args.cell, cell);
    at.store(args.output, cell_output(gates, cell));
  });
}

void cell_backward(const CellBackward& args) {
  for_each_vector(args.hidden, [args](auto at) HWY_ATTR {
    Real dcell = at.load(args.dcell);
    const Gates dsums = gate_gradients(load_gates(at, args.gates, args.hidden), at.load(args.previous_cell),
                                       at.load(args.doutput), dcell);
    at.store(args.dcell, dcell);
    store_gates(at, args.dsums, args.hidden, dsums);
    store_gates(at, args.dbias, args.hidden, load_gates(at, args.dbias, args.hidden) + dsums);
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

HWY_EXPORT(cell_forward);
void run(const CellForward& args) { HWY_DYNAMIC_DISPATCH(cell_forward)(args); }

HWY_EXPORT(cell_backward);
void run(const CellBackward& args) { HWY_DYNAMIC_DISPATCH(cell_backward)(args); }

}  // namespace asr::kernels
#endif

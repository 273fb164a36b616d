#include "peak.h"

#include "asr/selftest/case.h"
#include "cpu/gemm/matmul.h"
#include "cpu/int8/matrix.h"
#include "cpu/rows.h"

namespace asr::bench {
namespace {

using kernels::cpu::Team;

void repeat_on_each_thread(benchmark::State& state, Context& ctx, FunctionRef<void(Team&)> work) {
  kernels::cpu::with_team(ctx, [&](Team& team) {
    const auto once = [&] { team.split(team.size(), 1, [&](Team& member, Index, Index) { work(member); }); };
    once();
    while (state.KeepRunning()) once();
  });
}

}  // namespace

void measure_peak_matmul(benchmark::State& state, Context& ctx) {
  constexpr Index rows = 96;
  constexpr Index side = 256;
  constexpr Index repeats = 500;
  const std::vector<float> values = selftest::random_input("values", {side, side}).values;
  repeat_on_each_thread(state, ctx, [&](Team& member) {
    const kernels::cpu::Operand left(member, rows, side);
    for (Index row = 0; row < rows; ++row) left.store(row, &values[row * side]);
    const kernels::cpu::Packed right = pack_forward(member, values.data(), side, side);
    const Tensor sums = member.scratch({rows, side});
    for (Index i = 0; i < repeats; ++i) multiply(member, left, 0, rows, right, {sums.data()});
  });
  state.counters["GFLOP"] = {2e-9 * rows * side * side * repeats * ctx.threads(),
                             benchmark::Counter::kIsIterationInvariantRate};
}

void measure_peak_int8(benchmark::State& state, [[maybe_unused]] Context& ctx) {
#ifdef __x86_64__
  if (kernels::cpu::has_avx512_vnni()) {
    constexpr Index repeats = 1'000'000;
    repeat_on_each_thread(state, ctx, [](Team&) {
      // Twelve independent sums hide the instruction's latency.
      for (Index i = 0; i < repeats; ++i) {
        asm volatile(".irp sum,0,1,2,3,4,5,6,7,8,9,10,11\n vpdpbusd %%zmm14, %%zmm15, %%zmm\\sum\n .endr" ::
                         : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
                           "xmm10", "xmm11");
      }
      asm volatile("vzeroupper");
    });
    state.counters["GOP"] = {1e-9 * 12 * 128 * repeats * ctx.threads(),
                             benchmark::Counter::kIsIterationInvariantRate};
    return;
  }
#endif
  state.SkipWithError("it needs AVX-512 VNNI");
}

void measure_peak_memory(benchmark::State& state, Context& ctx) {
  const Index share = (Index{128} << 20U) / ctx.threads();
  const Tensor arrays = Tensor::zeros(ctx, {ctx.threads(), 2, share});
  repeat_on_each_thread(state, ctx, [&](const Team& member) {
    float* const own = arrays.data() + (2 * share * member.rank());
    kernels::add_rows(own, own + share, share, own);
  });
  // The addition reads both arrays and writes one, which is 1.5 times their size in traffic.
  state.counters["GB"] = {1.5e-9 * static_cast<double>(arrays.bytes()),
                          benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace asr::bench

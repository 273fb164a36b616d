#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <vector>

#include "asr/core/units.h"
#include "cpu/gemm/library_gemm.h"
#include "cpu/gemm/micro_kernel.h"

namespace asr::kernels::cpu {
namespace {

using Desc = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

bool has_isa([[maybe_unused]] dnnl::cpu_isa isa) {
#ifdef __x86_64__
  const auto wanted = static_cast<unsigned>(isa);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
#else
  return false;  // on other architectures, oneDNN's ISA bits have other meanings
#endif
}

// Below AVX2, and on other architectures, oneDNN takes plain row-major matrices: one panel of the full width.
bool uses_panels() { return has_isa(dnnl::cpu_isa::avx2); }

// Sets the calling thread's OpenMP thread count, which oneDNN plans and runs with, and restores it
// afterwards.
class ThreadCount {
 public:
  explicit ThreadCount(int threads) { omp_set_num_threads(threads); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { omp_set_num_threads(saved_); }

 private:
  int saved_ = omp_get_max_threads();
};

// On a processor with AMX, oneDNN runs small bf16 problems with AVX-512 instead: a single row, or up to 32
// rows with at most 256 outputs in all. The two round their sums differently, so a row would get other bits
// alone than in a batch. This returns the fewest rows that stay on AMX.
Index min_rows(DType operand, Index columns) {
  static const bool has_amx = has_isa(dnnl::cpu_isa::avx512_core_amx);
  return has_amx && operand == DType::bf16 ? std::clamp<Index>((256 / columns) + 1, 2, 33) : 1;
}

struct Call {
  dnnl::matmul primitive;
  dnnl::memory a;
  dnnl::memory b;
  dnnl::memory c;
  dnnl::memory scratch;
  std::size_t scratch_bytes;
};

struct OperandFormats {
  Type a;
  Type b;
  Type c;
  Tag panels;
};

OperandFormats formats_of(DType operand) {
  if (operand == DType::int8) return {Type::u8, Type::s8, Type::s32, Tag::BA16a64b4a};
  if (operand == DType::bf16) return {Type::bf16, Type::bf16, Type::f32, Tag::BA16a64b2a};
  return {Type::f32, Type::f32, Type::f32, Tag::BA16a64b};
}

Call make_call(const dnnl::engine& engine, const LibraryGemm::Problem& problem) {
  const OperandFormats formats = formats_of(problem.operand);
  const Desc a({problem.rows, problem.depth}, formats.a, Tag::ab);
  const Desc b({problem.depth, problem.columns}, formats.b, uses_panels() ? formats.panels : Tag::ab);
  const Desc c({problem.rows, problem.columns}, formats.c, Tag::ab);

  dnnl::primitive_attr attributes;
  // We supply the scratchpad, because oneDNN's own may be shared by threads that run the same cached
  // primitive.
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  if (problem.accumulate) {
    dnnl::post_ops sum;
    sum.append_sum(1);
    attributes.set_post_ops(sum);
  }
#if DNNL_VERSION_MAJOR >= 3
  const dnnl::matmul::primitive_desc plan(engine, a, b, c, attributes);
#else
  const dnnl::matmul::primitive_desc plan(dnnl::matmul::desc(a, b, c), attributes, engine);
#endif
  const auto unbound = [&](const Desc& desc) { return dnnl::memory(desc, engine, nullptr); };
  const Desc scratch = plan.scratchpad_desc();
  return {dnnl::matmul(plan), unbound(a), unbound(b), unbound(c), unbound(scratch), scratch.get_size()};
}

}  // namespace

std::string gemm_library_name() {
  const dnnl::version_t& version = *dnnl::version();
  return fmt::format("oneDNN {}.{}.{}", version.major, version.minor, version.patch);
}

bool has_avx512() {
  static const bool has = has_isa(dnnl::cpu_isa::avx512_core);
  return has;
}

bool has_bf16_gemm() {
  static const bool has = has_isa(dnnl::cpu_isa::avx512_core_bf16);
  return has;
}

// With AMX, bf16 is left to oneDNN, whose tile instructions are several times faster than our kernels.
bool has_own_gemm(DType operand) {
  static const bool singles = uses_panels();
  static const bool halves = has_bf16_gemm() && !has_isa(dnnl::cpu_isa::avx512_core_amx);
  return operand == DType::bf16 ? halves : singles;
}

bool library_has_exact_int8() { return has_isa(dnnl::cpu_isa::avx512_core_vnni); }

bool library_has_faster_int8() {
  static const bool has_amx = has_isa(dnnl::cpu_isa::avx512_core_amx);
  return has_amx;
}

PanelLayout::PanelLayout(DType operand, Index depth, Index columns)
    : panel_width(uses_panels() ? MicroTile::panel_width : columns),
      panels(divide_up(columns, panel_width)),
      word_rows(round_up<Index>(divide_up<Index>(depth, operand == DType::bf16 ? 2 : 1), 16)) {}

struct LibraryGemm::Cache {
  void run(const Problem& problem, const void* a, const void* b, void* c);

  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  dnnl::memory scratch;
  std::size_t scratch_bytes = 0;
  std::map<Problem, Call> calls;
  std::vector<std::uint16_t> padded_a;  // bf16
  std::vector<float> padded_c;
};

LibraryGemm::LibraryGemm() : cache_(std::make_unique<Cache>()) {}
LibraryGemm::LibraryGemm(LibraryGemm&&) noexcept = default;
LibraryGemm& LibraryGemm::operator=(LibraryGemm&&) noexcept = default;
LibraryGemm::~LibraryGemm() = default;

void LibraryGemm::multiply(const Problem& problem, const void* a, const void* b, void* c) {
  Problem padded = problem;
  padded.rows = min_rows(problem.operand, problem.columns);
  if (problem.rows >= padded.rows) {
    cache_->run(problem, a, b, c);
    return;
  }
  cache_->padded_a.assign(padded.rows * problem.depth, 0);
  cache_->padded_c.assign(padded.rows * problem.columns, 0);
  std::memcpy(cache_->padded_a.data(), a, problem.rows * problem.depth * sizeof(std::uint16_t));
  if (problem.accumulate)
    std::copy_n(static_cast<float*>(c), problem.rows * problem.columns, cache_->padded_c.data());
  cache_->run(padded, cache_->padded_a.data(), b, cache_->padded_c.data());
  std::copy_n(cache_->padded_c.data(), problem.rows * problem.columns, static_cast<float*>(c));
}

void LibraryGemm::Cache::run(const Problem& problem, const void* a, const void* b, void* c) {
  const ThreadCount threads(problem.threads);
  auto found = calls.find(problem);
  if (found == calls.end()) found = calls.emplace(problem, make_call(engine, problem)).first;
  const Call& call = found->second;
  if (call.scratch_bytes > scratch_bytes) {
    scratch = dnnl::memory(call.scratch.get_desc(), engine);
    scratch_bytes = call.scratch_bytes;
  }
  call.a.set_data_handle(const_cast<void*>(a));
  call.b.set_data_handle(const_cast<void*>(b));
  call.c.set_data_handle(c);
  if (call.scratch_bytes > 0) call.scratch.set_data_handle(scratch.get_data_handle());

  // Uses oneDNN's C API, because its C++ API builds a hash map at each call, and an LSTM makes thousands of
  // calls.
  const std::array<dnnl_exec_arg_t, 4> arguments{{{DNNL_ARG_SRC, call.a.get()},
                                                  {DNNL_ARG_WEIGHTS, call.b.get()},
                                                  {DNNL_ARG_DST, call.c.get()},
                                                  {DNNL_ARG_SCRATCHPAD, call.scratch.get()}}};
  dnnl::error::wrap_c_api(
      dnnl_primitive_execute(call.primitive.get(), stream.get(), arguments.size(), arguments.data()),
      "oneDNN could not run a matrix multiplication");
}

}  // namespace asr::kernels::cpu

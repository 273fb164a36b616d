#include "cpu/onednn.h"

#include <omp.h>

#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <vector>

namespace asr::kernels::cpu {
namespace {

using Desc = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

// oneDNN plans and runs with OpenMP's thread count, which belongs to the calling thread and is put back.
class ThreadCount {
 public:
  explicit ThreadCount(int threads) { omp_set_num_threads(threads); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { omp_set_num_threads(saved_); }

 private:
  int saved_ = omp_get_max_threads();
};

// A primitive with a memory object for each argument; the scratchpad is the last.
struct Call {
  dnnl::primitive primitive;
  std::vector<dnnl::memory> memories;
  std::vector<dnnl_exec_arg_t> arguments;
  std::size_t scratch_bytes = 0;

  void bind(const dnnl::engine& engine, int role, const Desc& desc) {
    memories.emplace_back(desc, engine, nullptr);
    arguments.push_back({role, memories.back().get()});
    if (role == DNNL_ARG_SCRATCHPAD) scratch_bytes = desc.get_size();
  }
};

// The library's own scratchpad may be shared by the threads that run one cached primitive.
dnnl::primitive_attr with_own_scratchpad() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

}  // namespace

Bf16Support bf16_support() {
  const auto has = [](dnnl::cpu_isa isa) {
    const auto wanted = static_cast<unsigned>(isa);
    return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
  };
  if (has(dnnl::cpu_isa::avx512_core_bf16)) return Bf16Support::native;
  return has(dnnl::cpu_isa::avx512_core) ? Bf16Support::emulated : Bf16Support::none;
}

struct OneDnn::Cache {
  Type operand;
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  dnnl::memory scratch;
  std::size_t scratch_bytes = 0;
  std::map<Packing, Call> packings;
  std::map<Product, Call> products;

  dnnl::matmul::primitive_desc plan(const Desc& a, const Desc& b, const Desc& c, bool accumulate) const {
    dnnl::primitive_attr attributes = with_own_scratchpad();
    if (accumulate) {
      dnnl::post_ops sum;
      sum.append_sum(1);
      attributes.set_post_ops(sum);
    }
#if DNNL_VERSION_MAJOR >= 3
    return {engine, a, b, c, attributes};
#else
    return {dnnl::matmul::desc(a, b, c), attributes, engine};
#endif
  }

  // The layout that oneDNN likes for a typical tile, then used for any number of rows and threads.
  Desc packed_layout(Index depth, Index columns) const {
    constexpr Index rows = 128;
    const ThreadCount one(1);
    return plan({{rows, depth}, operand, Tag::ab}, {{depth, columns}, operand, Tag::any},
                {{rows, columns}, Type::f32, Tag::ab}, false)
        .weights_desc();
  }

  Call& call_for(const Packing& packing) {
    if (const auto found = packings.find(packing); found != packings.end()) return found->second;
    const ThreadCount threads(packing.threads);
    const Desc from({packing.depth, packing.columns}, Type::f32, packing.transposed ? Tag::ba : Tag::ab);
    const Desc to = packed_layout(packing.depth, packing.columns);
    const dnnl::reorder::primitive_desc planned(engine, from, engine, to, with_own_scratchpad());
    Call call{dnnl::reorder(planned)};
    call.bind(engine, DNNL_ARG_FROM, from);
    call.bind(engine, DNNL_ARG_TO, to);
    call.bind(engine, DNNL_ARG_SCRATCHPAD, planned.scratchpad_desc());
    return packings[packing] = std::move(call);
  }

  Call& call_for(const Product& product) {
    if (const auto found = products.find(product); found != products.end()) return found->second;
    const ThreadCount threads(product.threads);
    const bool transposed = product.form == Form::add_transposed;
    const Desc a({product.rows, product.depth}, operand, transposed ? Tag::ba : Tag::ab);
    const Desc b = transposed ? Desc({product.depth, product.columns}, operand, Tag::ab)
                              : packed_layout(product.depth, product.columns);
    const Desc c({product.rows, product.columns}, Type::f32, Tag::ab);
    const dnnl::matmul::primitive_desc planned = plan(a, b, c, product.form != Form::assign);
    Call call{dnnl::matmul(planned)};
    call.bind(engine, DNNL_ARG_SRC, a);
    call.bind(engine, DNNL_ARG_WEIGHTS, b);
    call.bind(engine, DNNL_ARG_DST, c);
    call.bind(engine, DNNL_ARG_SCRATCHPAD, planned.scratchpad_desc());
    return products[product] = std::move(call);
  }

  void execute(const Call& call, int threads, std::initializer_list<const void*> data) {
    if (call.scratch_bytes > scratch_bytes) {
      scratch = dnnl::memory({{static_cast<Index>(call.scratch_bytes)}, Type::u8, Tag::a}, engine);
      scratch_bytes = call.scratch_bytes;
    }
    auto memory = call.memories.begin();
    for (const void* address : data) (memory++)->set_data_handle(const_cast<void*>(address));
    if (call.scratch_bytes > 0) memory->set_data_handle(scratch.get_data_handle());

    // The C call, because the C++ one builds a hash map each time and a recurrence makes thousands.
    const ThreadCount count(threads);
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(call.primitive.get(), stream.get(), static_cast<int>(call.arguments.size()),
                               call.arguments.data()),
        "oneDNN could not run a matrix product");
  }
};

OneDnn::OneDnn(DType operand)
    : cache_(std::make_unique<Cache>(Cache{operand == DType::bf16 ? Type::bf16 : Type::f32})) {}
OneDnn::OneDnn(OneDnn&&) noexcept = default;
OneDnn& OneDnn::operator=(OneDnn&&) noexcept = default;
OneDnn::~OneDnn() = default;

std::size_t OneDnn::packed_bytes(const Packing& packing) {
  return cache_->call_for(packing).memories[1].get_desc().get_size();
}

void OneDnn::pack(const Packing& packing, const float* weights, void* packed) {
  cache_->execute(cache_->call_for(packing), packing.threads, {weights, packed});
}

void OneDnn::multiply(const Product& product, const void* a, const void* b, float* c) {
  cache_->execute(cache_->call_for(product), product.threads, {a, b, c});
}

}  // namespace asr::kernels::cpu

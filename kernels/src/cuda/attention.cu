// Chooses between the two attention kernels, and converts operands to and from the layout that the
// tensor-core kernel needs.

#include "cuda/attention.cuh"

#include "asr/kernels/fused.h"
#include "cuda/attention_relative.cuh"
#include "cuda/column_sums.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

// Indexing for the kernels that apply RoPE. A thread takes columns i and half + i of one head, which rotate
// together, so these kernels see a frame as half as wide as its arrays. A frame has one part, or three: the
// queries, the keys and the values.
struct HalfHeads {
  unsigned heads;  // the number of heads in each part
  unsigned half_size;
  const float* cos_sin;  // the RoPE table, for queries and keys; null if RoPE is not used

  template <int N>
  struct HeadColumn {
    unsigned part;
    unsigned head;  // the head's index, counted across all parts
    unsigned i;
    Place<N> in_frame;
  };

  template <int N>
  __device__ HeadColumn<N> locate(Place<N> column) const {
    const unsigned head = static_cast<unsigned>(column.offset) / half_size;
    return {head / heads,
            head,
            static_cast<unsigned>(column.offset) % half_size,
            {column.offset + (Index{head} * half_size)}};
  }

  template <int N>
  __device__ std::array<Pack<N>, 2> load(InputView array, Index offset) const {
    return {Place<N>{offset}.load(array), Place<N>{offset + half_size}.load(array)};
  }

  template <int N>
  __device__ void store(__nv_bfloat16* array, Index offset, const std::array<Pack<N>, 2>& halves) const {
    Place<N>{offset}.store(array, halves[0]);
    Place<N>{offset + half_size}.store(array, halves[1]);
  }

  template <int N>
  __device__ bool rotates(const HeadColumn<N>& own) const {
    return cos_sin != nullptr && own.part < 2;
  }

  // Applies RoPE. `direction` is 1, or -1 for the inverse rotation.
  template <int N>
  __device__ void rotate(std::array<Pack<N>, 2>& halves, const HeadColumn<N>& own, Index time,
                         float direction) const {
    const Pack<2 * N> rotation = Place<2 * N>{2 * ((time * half_size) + own.i)}.load(cos_sin);
    for (int lane = 0; lane < N; ++lane) {
      const float cosine = rotation.lanes[2 * lane];
      const float sine = direction * rotation.lanes[(2 * lane) + 1];
      const float first = halves[0].lanes[lane];
      halves[0].lanes[lane] = (first * cosine) - (halves[1].lanes[lane] * sine);
      halves[1].lanes[lane] = (halves[1].lanes[lane] * cosine) + (first * sine);
    }
  }
};

// Packs heads into the tensor-core kernel's bf16 layout. The gaps between heads and the padding frames are
// left unwritten, since the copies to shared memory skip them.
struct PackHeads {
  HalfHeads layout;
  InputView x;
  std::array<const float*, 3> biases;
  unsigned centred_part;
  unsigned head_stride;
  __nv_bfloat16* packed;
  // With relative positions, the first part is packed twice: with the content bias, and here with the
  // position bias.
  __nv_bfloat16* position_queries = nullptr;
  RelativePositions relative{};

  template <int N>
  __device__ void operator()(const Frame<N>& frame) const {
    const Index heads = static_cast<unsigned>(frame.width) / layout.half_size;
    frame.for_each([&](auto at) {
      const HalfHeads::HeadColumn<N> own = layout.locate(at.column);
      const float* bias = biases[0];
      if (own.part == 1) bias = biases[1];
      if (own.part == 2) bias = biases[2];
      const auto biased = [&](Index row) {
        const auto halves = layout.load<N>(x, (2 * row * frame.width) + own.in_frame.offset);
        if (bias == nullptr) return halves;
        const auto added = layout.load<N>(
            bias, own.in_frame.offset - (Index{2} * own.part * layout.heads * layout.half_size));
        return std::array{halves[0] + added[0], halves[1] + added[1]};
      };
      std::array<Pack<N>, 2> halves = biased(frame.row);
      if (layout.rotates(own)) layout.rotate(halves, own, frame.time, 1);
      // Subtracting the utterance's first key from every key leaves the softmax unchanged, and loses less to
      // bf16 rounding. That key needs no rotation, since RoPE is the identity at time 0.
      if (own.part == centred_part) {
        const std::array<Pack<N>, 2> origin = biased(frame.row - frame.time);
        halves = {halves[0] - origin[0], halves[1] - origin[1]};
      }
      if (position_queries != nullptr && own.part == 0) {
        const auto plus = [&](const float* added) {
          const auto more = layout.load<N>(added, own.in_frame.offset);
          return std::array{halves[0] + more[0], halves[1] + more[1]};
        };
        layout.store(position_queries, (((frame.row * layout.heads) + own.head) * head_stride) + own.i,
                     plus(relative.position_bias));
        halves = plus(relative.content_bias);
      }
      layout.store(packed, (((frame.row * heads) + own.head) * head_stride) + own.i, halves);
    });
  }
};

// RoPE's backward pass: applies the inverse rotation to the gradients in place. Returns both halves'
// contributions to the biases' gradients.
struct RotateGradients {
  HalfHeads layout;
  __nv_bfloat16* dqkv;

  template <int N>
  __device__ std::array<Pack<N>, 2> operator()(const Frame<N>& frame, FramePlace<N> at) const {
    const HalfHeads::HeadColumn<N> own = layout.locate(at.column);
    const Index offset = (2 * frame.row * frame.width) + own.in_frame.offset;
    std::array<Pack<N>, 2> halves = layout.load<N>({dqkv, DType::bf16}, offset);
    if (layout.rotates(own)) {
      layout.rotate(halves, own, frame.time, -1);
      layout.store(dqkv, offset, halves);
    }
    return halves;
  }

  template <int N>
  __device__ Index place_of_sum(int k, Index share, Index width, Place<N> column) const {
    return (2 * share * width) + layout.locate(column).in_frame.offset + (Index{k} * layout.half_size);
  }
};

HalfHeads half_heads(const Attention& op, const float* cos_sin) {
  return {static_cast<unsigned>(op.heads), static_cast<unsigned>(op.head_size / 2), cos_sin};
}

Index cos_sin_bytes(const Attention& op, const float* cos_sin) {
  return bytes_of(cos_sin) * op.queries.time * op.head_size;
}

void pack_heads(const Gpu& gpu, const Attention& op, const Frames& frames, Index parts,
                const PackHeads& pack) {
  const Index width = parts * op.heads * op.head_size;
  const Traffic traffic{2 * (bytes_of(pack.x) + 2), pack.position_queries != nullptr ? 2 * width / parts : 0,
                        cos_sin_bytes(op, pack.layout.cos_sin) + (bytes_of(pack.biases[0]) * width)};
  for_each_frame(gpu, frames, width / 2, nullptr, traffic,
                 {{pack.x.data, pack.biases[0], pack.biases[1], pack.biases[2], pack.layout.cos_sin,
                   pack.relative.content_bias, pack.relative.position_bias},
                  {op.head_size / 2}},
                 pack);
}

// A [batch, time, heads, head_size] array in the tensor-core kernel's layout. It is copied unless it has that
// layout already.
class PackedArray {
 public:
  PackedArray(const Gpu& gpu, const Attention& op, const Frames& frames, InputView x, bool centre = false)
      : data_(x.data), stride_(extent(SelfAttention::head_stride(op.head_size))), heads_(extent(op.heads)) {
    if (x.type == DType::bf16 && stride_ == op.head_size && is_aligned(x.data) && !centre) return;
    copy_ = gpu.scratch({frames.batch, frames.time, op.heads, stride_}, DType::bf16);
    data_ = copy_.raw();
    pack_heads(gpu, op, frames, 1,
               {half_heads(op, nullptr),
                x,
                {},
                centre ? 0U : 1U,
                static_cast<unsigned>(stride_),
                static_cast<__nv_bfloat16*>(copy_.raw())});
  }

  operator PackedHeads() const {
    return {static_cast<const __nv_bfloat16*>(data_), heads_ * stride_, stride_};
  }

 private:
  Tensor copy_;
  const void* data_;
  int stride_;
  int heads_;
};

struct PackedInputs {
  PackedInputs(const Gpu& gpu, const Attention& op, const AttentionInputs& inputs)
      : queries(gpu, op, op.queries, inputs.queries),
        keys(gpu, op, op.keys, inputs.keys, true),
        values(gpu, op, op.keys, inputs.values) {}

  MmaOperands operands() const { return {queries, keys, values}; }

  PackedArray queries;
  PackedArray keys;
  PackedArray values;
};

PackedHeads packed_heads(const Attention& op, const void* data) {
  const Index stride = SelfAttention::head_stride(op.head_size);
  return {static_cast<const __nv_bfloat16*>(data), extent(op.heads * stride), extent(stride)};
}

PackedArray packed_table(const Gpu& gpu, const Attention& op) {
  return {gpu, op, {1, RelativePositions::rows(op.queries.time)}, op.relative.table};
}

struct PackedRelativeInputs {
  PackedRelativeInputs(const Gpu& gpu, const Attention& op, const AttentionInputs& inputs)
      : content(gpu.scratch(
            {op.queries.batch, op.queries.time, op.heads, SelfAttention::head_stride(op.head_size)},
            DType::bf16)),
        position(gpu.scratch(content.shape(), DType::bf16)),
        keys(gpu, op, op.keys, inputs.keys, true),
        values(gpu, op, op.keys, inputs.values),
        table(packed_table(gpu, op)) {
    pack_heads(gpu, op, op.queries, 1,
               {half_heads(op, nullptr),
                inputs.queries,
                {},
                1,
                static_cast<unsigned>(content.dim(3)),
                static_cast<__nv_bfloat16*>(content.raw()),
                static_cast<__nv_bfloat16*>(position.raw()),
                op.relative});
  }

  RelativeMmaOperands operands(const Attention& op) const {
    return {{packed_heads(op, content.raw()), keys, values}, packed_heads(op, position.raw()), table};
  }

  Tensor content;
  Tensor position;
  PackedArray keys;
  PackedArray values;
  PackedArray table;
};

MmaOperands operands_of(const SelfAttention& attention) {
  const int stride = extent(SelfAttention::head_stride(attention.op.head_size));
  const auto part = [&](Index index) {
    return PackedHeads{
        static_cast<const __nv_bfloat16*>(attention.packed) + (index * attention.op.heads * stride),
        extent(3 * attention.op.heads * stride), stride};
  };
  return {part(0), part(1), part(2)};
}

RelativeMmaOperands operands_of(const SelfAttention& attention, const PackedArray& table) {
  return {operands_of(attention), packed_heads(attention.op, attention.position_queries), table};
}

HeadResults dense(const Attention& op, OutputView view) { return {view, extent(op.heads * op.head_size)}; }

// The tensor-core kernel writes pairs of elements, so its outputs must be 8-byte aligned.
bool suits_tensor_cores(Gpu& gpu, const Attention& op, std::initializer_list<const float*> results) {
  const auto holds_pairs = [](const float* result) {
    return reinterpret_cast<std::uintptr_t>(result) % 8 == 0;
  };
  return has_bf16_mma(gpu) && SelfAttention::suits(op.head_size) && std::ranges::all_of(results, holds_pairs);
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const AttentionForward& args) {
  using namespace cuda;
  const Attention& op = args.op;
  if (!suits_tensor_cores(gpu, op, {args.y})) {
    op.relative ? attend_relative_in_f32(gpu, args) : attend_in_f32(gpu, args);
  } else if (op.relative) {
    attend_on_tensor_cores(gpu, op, PackedRelativeInputs(gpu, op, args.inputs).operands(op),
                           dense(op, args.y), args.log_sums);
  } else {
    attend_on_tensor_cores(gpu, op, PackedInputs(gpu, op, args.inputs).operands(), dense(op, args.y),
                           args.log_sums);
  }
}

void run(cuda::Gpu& gpu, const AttentionBackward& args) {
  using namespace cuda;
  const Attention& op = args.op;
  if (!suits_tensor_cores(gpu, op, {args.dqueries, args.dkeys, args.dvalues})) {
    op.relative ? attend_relative_in_f32(gpu, args) : attend_in_f32(gpu, args);
    return;
  }
  const PackedArray y(gpu, op, op.queries, args.y);
  const PackedArray dy(gpu, op, op.queries, args.dy);
  if (op.relative) {
    attend_on_tensor_cores(gpu, op, PackedRelativeInputs(gpu, op, args.inputs).operands(op),
                           {y, dy, args.log_sums}, relative_results(args));
    return;
  }
  const PackedInputs inputs(gpu, op, args.inputs);
  const auto adding_to = [&](float* gradient) { return dense(op, OutputView::adding_to(gradient)); };
  attend_on_tensor_cores(
      gpu, op, inputs.operands(),
      {y, dy, args.log_sums, adding_to(args.dqueries), adding_to(args.dkeys), adding_to(args.dvalues)});
}

void run(cuda::Gpu& gpu, const SelfAttentionForward& args) {
  using namespace cuda;
  const SelfAttention& attention = args.attention;
  const Attention& op = attention.op;
  pack_heads(gpu, op, op.queries, 3,
             {half_heads(op, attention.cos_sin), args.qkv, args.biases, 1,
              static_cast<unsigned>(SelfAttention::head_stride(op.head_size)),
              static_cast<__nv_bfloat16*>(attention.packed),
              static_cast<__nv_bfloat16*>(attention.position_queries), op.relative});
  const HeadResults y = dense(op, {attention.y, DType::bf16, false});
  if (op.relative) {
    attend_on_tensor_cores(gpu, op, operands_of(attention, packed_table(gpu, op)), y, attention.log_sums);
  } else {
    attend_on_tensor_cores(gpu, op, operands_of(attention), y, attention.log_sums);
  }
}

// Subtracting the first key from the others needs no backward step, since the gradients of an utterance's
// keys sum to 0.
void run(cuda::Gpu& gpu, const SelfAttentionBackward& args) {
  using namespace cuda;
  const SelfAttention& attention = args.attention;
  const Attention& op = attention.op;
  const Index width = op.heads * op.head_size;
  if (op.queries.batch * op.queries.time == 0) return;
  auto* const dqkv = static_cast<__nv_bfloat16*>(args.dqkv);
  const PackedArray y(gpu, op, op.queries, {attention.y, DType::bf16});
  const PackedArray dy(gpu, op, op.queries, args.dy);
  const auto part = [&](Index index) {
    return HeadResults{{dqkv + (index * width), DType::bf16, false}, extent(3 * width)};
  };
  if (op.relative) {
    attend_on_tensor_cores(gpu, op, operands_of(attention, packed_table(gpu, op)),
                           {y, dy, attention.log_sums},
                           {part(0), part(1), part(2), args.drelative, args.pending});
  } else {
    attend_on_tensor_cores(gpu, op, operands_of(attention),
                           {y, dy, attention.log_sums, part(0), part(1), part(2)});
  }
  if (attention.cos_sin == nullptr && std::ranges::count(args.dbiases, nullptr) == 3) return;

  const Traffic traffic{4, attention.cos_sin != nullptr ? 4 * width : 0,
                        cos_sin_bytes(op, attention.cos_sin)};
  const Tensor partial = sum_columns<8, 2>(gpu, op.queries, 3 * width / 2, {}, traffic,
                                           {{attention.cos_sin}, {op.head_size / 2}},
                                           RotateGradients{half_heads(op, attention.cos_sin), dqkv}, true);
  PendingSums sums;
  for (Index i = 0; i < 3; ++i)
    sums.push_back({partial, i * width, partial.dim(1), 3 * width, width, args.dbiases[i]});
  submit_sums(gpu, sums, args.pending);
}

}  // namespace asr::kernels

// One-query attention. A thread block takes one head of one row. Eight neighbouring threads share each key,
// so that they read a head of 64 bf16 values as one 128-byte line.

#include <cfloat>
#include <set>

#include "asr/kernels/cached_attention.h"
#include "cuda/frames.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

constexpr int threads_a_key = 8;
constexpr int keys_at_once = block_size / threads_a_key;

// What differs between self- and cross-attention.
struct StepSources {
  ProjectedRows queries;
  ProjectedRows keys;  // null in cross-attention
  ProjectedRows values;
  const std::int32_t* slots;
  const std::int32_t* lengths;  // of the slots; null in self-attention
  int position;
  const float* value_bias;
  float* kept_queries;
};

__device__ inline float projected_value(const ProjectedRows& rows, Index row, Index column) {
  const float value = Place<1>{(row * rows.stride) + column}.load(rows.values).lanes[0];
  return rows.bias != nullptr ? value + rows.bias[column] : value;
}

// The head that a thread block works on, and its arrays in shared memory.
template <class T>
struct CachedHead {
  __device__ CachedHead(const KvCacheView& cache, const StepSources& sources)
      : row(blockIdx.x / static_cast<unsigned>(cache.heads)),
        column((blockIdx.x - (row * cache.heads)) * cache.head_size),
        size(static_cast<int>(cache.head_size)),
        width(cache.width()),
        capacity(cache.capacity),
        slots(cache.slots),
        history(sources.lengths == nullptr ? sources.slots + (row * capacity) : nullptr),
        slot(history != nullptr ? static_cast<int>(row) : sources.slots[row]),
        length(history != nullptr ? sources.position + 1 : sources.lengths[slot]),
        keys(static_cast<T*>(cache.keys.data)),
        values(static_cast<T*>(cache.values.data)),
        query(shared_memory<float>() + (reduction_bytes / sizeof(float))),
        partial_sums(query + size),
        weights(partial_sums + (Index{keys_at_once} * size)) {}

  __device__ Index offset_of(int position) const {
    const Index place =
        history != nullptr ? (position * slots) + history[position] : (slot * capacity) + position;
    return (place * width) + column;
  }

  Index row;
  Index column;
  int size;
  Index width;
  Index capacity;
  Index slots;
  const std::int32_t* history;  // null in cross-attention
  int slot;
  int length;
  T* keys;
  T* values;
  float* query;         // [size]
  float* partial_sums;  // [keys_at_once, size]
  float* weights;       // [length]
};

template <class T>
__device__ void load_projections(const CachedHead<T>& head, const StepSources& sources) {
  const auto i = static_cast<int>(threadIdx.x);
  if (i >= head.size) return;
  const float query = projected_value(sources.queries, head.row, head.column + i);
  head.query[i] = query / sqrtf(static_cast<float>(head.size));
  if (sources.kept_queries != nullptr)
    sources.kept_queries[(head.row * head.width) + head.column + i] = query;
  if (head.history == nullptr) return;
  const Place<1> own{head.offset_of(sources.position) + i};
  own.store(head.keys, {{projected_value(sources.keys, head.row, head.column + i)}});
  own.store(head.values, {{projected_value(sources.values, head.row, head.column + i)}});
}

// Each thread has four keys in flight. All of a warp's threads take part in every shuffle.
template <int N, class T>
__device__ void score_keys(const CachedHead<T>& head) {
  constexpr int in_flight = 4;
  const int lane = static_cast<int>(threadIdx.x) % threads_a_key;
  for (int first = 0; first < head.length; first += in_flight * keys_at_once) {
    const int own = first + (static_cast<int>(threadIdx.x) / threads_a_key);
    std::array<float, in_flight> sums{};
    for (int column = lane * N; column < head.size; column += threads_a_key * N) {
      const Pack<N> query = Place<N>{column}.load(head.query);
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const int wanted = own + (i * keys_at_once);
        const int position = wanted < head.length ? wanted : head.length - 1;
        sums[i] = fold(sums[i], query * Place<N>{head.offset_of(position) + column}.load(head.keys), Sum());
      }
    }
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      for (int distance = threads_a_key / 2; distance > 0; distance /= 2)
        sums[i] += __shfl_xor_sync(~0U, sums[i], distance);
      if (lane == 0 && own + (i * keys_at_once) < head.length)
        head.weights[own + (i * keys_at_once)] = sums[i];
    }
  }
}

// Turns the scores into unnormalised weights, and returns their sum.
__device__ inline float exponentiate_scores(float* weights, int length) {
  constexpr int stride = block_size;
  float largest = -FLT_MAX;
  for (auto i = static_cast<int>(threadIdx.x); i < length; i += stride) largest = fmaxf(largest, weights[i]);
  largest = reduce_along_x(largest, Max());
  float sum = 0;
  for (auto i = static_cast<int>(threadIdx.x); i < length; i += stride) {
    weights[i] = expf(weights[i] - largest);
    sum += weights[i];
  }
  return reduce_along_x(sum, Sum());
}

template <int N, class T>
__device__ void weigh_values(const CachedHead<T>& head) {
  const int group = static_cast<int>(threadIdx.x) / threads_a_key;
  for (int column = static_cast<int>(threadIdx.x) % threads_a_key * N; column < head.size;
       column += threads_a_key * N) {
    Pack<N> sum{};
#pragma unroll 4
    for (int position = group; position < head.length; position += keys_at_once)
      sum = sum + (Place<N>{head.offset_of(position) + column}.load(head.values) * head.weights[position]);
    Place<N>{(group * head.size) + column}.store(head.partial_sums, sum);
  }
}

template <int N, class T>
__global__ void __launch_bounds__(block_size, 3)
    attention_step_kernel(KvCacheView cache, StepSources sources, OutputView y) {
  const CachedHead<T> head(cache, sources);
  load_projections(head, sources);
  __syncthreads();  // This also makes the new key and value visible to the block.
  score_keys<N>(head);
  __syncthreads();
  const float total = exponentiate_scores(head.weights, head.length);  // It ends with a barrier.
  weigh_values<N>(head);
  __syncthreads();
  const auto i = static_cast<int>(threadIdx.x);
  if (i >= head.size) return;
  float sum = 0;
  for (int group = 0; group < keys_at_once; ++group) sum += head.partial_sums[(group * head.size) + i];
  const float bias = sources.value_bias != nullptr ? sources.value_bias[head.column + i] : 0;
  Place<1>{(head.row * head.width) + head.column + i}.write(y,
                                                            {{head.length > 0 ? (sum / total) + bias : 0}});
}

// `positions` counts the cached positions that any row reads or writes, and `longest` is the most for one
// row.
void launch_attention_step(const Gpu& gpu, const KvCacheView& cache, Index rows, Index positions,
                           Index longest, const StepSources& sources, OutputView y) {
  const Index row_bytes =
      bytes_of(sources.queries.values, sources.keys.values, sources.values.values, sources.kept_queries, y);
  const Index biases =
      bytes_of(sources.queries.bias, sources.keys.bias, sources.values.bias, sources.value_bias);
  const Launch launch{
      {cache.width() * ((positions * bytes_of(cache.keys, cache.values)) + (rows * row_bytes) + biases),
       4 * rows * longest * cache.width()},
      blocks_for(rows * cache.heads, 1),
      block_size,
      reduction_bytes + (sizeof(float) * (((1 + keys_at_once) * cache.head_size) + longest))};
  with_lanes<8>(cache.head_size, {{cache.keys.data, cache.values.data}}, [&](auto lanes) {
    constexpr int n = decltype(lanes)::value;
    launch_kernel(gpu,
                  cache.keys.type == DType::bf16 ? attention_step_kernel<n, __nv_bfloat16>
                                                 : attention_step_kernel<n, float>,
                  launch, cache, sources, y);
  });
}

template <int N>
struct ScoreOneKey {
  HeadScores args;

  __device__ void operator()(Place<1> at) const {
    const KvCacheView& cache = args.cache;
    const Index row = at.offset / args.length;
    const Index column = args.head * cache.head_size;
    const Index key =
        (((args.slots[row] * cache.capacity) + (at.offset % args.length)) * cache.width()) + column;
    float sum = 0;
    for (Index i = 0; i < cache.head_size; i += N) {
      const Pack<N> query = Place<N>{(row * cache.width()) + column + i}.load(args.queries);
      sum = fold(sum, query * Place<N>{key + i}.load(InputView(cache.keys.data, cache.keys.type)), Sum());
    }
    args.scores[at.offset] = sum / sqrtf(static_cast<float>(cache.head_size));
  }
};

}  // namespace
}  // namespace cuda

// The declared traffic is that of rows with separate histories, as in greedy search.
void run(cuda::Gpu& gpu, const SelfAttentionStep& args) {
  cuda::launch_attention_step(gpu, args.cache, args.rows, args.rows * (args.position + 2), args.position + 1,
                              {.queries = args.queries,
                               .keys = args.keys,
                               .values = args.values,
                               .slots = args.slots,
                               .position = cuda::extent(args.position)},
                              args.y);
}

void run(cuda::Gpu& gpu, const CrossAttentionStep& args) {
  Index positions = 0;
  Index longest = 0;
  for (const std::int32_t slot : std::set(args.host_slots, args.host_slots + args.rows)) {
    positions += args.frames.host_lengths[slot];
    longest = std::max<Index>(longest, args.frames.host_lengths[slot]);
  }
  cuda::launch_attention_step(gpu, args.cache, args.rows, positions, longest,
                              {.queries = args.queries,
                               .slots = args.slots,
                               .lengths = args.frames.lengths,
                               .value_bias = args.value_bias,
                               .kept_queries = args.kept_queries},
                              args.y);
}

void run(cuda::Gpu& gpu, const HeadScores& args) {
  const KvCacheView& cache = args.cache;
  const Index operands =
      cache.head_size * ((4 * args.rows) + (args.distinct_slots * args.length * cuda::bytes_of(cache.keys)));
  cuda::with_lanes<8>(cache.head_size, {{cache.keys.data, args.queries}}, [&](auto lanes) {
    cuda::for_each_index(gpu, args.rows * args.length, {4, 0, operands},
                         cuda::ScoreOneKey<decltype(lanes)::value>{args});
  });
}

}  // namespace asr::kernels

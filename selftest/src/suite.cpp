#include "asr/selftest/suite.h"

#include <fmt/format.h>

#include "asr/core/error.h"
#include "asr/selftest/catalog.h"

namespace asr::selftest {
namespace {

// Unsorted utterance lengths, one of them zero.
Frames ragged() { return {5, 0, 9, 1, 9}; }

// Widths near the SIMD and warp sizes, then sizes large enough for several CPU threads and for a whole GPU
// thread block.
std::vector<Case> frame_wise(Case (*make)(const Frames&, Index)) {
  return {make(ragged(), 5),      make(ragged(), 16), make(ragged(), 37),
          make({40, 3, 25}, 300), make({2, 3}, 1028), make({3, 1}, 1031)};
}

std::vector<Case> flat(Case (*make)(Index)) { return {make(1), make(37), make(4100), make(70'001)}; }

std::vector<Case> linears() {
  return {linear(ragged(), 1, 1), linear(ragged(), 37, 29), linear({3}, 132, 200),
          linear({300, 57, 290}, 21, 70)};  // spans several GEMM tiles and gradient chunks
}

std::vector<Case> convolutions_1d() {
  // sizes that use tensor cores
  std::vector<Case> all{convolution({ragged(), 1, 6, 9, {.time = Window::centred(3), .groups = 3}}),
                        convolution({ragged(), 1, 5, 5, {.time = Window::causal(4), .groups = 5}}),
                        convolution({{17, 24}, 1, 8, 16, {Window{3, 3, 0, 0}}}),
                        convolution({{20, 13}, 1, 80, 64, {Window::centred(5, 2)}})};
  for (const Window& window : {Window::centred(5, 2), Window::centred(4), Window::causal(3, 3),
                               Window{3, 1, 0, 0}, Window{1, 2, 0, 0}, Window{2, 1, 3, 4}}) {
    all.push_back(convolution({ragged(), 1, 7, 18, {window}}));
  }
  return all;
}

std::vector<Case> convolutions_grouped() {
  return {convolution({{40, 3, 25}, 1, 37, 37, {.time = Window::centred(15), .groups = 37}}),  // depthwise
          convolution({{70, 66}, 1, 144, 144, {.time = Window{4, 1, 0, 0}, .groups = 144}}),
          convolution({ragged(), 1, 6, 6, {.time = Window{2, 1, 3, 4}, .groups = 6}}),
          convolution({{62, 0, 5}, 1, 8, 8, {.time = Window{2, 1, 3, 4}, .groups = 8}}),
          convolution({ragged(), 1, 6, 6, {.time = Window::centred(3, 2), .groups = 6}}),
          convolution({{131, 0, 9}, 1, 8, 12, {.time = Window{3, 1, 4, 0}, .groups = 4}}),
          // like wav2vec2's positional convolution
          convolution({{21, 9}, 1, 72, 72, {.time = Window{16, 1, 8, 7}, .groups = 4}}),
          convolution({{95, 9, 64}, 1, 1, 24, {Window{10, 5, 0, 0}}})};  // like wav2vec2's first layer
}

// Head sizes near the SIMD and GPU tile widths, and lengths near the query block size.
std::vector<Case> attentions() {
  std::vector<Case> all{
      attention({{16}, 1, 16}),  // a single tensor-core tile
      attention({ragged(), 1, 1}),
      attention({ragged(), 3, 5, true}),
      attention({{25, 48}, 2, 36}),
      attention({{64, 7}, 1, 64}),
      attention({{3, 66}, 1, 80, true}),
      attention({{130}, 1, 128}),
      attention({{9}, 2, 131}),
      attention({{131, 65}, 1, 7, false, 60}),      // scores hundreds apart
      attention({{9, 20}, 2, 8, false, 2, 5000})};  // scores in the thousands, close together
  all.push_back(attention(
      {.lengths = {391}, .heads = 1, .head_size = 2, .causal = true}));  // two bf16 tiles on the CPU
  // Cross-attention to other lengths (one of them zero), causal attention, and one query after a KV cache.
  for (const Index size : {6, 72}) {
    all.push_back(attention({.lengths = {5, 70, 3},
                             .heads = 2,
                             .head_size = size,
                             .dropout = true,
                             .key_lengths = {131, 9, 0},
                             .scale = 0.1F}));
    all.push_back(attention({.lengths = {133, 20}, .heads = 1, .head_size = size, .causal = true}));
    all.push_back(attention({.lengths = {1, 9},
                             .heads = 2,
                             .head_size = size,
                             .key_lengths = {71, 140},
                             .causal = true,
                             .query_offset = 70}));
  }
  return all;
}

std::vector<Case> relative_attentions() {
  const auto relative = [](AttentionSize size) {
    size.relative = true;
    return size;
  };
  Frames many(35);  // The GPU's backward pass sums a large batch in groups of utterances.
  for (std::size_t i = 0; i < many.size(); ++i) many[i] = static_cast<std::int32_t>((i + 1) % 10);
  return {attention(relative({{16}, 1, 16})),
          attention(relative({many, 16, 2})),
          attention(relative({ragged(), 3, 5, true})),
          attention(relative({{25, 65}, 1, 36, true})),
          attention(relative({{67}, 1, 128})),
          attention(relative({{9, 7}, 1, 131})),
          attention(relative({{64, 261}, 1, 2})),  // two chunks of queries in the GPU's backward pass
          self_attention(relative({{17, 0, 9}, 2, 36, true}), false),
          self_attention(relative({{3, 7}, 1, 128}), false, false),
          self_attention(relative({{258}, 1, 4}), false, false),
          self_attention(relative({ragged(), 3, 3}), false)};
}

// Widths that take one warp, three warps with idle threads and a whole thread block, and two that the fused
// kernel does not support.
std::vector<Case> feed_forwards() {
  return {feed_forward(ragged(), 8),  feed_forward({40, 3, 25}, 144), feed_forward({5, 2}, 520),
          feed_forward({2, 3}, 2048), feed_forward(ragged(), 37),     feed_forward({2, 1}, 2056)};
}

std::vector<Case> gated_convolutions() {
  return {gated_convolution(ragged(), 8, 4), gated_convolution({70, 3, 64}, 72, 15),
          gated_convolution({131, 40}, 16, 31), gated_convolution(ragged(), 6, 3),
          gated_convolution({40}, 8, 33)};
}

std::vector<Case> first_layers() {
  const ConvolutionOptions halving{Window::centred(3, 2), Window::centred(3, 2)};
  const ConvolutionSize waveform{
      {2700, 9, 0, 300}, 1, 1, 8, {Window{10, 5, 0, 0}}};  // long enough for two of the GPU kernel's chunks
  // like the Conformer's first layers
  return {first_convolutions({{61, 8, 0, 30}, 40, 1, 8, halving}, halving),
          first_convolutions({{61, 8, 0, 30}, 16, 1, 8, halving},
                             {halving.time, halving.band, 8}),       // like Parakeet's
          first_convolutions(waveform, {Window{3, 2, 0, 0}}, true),  // like wav2vec2's
          first_convolutions(waveform, {Window::centred(4)}),
          first_convolutions({{12, 7}, 1, 1, 132, {Window::centred(12)}}, {Window::causal(2)}),
          first_convolutions({{12, 7}, 9, 1, 6, halving}, halving)};  // too odd a size for the fused kernel
}

std::vector<Case> self_attentions() {
  return {
      self_attention({ragged(), 4, 2, true}, true), self_attention({{66, 20}, 4, 36}, true),
      self_attention({{70, 9}, 4, 16, true}, true), self_attention({{9, 65}, 2, 64, false, 2, 100}, false),
      self_attention({{20}, 1, 128}, false),        self_attention({ragged(), 4, 3}, true)};
}

std::vector<Case> group_norms() {
  return {group_norm(ragged(), 6, 3), group_norm(ragged(), 37, 1), group_norm({5, 0, 9}, 20, 20),
          group_norm({200, 64, 65}, 48, 4), group_norm({2, 3}, 2056, 2)};
}

std::vector<Case> convolutions_2d() {
  return {// like Deep Speech 2's first layer
          convolution({{9, 4}, 80, 1, 32, {Window::centred(11, 2), Window::centred(41, 2)}}),
          convolution({ragged(), 11, 1, 4, {Window::centred(3, 2), Window::centred(5, 2)}}),
          convolution({ragged(), 6, 4, 6, {Window::causal(2), {3, 1, 4, 0}, 2}}),
          convolution({{26, 3}, 8, 4, 8, {Window{3, 3, 0, 0}, Window{3, 3, 0, 0}}}),  // the last frames and
                                                                                      // bands are unused
          convolution({{40, 33}, 9, 3, 5, {Window::centred(3), Window::centred(2)}})};
}

std::vector<Case> depthwise_convolutions_2d() {
  const auto halving = [](Index channels) {
    return ConvolutionOptions{Window::centred(3, 2), Window::centred(3, 2), channels};
  };
  return {convolution({ragged(), 5, 132, 132, halving(132)}),  // like FastConformer's subsampling
          convolution({{70, 33}, 16, 4, 4, halving(4)}),  // long enough for two of the GPU kernel's chunks
          convolution({ragged(), 7, 5, 5, {Window::causal(2), {4, 3, 2, 1}, 5}})};
}

std::vector<Case> lstms() {
  std::vector<Case> all{
      lstm({{6}, 1, {1}, true}), lstm({{4, 7}, 8, {16, true, 8}, true}),
      lstm({{3, 1, 3, 2, 3, 3, 2, 3}, 64, {64, true}}),
      lstm({{9, 60, 2, 60, 33, 1, 60, 7, 50, 41, 60, 59, 3, 60, 60, 8, 44}, 3, {4, true}, true})};
  for (const bool bidirectional : {false, true}) {
    for (const Index projection : {0, 5})
      all.push_back(lstm({ragged(), 7, {19, bidirectional, projection}, projection > 0}));
  }
  return all;
}

std::vector<Case> ctcs() {
  std::vector<Case> all{ctc({ragged(), {{1, 1}, {}, {0, 1, 2, 2, 0}, {2}, {}}, 4}),
                        ctc({.lengths = {6, 4}, .labels = {{1, 2, 2}, {36}}, .classes = 37, .blank = 0}),
                        ctc({{7, 5}, random_labels(2, 3, 1100), 1100}),
                        ctc({{200, 90}, random_labels(2, 40, 29), 29, 150})};  // logits 300 apart
  for (const Index labels : {13, 14, 15, 16, 17, 31, 32})
    all.push_back(ctc({{50, 64}, random_labels(2, labels, 5), 5}));
  return all;
}

std::vector<Case> lattices(const std::function<Case(const TransducerSize&)>& make) {
  // Includes utterances with one frame, no frames, no labels, and more labels than frames.
  return {make({ragged(), {{1, 1}, {}, {0, 1, 2, 2, 0}, {2, 0, 1}, {}}, 4}),
          make({.lengths = {6, 4}, .labels = {{1, 2, 2}, {36, 5, 5, 1, 9, 9, 9}}, .classes = 37, .blank = 0}),
          make({{3, 2}, random_labels(2, 2, 1100), 1100}),
          make({{15, 16, 17, 40}, random_labels(4, 16, 5), 5}),
          make({{70, 33}, random_labels(2, 33, 8), 8}),  // more lattice nodes than one chunk holds
          // More labels than a GPU thread block has threads, then more than fit in its shared memory.
          make({{2}, random_labels(1, 1100, 5), 5}), make({{1}, random_labels(1, 2100, 3), 3})};
}

std::vector<Case> joints(Index band) {
  return lattices([=](const TransducerSize& size) {
    return joint_transducer(size, size.classes % 2 == 0 ? JointSize{16, Joint::Activation::tanh, band}
                                                        : JointSize{7, Joint::Activation::relu, band});
  });
}

std::vector<Case> tdts(const std::function<Case(const TransducerSize&, const TdtSize&)>& make) {
  // Includes utterances with one frame, no frames, no labels, and more labels than frames.
  return {make({ragged(), {{1, 1}, {}, {0, 1, 2, 2, 0}, {2, 0, 1}, {}}, 4}, {}),
          make({.lengths = {6, 4}, .labels = {{1, 2, 2}, {36, 5, 5, 1, 9, 9, 9}}, .classes = 37, .blank = 0},
               {.sigma = 0.05F}),
          make({{3, 2}, random_labels(2, 2, 1101), 1101}, {{0, 1, 2}}),
          make({{18, 37}, random_labels(2, 17, 5), 5}, {{1, 2, 8}, 0.5F}),
          // More labels than a GPU thread block has threads, and than fit in its shared memory.
          make({{2}, random_labels(1, 530, 3), 3}, {})};
}

std::vector<Case> tdt_joints() {
  return tdts([](const TransducerSize& size, const TdtSize& tdt) {
    return joint_tdt(size, size.classes % 2 == 0 ? JointSize{16} : JointSize{7, Joint::Activation::relu},
                     tdt);
  });
}

}  // namespace

std::vector<Group> suite() {
  return {
      {"relu", frame_wise(relu)},
      {"clipped-relu", frame_wise(clipped_relu)},
      {"tanh", frame_wise(tanh)},
      {"sigmoid", frame_wise(sigmoid)},
      {"gelu", frame_wise(gelu)},
      {"silu", frame_wise(silu)},
      {"glu", frame_wise(glu)},
      {"rotary", frame_wise(rotary)},
      {"mask", frame_wise(mask)},
      {"add", frame_wise(add)},
      {"dropout", frame_wise(dropout)},
      {"fused-pointwise", frame_wise(tanh_dropout_add)},
      {"layer-norm", frame_wise(layer_norm)},
      {"group-norm", group_norms()},
      {"batch-norm",
       {frozen_batch_norm(ragged(), 5), frozen_batch_norm({40, 3, 25}, 264),
        frozen_batch_norm({2, 3}, 1032)}},
      {"weight-norm", {weight_norm({2, 1, 1, 1}), weight_norm({5, 3, 2, 7}), weight_norm({72, 16, 1, 24})}},
      {"log-softmax", frame_wise(log_softmax)},
      {"embed", frame_wise(embed)},
      {"stack-frames", frame_wise(stack_frames)},
      {"linear", linears()},
      {"lora", {lora(ragged(), 1, 1, 1), lora(ragged(), 37, 29, 3), lora({130, 57, 70}, 136, 264, 16)}},
      {"conv1d", convolutions_1d()},
      {"conv2d", convolutions_2d()},
      {"conv2d-depthwise", depthwise_convolutions_2d()},
      {"conv-grouped", convolutions_grouped()},
      {"attention", attentions()},
      {"attention-relative", relative_attentions()},
      {"self-attention", self_attentions()},
      {"attention-cached",
       {cached_self_attention(1, 1, 1, 1), cached_self_attention(3, 5, 3, 6),
        cached_self_attention(2, 4, 2, 72), cached_cross_attention({1}, 1, 1),
        cached_cross_attention({7, 0, 33}, 3, 6), cached_cross_attention({300, 129}, 1, 64),
        cached_cross_attention({40}, 2, 128)}},
      {"choose-tokens", {choose_tokens(1, 1, 0), choose_tokens(5, 1031, 0), choose_tokens(9, 300, 0.8F)}},
      {"cross-entropy", frame_wise(cross_entropy)},
      {"feed-forward", feed_forwards()},
      {"conv-gated", gated_convolutions()},
      {"conv-first", first_layers()},
      {"lstm", lstms()},
      {"ctc", ctcs()},
      // More labels than a GPU thread block has threads, then more than fit in its shared memory.
      {"ctc-long",
       {ctc({{700}, random_labels(1, 600, 29), 29}), ctc({{2250}, random_labels(1, 2100, 29), 29})}},
      {"rnnt-plain", lattices(plain_transducer)},
      {"rnnt-joint-sum", lattices(joint_sum)},
      {"rnnt-fused", joints(0)},
      {"rnnt-cheap", lattices(cheap_transducer)},
      {"rnnt-pruned", joints(3)},
      {"tdt-plain", tdts(plain_tdt)},
      {"tdt-fused", tdt_joints()},
      {"norm", flat(norm)},
      {"adamw", flat(adamw)},
      {"sgd", flat(sgd)}};
}

std::string check_group(Context& ctx, Context& peer, const Group& group) {
  for (std::size_t i = 0; i < group.cases.size(); ++i) {
    std::string fault;
    try {
      fault = check(ctx, group.cases[i], 1, &peer);
    } catch (const Error& error) {
      fault = error.what();
    }
    if (!fault.empty())
      return fmt::format("case {}, on {}: {}", i + 1, to_string(group.cases[i].inputs[0].shape), fault);
  }
  return {};
}

}  // namespace asr::selftest

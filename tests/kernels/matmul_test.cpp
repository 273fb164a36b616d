// Tests the CPU's GEMM at every edge of its blocking. Small whole numbers make each sum exact.

#include "cpu/gemm/matmul.h"

#include <limits>
#include <numeric>

#include "asr/core/random.h"
#include "cpu/gemm/library_gemm.h"
#include "support/catch.h"
#include "support/machine.h"

namespace asr::test {
namespace {

namespace cpu = kernels::cpu;

std::vector<float> whole_numbers(Index count, Random random) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.below(9) - 4);
  return values;
}

struct Problem {
  Index rows;
  Index depth;
  Index columns;
  std::vector<float> a = whole_numbers(rows * depth, Random(1));
  std::vector<float> weights = whole_numbers(columns * depth, Random(2));

  // The left operand, followed by a row of NaN that exposes any read past its end.
  cpu::Operand left(const cpu::Team& team) const {
    cpu::Operand staged(team, rows + 1, depth);
    for (Index row = 0; row < rows; ++row) staged.store(row, &a[row * depth]);
    staged.store(rows, std::vector(depth, std::numeric_limits<float>::quiet_NaN()).data());
    return staged;
  }
  cpu::Packed right(cpu::Team& team) const { return pack_forward(team, weights.data(), columns, depth); }
  float sum(Index row, Index column) const {
    return std::inner_product(&a[row * depth], &a[row * depth] + depth, &weights[column * depth], 0.0F);
  }
};

// Output rows are written in reverse order, with gaps between them that must keep their values.
void check_scattered(cpu::Team& team, const Problem& problem, bool accumulate) {
  constexpr Index gap = 17;
  const Index stride = problem.columns + gap;
  const std::vector<float> bias = whole_numbers(problem.columns, Random(3));
  std::vector<float> result = whole_numbers(gap + (problem.rows * stride), Random(4));
  std::vector<float> expected = result;
  std::vector<Index> offsets;
  for (Index row = 0; row < problem.rows; ++row) {
    offsets.push_back(gap + ((problem.rows - 1 - row) * stride));
    for (Index column = 0; column < problem.columns; ++column) {
      float& value = expected[offsets.back() + column];
      value = problem.sum(row, column) + (accumulate ? value : bias[column]);
    }
  }
  multiply(team, problem.left(team), 0, problem.rows, problem.right(team),
           {result.data(), offsets.data(), accumulate ? nullptr : bias.data(), accumulate},
           {std::as_bytes(std::span(expected)), cpu::Bytes()});
  CAPTURE(problem.rows, problem.depth, problem.columns, accumulate);
  CHECK((result == expected));
}

}  // namespace

TEST_CASE("A matrix multiplication writes only its own rows and columns", "[kernels][gemm]") {
  std::vector<Problem> problems{{131, 2, 70}, {13, 1027, 65}, {2, 2051, 130}, {1, 1, 1}};
  for (Index rows = 1; rows <= 7; ++rows) {
    for (const Index columns : {8, 16, 17, 33, 47, 64}) problems.push_back({rows, 2 + rows, columns});
  }
  for (const ContextOptions& options : {strict(Precision::f32, 2), strict(Precision::bf16, 2)}) {
    Context ctx(Device::cpu(), options);
    cpu::with_team(ctx, [&](cpu::Team& team) {
      for (const Problem& problem : problems) {
        for (const bool accumulate : {false, true}) check_scattered(team, problem, accumulate);
      }
    });
  }
}

TEST_CASE("GEMM operands round to the nearest bf16, with ties to even", "[kernels][gemm]") {
  // From 256 to 512, bf16 has only the even numbers.
  const std::vector<std::pair<float, float>> cases{
      {257, 256}, {259, 260}, {257.01F, 258}, {-258.99F, -258}, {511, 512}};
  constexpr Index width = 55;
  std::vector<float> values;
  std::vector<float> expected;
  for (Index i = 0; i < width; ++i) {
    values.push_back(cases[i % 5].first);
    expected.push_back(cases[i % 5].second);
  }
  Context ctx(Device::cpu(), strict(Precision::bf16, 1));
  cpu::with_team(ctx, [&](cpu::Team& team) {
    std::vector<float> rounded(width);
    const cpu::Operand left(team, 1, width);
    left.store(0, values.data());
    left.load(0, rounded.data());
    CHECK(rounded == expected);

    const cpu::Operand one(team, 1, 1);
    one.store(0, std::vector{1.0F}.data());
    multiply(team, one, 0, 1, pack_backward(team, values.data(), 1, width), {rounded.data()});
    CHECK(rounded == expected);
  });
}

// Without this test, oneDNN's reading of bf16 panels would be tested only on processors with AMX.
TEST_CASE("The GEMM library reads our packed panels correctly in its fastest precision", "[kernels][gemm]") {
  const Problem problem{5, 38, 70};
  Context ctx(Device::cpu(), strict(Precision::automatic, 1));
  std::vector<float> result(problem.rows * problem.columns);
  cpu::with_team(ctx, [&](cpu::Team& team) {
    team.library_gemm().multiply({team.matmul_type(), problem.rows, problem.depth, problem.columns, false, 1},
                                 problem.left(team).row(0), problem.right(team).words.raw(), result.data());
  });
  for (Index i = 0; i < std::ssize(result); ++i)
    REQUIRE(result[i] == problem.sum(i / problem.columns, i % problem.columns));
}

}  // namespace asr::test

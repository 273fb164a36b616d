#include <utility>

#include "transducer/tdt_search.h"

namespace asr {
namespace {

// In each round, the joint network scores one frame of every unfinished utterance, and the prediction network
// steps for those that emitted a label. Label looping would not pay, since a TDT emits few blanks.
class TdtGreedySearch final : public TransducerSearch {
 public:
  TdtGreedySearch(Index utterances, const TransducerScorer::State& start) : cursors_(utterances, {start}) {}

  void advance(TransducerScorer& scorer, std::span<const std::int32_t> frames) override {
    for (std::size_t row = 0; row < cursors_.size(); ++row)
      cursors_[row].first = std::exchange(cursors_[row].end, cursors_[row].end + frames[row]);
    for (auto queries = next_queries(); !queries.empty(); queries = next_queries())
      run_round(scorer, queries);
  }

  std::vector<std::vector<ScoredPath>> results() const override {
    std::vector<std::vector<ScoredPath>> results;
    results.reserve(cursors_.size());
    for (const Cursor& cursor : cursors_) results.push_back({{ending_by(cursor.path, cursor.end)}});
    return results;
  }

 private:
  struct Cursor {
    TransducerScorer::State state;
    Path path;
    Index frame = 0;    // In a stream, a duration may take it past `end`.
    Index written = 0;  // The number of labels emitted on the current frame.
    Index first = 0;    // The scorer currently holds the utterance's frames [first, end).
    Index end = 0;
  };

  std::vector<TransducerScorer::Query> next_queries() const {
    std::vector<TransducerScorer::Query> queries;
    for (Index row = 0; row < std::ssize(cursors_); ++row) {
      const Cursor& cursor = cursors_[row];
      if (cursor.frame < cursor.end) queries.push_back({row, cursor.frame - cursor.first, cursor.state});
    }
    return queries;
  }

  void run_round(TransducerScorer& scorer, std::span<const TransducerScorer::Query> queries) {
    const std::vector<float> logits = scorer.logits(queries);
    std::vector<TransducerScorer::Step> steps;
    std::vector<Cursor*> emitting;
    for (Index i = 0; i < std::ssize(queries); ++i) {
      Cursor& cursor = cursors_[queries[i].utterance];
      const TdtLogits row(scorer, logits, i);
      const std::int32_t token = best_class(row.tokens);
      const Index duration = scorer.durations()[best_class(row.durations)];
      const bool is_label = token != scorer.classes() - 1;
      if (is_label) {
        cursor.path.push_back(
            {token, cursor.frame, cursor.frame + duration, row.tokens[token] - log_normalizer(row.tokens)});
        steps.push_back({cursor.state, token});
        emitting.push_back(&cursor);
      }
      if (is_label && duration == 0 && ++cursor.written < most_tdt_labels_a_frame) continue;
      cursor.frame += std::max<Index>(duration, 1);
      cursor.written = 0;
    }
    if (steps.empty()) return;
    const std::vector<TransducerScorer::State> states = scorer.extend(steps);
    for (std::size_t i = 0; i < emitting.size(); ++i) emitting[i]->state = states[i];
  }

  std::vector<Cursor> cursors_;
};

}  // namespace

std::unique_ptr<TransducerSearch> make_tdt_greedy_search(Index utterances,
                                                         const TransducerScorer::State& start) {
  return std::make_unique<TdtGreedySearch>(utterances, start);
}

}  // namespace asr

#include "asr/server/served_model.h"

#include <algorithm>

namespace asr::server {

ServedModel::ServedModel(std::string name, Recognizer recognizer, int beam,
                         std::vector<std::string> languages)
    : name_(std::move(name)),
      recognizer_(std::make_shared<const Recognizer>(std::move(recognizer))),
      beam_(beam),
      languages_(std::move(languages)) {}

bool ServedModel::may_know(const std::string& language) const {
  return languages_.empty() || std::ranges::count(languages_, language) > 0;
}

std::shared_ptr<const Recognizer> ServedModel::recognizer_for(const SearchRequest& request) {
  if (request == SearchRequest()) return recognizer_;
  {
    const std::scoped_lock lock(mutex_);
    const auto found = in_use_.find(request);
    if (auto shared = found != in_use_.end() ? found->second.lock() : nullptr) return shared;
  }
  SearchOptions search = recognizer_->search();
  search.beam = beam_;
  if (!request.language.empty()) search.language = request.language;
  if (!request.prompt.empty()) search.prompt = request.prompt;
  search.translate = search.translate || request.translate;
  for (const std::string& phrase : request.hot_words) search.hot_words.push_back({phrase});
  // The last user removes the entry, so that no prompt outlives its requests.
  const std::shared_ptr<const Recognizer> made(
      new Recognizer(recognizer_->with_search(search)), [this](const Recognizer* unused) {
        delete unused;
        const std::scoped_lock lock(mutex_);
        std::erase_if(in_use_, [](const auto& entry) { return entry.second.expired(); });
      });
  const std::scoped_lock lock(mutex_);
  std::weak_ptr<const Recognizer>& entry = in_use_[request];
  if (std::shared_ptr<const Recognizer> shared = entry.lock()) return shared;
  entry = made;
  return entry.lock();
}

}  // namespace asr::server

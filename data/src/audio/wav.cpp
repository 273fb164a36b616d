#include "asr/data/wav.h"

#include <sndfile.h>

#include <memory>
#include <sstream>

#include "asr/core/check.h"
#include "audio/sndfile_lock.h"

namespace asr {
namespace {

std::ostringstream& as_stream(void* stream) { return *static_cast<std::ostringstream*>(stream); }

// Returns the callbacks through which libsndfile writes to a std::ostringstream.
SF_VIRTUAL_IO string_stream_io() {
  return {.get_filelen = [](void* stream) -> sf_count_t { return std::ssize(as_stream(stream).str()); },
          .seek = [](sf_count_t offset, int whence, void* stream) -> sf_count_t {
            const std::ios::seekdir relative = whence == SEEK_END ? std::ios::end : std::ios::cur;
            return as_stream(stream).seekp(offset, whence == SEEK_SET ? std::ios::beg : relative).tellp();
          },
          .write = [](const void* from, sf_count_t count, void* stream) -> sf_count_t {
            return as_stream(stream).write(static_cast<const char*>(from), count) ? count : 0;
          },
          .tell = [](void* stream) -> sf_count_t { return as_stream(stream).tellp(); }};
}

}  // namespace

std::string encode_wav(std::span<const std::int16_t> samples, int sample_rate) {
  std::ostringstream bytes;
  SF_VIRTUAL_IO io = string_stream_io();
  SF_INFO info{.samplerate = sample_rate, .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
  std::unique_ptr<SNDFILE, decltype(&sf_close)> file(nullptr, sf_close);
  {
    const std::scoped_lock lock(sndfile_open_mutex());
    file.reset(sf_open_virtual(&io, SFM_WRITE, &info, &bytes));
    require(file != nullptr, "cannot encode WAV at {} Hz: {}", sample_rate, sf_strerror(nullptr));
  }
  const sf_count_t written = sf_write_short(file.get(), samples.data(), std::ssize(samples));
  file.reset();  // Closing the file writes the sizes into its header.
  require(written == std::ssize(samples) && bytes.good(), ErrorKind::io, "cannot encode {} samples as WAV",
          samples.size());
  return bytes.str();
}

}  // namespace asr

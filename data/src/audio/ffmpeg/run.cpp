#include "asr/core/check.h"
#include "audio/ffmpeg/ffmpeg.h"

namespace asr {
namespace {

// The demuxers of self-contained recordings. Others open files or URLs that their input names: hls, dash,
// concat, imf, sdp and more. mov follows references to other files only if it is asked to.
constexpr const char* allowed_demuxers =
    "aa,aac,ac3,ac4,act,aiff,amr,ape,asf,au,avi,bink,caf,codec2,dhav,dsf,dss,dts,dtshd,dv,eac3,flac,flv,gxf,"
    "iff,ilbc,ircam,ivr,live_flv,loas,lxf,matroska,mlp,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nsp,nsv,"
    "nut,nuv,ogg,oma,pvf,qcp,rm,shn,smk,sox,spdif,swf,tak,truehd,tta,voc,vqf,w64,wav,wtv,wv,xwma";

constexpr std::string_view ffmpeg_input = "file:/dev/stdin";

}  // namespace

bool is_ffmpeg_installed() { return find_program("ffmpeg") && find_program("ffprobe"); }

FfmpegRun::FfmpegRun(std::string_view program, std::string name, const File& file,
                     const std::vector<std::string>& before, const std::vector<std::string>& after)
    : name_(std::move(name)) {
  // Finding the next sound in a large video, on a slow disk, can take minutes.
  constexpr double timeout_seconds = 300;
  // Some formats declare no tracks in a header, so the first minute is searched for them.
  std::vector<std::string> arguments{"-loglevel",
                                     "repeat+level+error",
                                     "-protocol_whitelist",
                                     "file",
                                     "-format_whitelist",
                                     allowed_demuxers,
                                     "-analyzeduration",
                                     "60M",
                                     "-probesize",
                                     "50M",
                                     "-threads",
                                     "1"};
  arguments.insert(arguments.end(), before.begin(), before.end());
  arguments.insert(arguments.end(), {"-i", std::string(ffmpeg_input)});
  arguments.insert(arguments.end(), after.begin(), after.end());
  try {
    child_ =
        std::make_unique<ChildProcess>(find_program(program).value_or(std::filesystem::path("/") / program),
                                       std::move(arguments), file, timeout_seconds);
  } catch (const Error& error) {
    throw error.at(name_);
  }
}

bool FfmpegRun::receive() {
  using enum ChildProcess::Pipe;
  constexpr std::size_t most_unread_bytes = std::size_t{1} << 28U;
  if (end_) return false;
  try {
    require(received(output).size() + received(errors).size() + received(extra).size() < most_unread_bytes,
            ErrorKind::io, "FFmpeg's output cannot be understood");
    if (child_->receive()) return true;
    end_ = child_->wait();
    require(!end_->was_killed, ErrorKind::io, "FFmpeg was killed by signal {}", end_->code);
    require(end_->code != 127, ErrorKind::io, "FFmpeg cannot start; check that ffmpeg and ffprobe run");
  } catch (const Error& error) {
    throw error.at(name_);
  }
  return false;
}

std::optional<FfmpegMessage> FfmpegRun::take_message() {
  constexpr std::size_t longest = 200;
  std::string& errors = received(ChildProcess::Pipe::errors);
  const std::size_t end = errors.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = errors.substr(0, end);
  errors.erase(0, end + 1);
  // A line reads "[aac @ 0x55d5] [error] TEXT", and in newer versions may name a parent component first.
  FfmpegMessage message;
  while (line.starts_with('[') && line.find("] ") != std::string::npos) {
    const std::size_t name_end = line.find_first_of(" ]");
    if (line[name_end] == ' ') message.component = line.substr(1, name_end - 1);
    message.is_warning |= line.starts_with("[warning]");
    line.erase(0, line.find("] ") + 2);
  }
  if (line.starts_with(ffmpeg_input)) line.erase(0, ffmpeg_input.size() + 2);
  message.text = line.substr(0, longest);
  return message;
}

}  // namespace asr

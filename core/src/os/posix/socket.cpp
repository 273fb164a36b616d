#include "asr/core/socket.h"

#include <poll.h>

namespace asr {

bool has_peer_closed(int socket) {
  pollfd watched{.fd = socket, .events = POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace asr

#include "tuner/workers/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>

namespace hone::tuner {
namespace {

using MessageLength = uint32_t;

bool transfer(int socket, char* data, size_t bytes, short events, const Await& await) {
  while (bytes > 0) {
    const ssize_t moved = events == POLLOUT ? send(socket, data, bytes, MSG_DONTWAIT | MSG_NOSIGNAL)
                                            : recv(socket, data, bytes, MSG_DONTWAIT);
    if (moved > 0) {
      data += moved;
      bytes -= moved;
    } else if (moved < 0 && (errno == EAGAIN || errno == EINTR)) {
      await(events);
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace

bool send_message(int socket, const google::protobuf::MessageLite& message, const Await& await) {
  std::string frame(sizeof(MessageLength), '\0');
  message.AppendToString(&frame);
  const auto length = static_cast<MessageLength>(frame.size() - sizeof(MessageLength));
  std::memcpy(frame.data(), &length, sizeof length);
  return transfer(socket, frame.data(), frame.size(), POLLOUT, await);
}

bool receive_message(int socket, google::protobuf::MessageLite& message, const Await& await) {
  MessageLength length = 0;
  if (!transfer(socket, reinterpret_cast<char*>(&length), sizeof length, POLLIN, await)) {
    return false;
  }
  std::string body(length, '\0');
  return transfer(socket, body.data(), length, POLLIN, await) && message.ParseFromString(body);
}

}  // namespace hone::tuner

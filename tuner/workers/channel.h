// Messages over a stream socket, each behind its length.
#pragma once

#include <google/protobuf/message_lite.h>

#include <functional>

namespace hone::tuner {

// How a worker is started: `PROGRAM --hone-worker ROLE PARENT-PID`, its socket in this descriptor.
constexpr const char* kWorkerFlag = "--hone-worker";
constexpr const char* kCompilerRole = "hone-compiler";
constexpr const char* kRunnerRole = "hone-runner";
constexpr int kWorkerSocket = 3;

// Called whenever the socket is not ready for `events` (POLLIN or POLLOUT). It may throw.
using Await = std::function<void(short events)>;

// Both return false once the other end is gone.
bool send_message(int socket, const google::protobuf::MessageLite& message, const Await& await);
bool receive_message(int socket, google::protobuf::MessageLite& message, const Await& await);

}  // namespace hone::tuner

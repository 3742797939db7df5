// Messages as proto3 JSON.
#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace hone {

// On one line, with no line end.
std::string to_json(const google::protobuf::Message& message);

// Throws std::invalid_argument.
void parse_json(const std::string& text, google::protobuf::Message& message);

template <class Message>
Message from_json(const std::string& text) {
  Message message;
  parse_json(text, message);
  return message;
}

}  // namespace hone

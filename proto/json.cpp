#include "proto/json.h"

#include <google/protobuf/util/json_util.h>

#include <stdexcept>

namespace hone {

std::string to_json(const google::protobuf::Message& message) {
  std::string text;
  const auto status = google::protobuf::util::MessageToJsonString(message, &text);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return text;
}

void parse_json(const std::string& text, google::protobuf::Message& message) {
  const auto status = google::protobuf::util::JsonStringToMessage(text, &message);
  if (!status.ok()) throw std::invalid_argument(std::string(status.message()));
}

}  // namespace hone

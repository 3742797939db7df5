#include "catalog/kinds.h"

#include <algorithm>
#include <utility>

#include "catalog/failure.h"
#include "proto/device.h"
#include "proto/rpc/channel.h"

namespace hone::catalog {
namespace {

constexpr size_t kMaxTargetBytes = 1024;

Kind kind_of(v1::Device device) {
  // They would become part of a key.
  v1::Device::GetReflection()->MutableUnknownFields(&device)->Clear();
  Kind kind;
  *kind.mutable_device() = std::move(device);
  return kind;
}

Kind& find_or_add(std::vector<Kind>& kinds, const v1::Device& device) {
  const auto found = std::find_if(kinds.begin(), kinds.end(), [&](const Kind& kind) {
    return same_kind(kind.device(), device);
  });
  return found == kinds.end() ? kinds.emplace_back(kind_of(device)) : *found;
}

bool fits(const v1::Device& device, const v1::Target& target) {
  if (target.has_device()) return same_kind(device, target.device());
  return target.device_name().empty() || answers_to(device, target.device_name());
}

}  // namespace

void Kinds::add_local(const v1::Device& device, const std::string& compiler) {
  Kind& kind = find_or_add(local_, device);
  kind.set_count(kind.count() + 1);
  kind.set_compiler(compiler);
}

v1::ListDevicesResponse Kinds::all(db::Reader& reader) const {
  std::vector<Kind> kinds = local_;
  for (const auto& stored : reader.devices()) {
    find_or_add(kinds, stored.device).set_records(stored.records);
  }
  v1::ListDevicesResponse response;
  for (Kind& kind : kinds) {
    kind.set_name(device_name(kind.device()));
    *response.add_kinds() = std::move(kind);
  }
  return response;
}

std::vector<Kind> Kinds::matching(const v1::Target& target, db::Reader& reader) const {
  if (!v1::TimingMode_IsValid(target.timing_mode())) {
    throw Refusal(v1::Failure::INVALID_ARGUMENT, "target.timingMode: unknown value");
  }
  if (target.ByteSizeLong() > kMaxTargetBytes) {
    throw Refusal(v1::Failure::INVALID_ARGUMENT, "target: longer than 1024 bytes");
  }
  std::vector<Kind> kinds;
  for (const Kind& kind : local_) {
    if (fits(kind.device(), target)) kinds.push_back(kind);
  }
  if (!kinds.empty()) return kinds;
  if (target.has_device()) return {kind_of(target.device())};
  for (auto& stored : reader.devices()) {
    if (fits(stored.device, target)) kinds.push_back(kind_of(std::move(stored.device)));
  }
  return kinds;
}

Kind Kinds::one(const v1::Target& target, db::Reader& reader) const {
  std::vector<Kind> kinds = matching(target, reader);
  if (kinds.size() <= 1) return kinds.empty() ? Kind() : std::move(kinds.front());
  std::string message = "target: several kinds of device fit; name one of";
  for (const Kind& kind : kinds) message += " '" + device_name(kind.device()) + "'";
  throw Refusal(v1::Failure::INVALID_ARGUMENT, message);
}

v1::ListMissesResponse Kinds::misses(const v1::Target& target, db::Reader& reader) const {
  v1::ListMissesResponse response;
  for (const Kind& kind : matching(target, reader)) {
    const size_t room = rpc::kMaxProblemsPerCall - response.problems_size();
    for (auto& problem : reader.misses(kind.device(), target.timing_mode(), room)) {
      *response.add_problems() = std::move(problem);
    }
  }
  return response;
}

}  // namespace hone::catalog

#include <fmt/format.h>

#include "cli/output.h"
#include "cli/session.h"
#include "proto/device.h"
#include "proto/json.h"
#include "tuner/tuner.h"

namespace hone::cli {
namespace {

using DeviceKind = v1::ListDevicesResponse::Kind;

void print_kind(const DeviceKind& kind, const std::string& first_column, bool json) {
  if (json) {
    print_line(to_json(kind));
    return;
  }
  std::string line = fmt::format("{}  {}", printable(first_column), device_text(kind.device()));
  if (!kind.compiler().empty()) line += ", " + printable(kind.compiler());
  if (kind.records() > 0) line += ", " + counted(kind.records(), "record");
  print_line(line);
}

DeviceKind kind_of(const tuner::Tuner& local, const v1::Device& device) {
  DeviceKind kind;
  *kind.mutable_device() = device;
  kind.set_name(device_name(device));
  kind.set_count(1);
  kind.set_compiler(local.provenance(device).compiler());
  return kind;
}

}  // namespace

int devices_command(const CommonOptions& common) try {
  const ServiceOptions& service = common.service;
  if (!service.server.empty()) {
    const auto listed = Session(service, Session::Need::kDatabase).devices();
    for (const DeviceKind& kind : listed.kinds()) {
      print_kind(kind, kind.count() == 0 ? "stored" : fmt::format("{} x", kind.count()),
                 common.json);
    }
    return kDone;
  }
  const tuner::Tuner local({.device = service.device_or_gpu()});
  int index = 0;
  for (const v1::Device& device : local.devices()) {
    notice_if_emulated(service.device, device);
    const bool emulated = device.vendor() == v1::Device::EMULATOR;
    print_kind(kind_of(local, device), emulated ? "cpu" : std::to_string(index++), common.json);
  }
  return kDone;
} catch (const tuner::Unavailable& error) {
  throw CommandError(kUnavailable,
                     fmt::format("{}\n`--device cpu` asks for the CPU emulator", error.what()));
}

}  // namespace hone::cli

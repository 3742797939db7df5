#include "gpu/library.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <cstdlib>

#include "gpu/errors.h"

namespace hone::gpu {
namespace {

const char* setting(const char* variable) {
  const char* value = variable != nullptr ? std::getenv(variable) : nullptr;
  return value != nullptr && *value != '\0' ? value : nullptr;
}

}  // namespace

Library::Library(const Search& search) {
  constexpr int mode = RTLD_NOW | RTLD_LOCAL;
  if (const char* file = setting(search.file_variable)) {
    handle_ = dlopen(file, mode);
    if (handle_ == nullptr)
      throw Unavailable(fmt::format("{}: {}", search.file_variable, dlerror()));
    return;
  }
  for (const std::string& name : search.names) {
    handle_ = dlopen(name.c_str(), mode | RTLD_NOLOAD);
    if (handle_ != nullptr) return;
  }

  // The empty folder stands for the loader's path.
  std::vector<std::filesystem::path> folders;
  if (const char* root = setting(search.root_variable)) {
    folders.push_back(root / search.folder_in_root);
  }
  folders.emplace_back();
  if (!search.usual_root.empty()) folders.push_back(search.usual_root / search.folder_in_root);

  std::vector<std::string> places;
  std::string broken;
  for (const auto& folder : folders) {
    places.push_back(folder.empty() ? "on the loader's path" : "in " + folder.string());
    for (const std::string& name : search.names) {
      const std::string file = folder / name;
      handle_ = dlopen(file.c_str(), mode);
      if (handle_ != nullptr) return;
      const std::string reason = dlerror();
      if (!reason.starts_with(file + ": cannot open")) broken = " (" + reason + ")";
    }
  }
  throw Unavailable(fmt::format("could not load {} {}{}", fmt::join(search.names, ", "),
                                fmt::join(places, " or "), broken));
}

void* Library::find(const char* symbol) const { return dlsym(handle_, symbol); }

void* Library::require(const char* symbol) const {
  void* address = find(symbol);
  if (address == nullptr) {
    throw Unavailable(fmt::format("{} has no {}: it is too old", path().string(), symbol));
  }
  return address;
}

std::filesystem::path Library::path() const {
  link_map* map = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return std::filesystem::weakly_canonical(map->l_name);
}

}  // namespace hone::gpu

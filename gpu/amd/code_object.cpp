#include "gpu/amd/code_object.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "gpu/errors.h"

namespace hone::gpu::amd {
namespace {

std::string_view slice(std::string_view bytes, size_t offset, size_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw Error("the code object is truncated");
  }
  return bytes.substr(offset, size);
}

template <class Header>
Header header_at(std::string_view bytes, size_t offset) {
  Header header{};
  std::memcpy(&header, slice(bytes, offset, sizeof header).data(), sizeof header);
  return header;
}

// MessagePack; empty if there is no such note.
std::string_view metadata_note(std::string_view elf) {
  constexpr Elf64_Word amdgpu_metadata = 32;
  const auto padded = [](size_t size) { return (size + 3) / 4 * 4; };
  const auto file = header_at<Elf64_Ehdr>(elf, 0);
  for (size_t index = 0; index < file.e_shnum; ++index) {
    const auto section = header_at<Elf64_Shdr>(elf, file.e_shoff + index * file.e_shentsize);
    if (section.sh_type != SHT_NOTE) continue;
    const std::string_view notes = slice(elf, section.sh_offset, section.sh_size);
    for (size_t offset = 0; offset < notes.size();) {
      const auto note = header_at<Elf64_Nhdr>(notes, offset);
      offset += sizeof note + padded(note.n_namesz);
      if (note.n_type == amdgpu_metadata) return slice(notes, offset, note.n_descsz);
      offset += padded(note.n_descsz);
    }
  }
  return {};
}

}  // namespace

v1::Resources read_resources(std::string_view code_object) {
  v1::Resources resources;
  const std::string_view note = metadata_note(code_object);
  if (note.empty()) return resources;

  const nlohmann::json kernels = nlohmann::json::from_msgpack(note).at("amdhsa.kernels");
  const auto most = [&](const char* key) {
    int value = 0;
    for (const auto& kernel : kernels) value = std::max(value, kernel.value(key, 0));
    return value;
  };
  resources.set_vector_registers(most(".vgpr_count"));
  resources.set_accumulator_registers(most(".agpr_count"));
  resources.set_scalar_registers(most(".sgpr_count"));
  resources.set_shared_bytes(most(".group_segment_fixed_size"));
  resources.set_scratch_bytes(most(".private_segment_fixed_size"));
  resources.set_spilled_registers(most(".vgpr_spill_count") + most(".sgpr_spill_count"));
  return resources;
}

}  // namespace hone::gpu::amd

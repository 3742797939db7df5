// Compression and checksums.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hone::db {

// The largest source, code object or list of candidates.
inline constexpr size_t kMaxBlobBytes = size_t{32} << 20;

// What `data` shares with `base` takes almost no room.
std::string compress(std::string_view data, std::string_view base = {});

// Nothing if the frame is damaged or was made with another base.
std::optional<std::string> decompress(std::string_view frame, std::string_view base = {});

// CRC-32, continuing from `earlier`.
uint32_t checksum(std::string_view data, uint32_t earlier = 0);

}  // namespace hone::db

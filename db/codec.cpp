#include "db/codec.h"

#include <zlib.h>
#include <zstd.h>

#include <memory>
#include <stdexcept>

namespace hone::db {

std::string compress(std::string_view data, std::string_view base) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_refPrefix(context.get(), base.data(), base.size());
  std::string frame(ZSTD_compressBound(data.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), data.data(), data.size());
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

std::optional<std::string> decompress(std::string_view frame, std::string_view base) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  // Errors are the largest values, so the limit refuses them too.
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > kMaxBlobBytes) return std::nullopt;
  std::string data(size, '\0');
  const size_t written = ZSTD_decompress_usingDict(context.get(), data.data(), size, frame.data(),
                                                   frame.size(), base.data(), base.size());
  if (written != size) return std::nullopt;
  return data;
}

uint32_t checksum(std::string_view data, uint32_t earlier) {
  if (data.empty()) return earlier;
  return crc32_z(earlier, reinterpret_cast<const Bytef*>(data.data()), data.size());
}

}  // namespace hone::db

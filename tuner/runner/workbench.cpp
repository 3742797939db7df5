#include "tuner/runner/workbench.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace hone::tuner {

const std::map<std::string_view, std::string_view>& embedded_files();

namespace {

// Several items a thread keep the atomics at the end of the checking kernels few.
constexpr int kItemsPerThread = 4;
constexpr int kReferenceTile = 4;

std::string unit_of(std::initializer_list<const char*> files, std::string_view entry) {
  std::string source =
      "#define HONE_DEVICE_SOURCE\n"
      "#define HONE_SHARED __device__ inline __attribute__((always_inline))\n"
      "namespace hone::tuner::device::op {\n";
  for (int op = v1::EpilogueStep::Op_MIN; op <= v1::EpilogueStep::Op_MAX; ++op) {
    source += fmt::format("constexpr int {} = {};\n", v1::EpilogueStep::Op_Name(op), op);
  }
  source += "}\n";
  const auto add = [&](const char* name) {
    source += embedded_files().at(fmt::format("tuner/device/{}", name));
  };
  for (const char* name : {"numbers.h", "arguments.h", "grid.hip", "reference.hip"}) add(name);
  for (const char* name : files) add(name);
  // The emulator looks for entry points in the global namespace.
  return fmt::format("{}using namespace hone::tuner::device;\nextern \"C\" __global__ void {}\n",
                     source, entry);
}

}  // namespace

std::vector<std::string> workbench_sources() {
  return {
      unit_of({"data.hip", "check.hip"}, "tuner_rotation(const Rotation r) { rotation(r); }"),
      unit_of({}, "__launch_bounds__(256) tuner_product(const Product p) { product<1>(p); }"),
      unit_of({},
              "__launch_bounds__(256) tuner_tiled_product(const Product p) { product<4>(p); }")};
}

device::u64 checksum_of(const device::Findings& findings) {
  return std::accumulate(std::begin(findings.checksum), std::end(findings.checksum), device::u64{});
}

Workbench::Workbench(const gpu::Device& device, const std::vector<std::string>& code_objects)
    : device_(device),
      stream_(device),
      findings_(device, (1 + device::kMaxBands) * sizeof(device::Findings)),
      arena_(device) {
  for (const std::string& code : code_objects) modules_.emplace_back(device, code);
}

void Workbench::fill(device::Fill fill) {
  const auto& e = fill.extents;
  launch("tuner_fill", e[0] * e[1] * e[2] * e[3], &fill);
}

void Workbench::paint(const std::vector<device::Band>& bands) {
  launch_on_bands("tuner_paint", bands);
}

void Workbench::compute(device::Product product) {
  const int64_t pixels = product.images * product.out_h * product.out_w;
  const int64_t outputs = product.groups * pixels * product.filters;
  // Tiles save loads, but leave a small output with too few threads for its long sums.
  const bool tiled =
      std::min<int64_t>(pixels, product.filters) >= kReferenceTile && outputs >= resident_threads();
  const int64_t items = outputs * kItemsPerThread;
  if (!tiled) return launch("tuner_product", items, &product, kProduct);
  launch("tuner_tiled_product", items / (kReferenceTile * kReferenceTile), &product, kTiledProduct);
}

void Workbench::compute(device::Rotation rotation) {
  launch("tuner_rotation", rotation.batch * rotation.heads * rotation.seq * rotation.head_dim,
         &rotation);
}

std::vector<device::Findings> Workbench::judge(device::Compare compare,
                                               const std::vector<device::Band>& bands) {
  std::vector<device::Findings> all(1 + bands.size());
  const size_t bytes = all.size() * sizeof(device::Findings);
  stream_.fill(findings(), 0, bytes);
  compare.findings = findings();
  launch("tuner_compare", compare.count, &compare);
  launch_on_bands("tuner_inspect", bands);
  stream_.download(all.data(), findings(), bytes);
  return all;
}

device::u64 Workbench::checksum(const gpu::Buffer& buffer) {
  device::Findings result{};
  stream_.fill(findings(), 0, sizeof result);
  sweep(buffer);
  stream_.download(&result, findings(), sizeof result);
  return checksum_of(result);
}

void Workbench::sweep(const gpu::Buffer& buffer) {
  device::Checksum checksum{reinterpret_cast<const device::Chunk*>(buffer.data()),
                            static_cast<int64_t>(buffer.size() / sizeof(device::Chunk)),
                            findings()};
  launch("tuner_checksum", checksum.count, &checksum);
}

void Workbench::launch(const char* entry, int64_t items, void* argument, Unit unit) {
  if (items == 0) return;
  auto function = functions_.find(entry);
  if (function == functions_.end()) {
    function = functions_.emplace(entry, modules_.at(unit).function(entry)).first;
  }
  // The emulator pays for every thread, and gains nothing from any.
  const int threads = emulated() ? 2 : 256;
  const int64_t wanted = std::min((items - 1) / kItemsPerThread + 1, resident_threads());
  stream_.launch(function->second, static_cast<int>((wanted - 1) / threads + 1), threads,
                 &argument);
}

void Workbench::launch_on_bands(const char* entry, const std::vector<device::Band>& bands) {
  device::Bands argument{static_cast<int>(bands.size()), {}, findings() + 1};
  if (argument.count > device::kMaxBands) throw std::logic_error("too many bands");
  std::copy(bands.begin(), bands.end(), argument.bands);
  int64_t longest = 0;
  for (const device::Band& band : bands) longest = std::max<int64_t>(longest, band.count);
  launch(entry, longest, &argument);
}

int64_t Workbench::resident_threads() const {
  return emulated() ? 4 : int64_t{device_.info().kind.compute_units()} * 2048;
}

device::Findings* Workbench::findings() const {
  return reinterpret_cast<device::Findings*>(findings_.data());
}

}  // namespace hone::tuner

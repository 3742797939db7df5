#include "tests/db/samples.h"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <stdexcept>

#include "db/codec.h"
#include "proto/digest.h"
#include "proto/problem.h"

namespace hone::samples {
namespace {

v1::Device sample_device(v1::Device::Vendor vendor, const char* architecture, const char* product,
                         int compute_units) {
  v1::Device device;
  device.set_vendor(vendor);
  device.set_architecture(architecture);
  device.set_product(product);
  device.set_compute_units(compute_units);
  return device;
}

// Instructions of 16 bytes, a few opcodes with random operands: it compresses as machine code does.
std::string machine_code(std::mt19937_64& random) {
  std::string code(20'000, '\0');
  for (size_t at = 0; at < code.size(); at += 16) {
    const uint64_t bits = random();
    for (size_t i = 0; i < 4; ++i) code[at + 2 + i] = static_cast<char>(bits >> 8 * i & 0x3F);
    code[at] = static_cast<char>(bits >> 40 & 7);
  }
  return code;
}

const std::string& shared_headers() {
  static const std::string text = [] {
    std::mt19937 random(1);
    std::string lines;
    while (lines.size() < 45'000) {
      const auto draw = random();
      lines += fmt::format("  const float value_{:x} = tile[{}] * scale_{};\n", draw >> 12,
                           draw % 977, draw % 31);
    }
    return lines;
  }();
  return text;
}

v1::Plan sample_plan(std::mt19937_64& random) {
  v1::Plan plan;
  std::string constants;
  for (int i = 0; i < 30; ++i)
    constants += fmt::format("constexpr int c{} = {};\n", i, random() % 999);
  plan.set_source(std::string(shared_headers()).insert(9'000, constants));
  plan.set_code_object(machine_code(random));
  plan.set_source_digest(digest(plan.source()));
  plan.set_code_digest(digest(plan.code_object()));
  plan.set_alignment_bytes(16);
  v1::Launch& launch = *plan.add_launches();
  launch.set_entry("hone_kernel");
  for (v1::Dim3* dim : {launch.mutable_grid(), launch.mutable_block()}) {
    dim->set_x(128);
    dim->set_y(1);
    dim->set_z(1);
  }
  for (const char* role : {"input", "weight", "operand0", "output"}) {
    launch.add_arguments()->set_role(role);
  }
  return plan;
}

v1::Candidate sample_candidate(int place, std::mt19937_64& random) {
  v1::Candidate candidate;
  candidate.set_family("depthwise");
  candidate.set_config(fmt::format(
      "cluster=4,depth=8,join=0,k_lanes=0,left_lanes=0,left_tiles=1,left_waves=1,release=1,"
      "right_tiles=1,right_waves=1,rows={},slices=2,threads=128,tile={}",
      place, random() % 9999));
  candidate.set_outcome(v1::Candidate::TIMED);
  const double us = 2 + place + static_cast<double>(random() % 1000) / 1001;
  candidate.mutable_timing()->set_time_us(us);
  candidate.mutable_timing()->set_serial_us(us * 1.2);
  candidate.mutable_timing()->set_spread_us(us / 97);
  candidate.mutable_timing()->set_samples(11);
  candidate.mutable_resources()->set_vector_registers(32 + place);
  candidate.mutable_resources()->set_shared_bytes(4096);
  candidate.set_compile_ms(static_cast<float>(us * 31));
  return candidate;
}

}  // namespace

v1::Device h100() {
  return sample_device(v1::Device::NVIDIA, "sm_90", "NVIDIA H100 80GB HBM3", 132);
}

v1::Device mi300x() {
  return sample_device(v1::Device::AMD, "gfx942:sramecc+:xnack-", "AMD Instinct MI300X", 304);
}

v1::Problem problem(int index) {
  v1::Problem problem;
  problem.set_dtype(v1::F16);
  problem.add_epilogue()->set_op(v1::EpilogueStep::BIAS);
  problem.add_epilogue()->set_op(v1::EpilogueStep::RELU);
  const int small = 1 + index / 2 % 256;
  const int large = 8 * (1 + index / 512);
  if (index % 2 == 0) {
    problem.mutable_gemm()->set_m(small);
    problem.mutable_gemm()->set_n(large);
    problem.mutable_gemm()->set_k(64);
  } else {
    v1::Conv& conv = *problem.mutable_conv();
    for (const int extent : {1, large, small + 2, 16}) conv.add_input(extent);
    for (const int extent : {large, 1, 3, 3}) conv.add_weight(extent);
    conv.set_groups(large);
  }
  return canonical(problem);
}

v1::Record record(const v1::Problem& problem, const v1::Device& device, int variant) {
  const db::Key key = db::key_of(problem, device, v1::COLD_WEIGHTS);
  std::mt19937_64 random(uint64_t{db::checksum(key)} << 16 | static_cast<uint64_t>(variant));
  v1::Record record = db::Entry{key}.record();
  *record.mutable_plan() = sample_plan(random);
  for (int place = 0; place < 30; ++place)
    *record.add_candidates() = sample_candidate(place, random);
  *record.mutable_winner() = record.candidates(0);
  record.set_effort(v1::STANDARD);
  v1::Provenance& made = *record.mutable_provenance();
  made.set_hone_version("0.1.0");
  made.set_kernels_digest(digest("sample"));
  made.set_family_revision(1);
  made.set_compiler("nvrtc 13.0");
  made.set_tuned_at_unix_seconds(1'700'000'000);
  made.set_tuning_seconds(0.5);
  return record;
}

v1::Record record(int index, const v1::Device& device, int variant) {
  return record(problem(index), device, variant);
}

db::Standing judge(const db::Origin& origin) {
  if (origin.kernels_digest == "withdrawn") return db::Standing::withdrawn;
  return origin.kernels_digest == "stale" ? db::Standing::stale : db::Standing::current;
}

db::Writer::Put put(db::Store& store, const v1::Record& record) {
  db::Writer writer = store.write();
  const auto result = writer.put(record, judge);
  writer.commit();
  return result;
}

void fill(db::Store& store, int count) {
  for (int index = 0; index < count;) {
    db::Writer writer = store.write();
    for (int n = 0; n < 1000 && index < count; ++n) writer.put(record(index++), judge);
    writer.commit();
  }
}

std::string read_file(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

void write_file(const std::filesystem::path& file, const std::string& bytes) {
  std::ofstream(file, std::ios::binary) << bytes;
}

Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "hone-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

Folder::~Folder() { std::filesystem::remove_all(path_); }

}  // namespace hone::samples

// Tuned kernels as a caller uses them: many launches on one stream, with nothing in between.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "gpu/launcher.h"
#include "tests/tuner/toy.h"
#include "tuner/host_arrays.h"

namespace hone::test {
namespace {

class Streamed : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped()) return;
    device_.emplace(gpu::select_devices(GetParam()).front());
    stream_.emplace(*device_);
  }

  // Dependent launch is on wherever the kernel allows it, even if the search found it slower.
  v1::Record tuned(const std::string& text) {
    if (!tuner_) {
      tuner_.emplace(tuner::Options{.device = GetParam()});
    }
    const v1::Problem problem = problem_from(text);
    v1::Record record = tuner_->tune({.problem = problem, .device = device_->info().kind});
    const kernels::Choice choice{record.winner().family(), parse_config(record.winner().config())};
    *record.mutable_plan()->mutable_launches() =
        kernels::plan(problem, record.device(), choice).launches();
    return record;
  }

  std::byte* filled(size_t bytes, uint8_t value) {
    const gpu::Buffer& buffer = buffers_.emplace_back(*device_, bytes + 16);
    stream_->fill(buffer.data(), value, buffer.size());
    return buffer.data();
  }

  std::byte* randomised(const Tensor& tensor, float deviation) {
    std::normal_distribution<float> normal(0, deviation);
    std::vector<float> values(tensor.elements());
    for (float& value : values) value = normal(random_);
    const std::string bytes = tuner::pack_tensor(tensor, {{{tensor.role, values}}});
    std::byte* data = filled(bytes.size(), 0);
    stream_->upload(data, bytes.data(), bytes.size());
    return data;
  }

  // With random inputs that keep the output's scale that of either factor.
  gpu::Launcher bound(const v1::Record& record, const std::string& varying_role) {
    gpu::Launcher launcher(*device_, record.plan());
    const float small = 1 / std::sqrt(static_cast<float>(depth(record.problem())));
    for (const Tensor& tensor : tensors(record.problem())) {
      launcher.bind(tensor.role, randomised(tensor, tensor.role == varying_role ? 1 : small));
    }
    launcher.bind("scratch", filled(record.plan().scratch_bytes(), 0xff));
    launcher.bind("state", filled(record.plan().state_bytes(), 0));
    return launcher;
  }

  std::string downloaded(const std::byte* data, size_t bytes) {
    std::string host(bytes, '\0');
    stream_->download(host.data(), data, bytes);
    return host;
  }

  // Each launch's output is the next one's `role`. A kernel that reads too early finds NaN there.
  void expect_chain_right(const std::string& problem, const std::string& role) {
    const v1::Record record = tuned(problem);
    gpu::Launcher launcher = bound(record, role);
    const Tensor output = tensors(record.problem()).back();
    const int64_t bytes = output.span_bytes();
    const int links = on_gpu() ? 16 : 2;
    const std::byte* first = randomised(output, 1);
    std::byte* outputs = filled(links * bytes, 0);
    const auto run_chain = [&](gpu::Overlap overlap) {
      stream_->fill(outputs, 0xff, links * bytes);
      for (int link = 0; link < links; ++link) {
        launcher.bind(role, link == 0 ? first : outputs + (link - 1) * bytes);
        launcher.bind("output", outputs + link * bytes);
        launcher.launch(*stream_, overlap);
      }
    };
    run_chain(gpu::Overlap::off);
    const std::string want = downloaded(outputs + (links - 1) * bytes, bytes);
    EXPECT_THAT(tuner::unpack_tensor(output, want), testing::Each(testing::Not(testing::IsNan())));
    const gpu::Graph graph(*stream_, [&] { run_chain(gpu::Overlap::as_planned); });
    for (int replay = 0; replay < (on_gpu() ? 50 : 1); ++replay) {
      graph.launch(*stream_);
      ASSERT_TRUE(downloaded(outputs + (links - 1) * bytes, bytes) == want)
          << problem << ": " << record.winner().family() << " " << record.winner().config();
    }
  }

  std::optional<gpu::Device> device_;
  std::optional<gpu::Stream> stream_;

 private:
  std::optional<tuner::Tuner> tuner_;
  std::vector<gpu::Buffer> buffers_;
  std::mt19937 random_{1};
};

TEST_P(Streamed, ASplitKWinnerRepeatsItsBitsOverDirtyScratch) {
  const v1::Record record = tuned(
      fmt::format("dtype: F16 output_dtype: F32 gemm {{ m: {0} n: {0} k: {1} trans_b: true }} "
                  "epilogue {{ op: BIAS }}",
                  on_gpu() ? 64 : 8, on_gpu() ? 262144 : 2048));
  if (on_gpu()) {
    ASSERT_GT(parse_config(record.winner().config()).at("splits"), 1);
  }
  gpu::Launcher launcher = bound(record, "input");
  const int64_t bytes = tensors(record.problem()).back().span_bytes();
  const int64_t scratch_bytes = record.plan().scratch_bytes() + 1;
  const int launches = on_gpu() ? 1000 : 3;
  std::byte* scratch = filled(scratch_bytes, 0);
  std::byte* outputs = filled(launches * bytes, 0xff);
  launcher.bind("scratch", scratch);
  for (int i = 0; i < launches; ++i) {
    // Every other launch follows the last one directly, and finds its partial sums.
    if (i % 2 == 0) stream_->fill(scratch, static_cast<uint8_t>(255 - i / 2), scratch_bytes);
    launcher.bind("output", outputs + i * bytes);
    launcher.launch(*stream_);
  }
  const std::string all = downloaded(outputs, launches * bytes);
  EXPECT_THAT(tuner::unpack_tensor(tensors(record.problem()).back(), all),
              testing::Each(testing::Not(testing::IsNan())));
  for (int i = 1; i < launches; ++i) {
    ASSERT_EQ(all.compare(i * bytes, bytes, all, 0, bytes), 0) << "launch " << i;
  }
}

TEST_P(Streamed, OneKernelWritesTheNextOnesInput) {
  const int width = on_gpu() ? 512 : 16;
  for (const std::string& operation :
       {fmt::format("gemm {{ m: 16 n: {0} k: {0} trans_b: true }}", width),
        fmt::format("conv {{ input: [1,{0},7,7] weight: [{0},1,3,3] padding: [1,1,1,1] "
                    "groups: {0} layout: NHWC }}",
                    width)}) {
    expect_chain_right("dtype: BF16 constant_weights: true epilogue { op: BIAS } " + operation,
                       "input");
  }
}

TEST_P(Streamed, OneKernelWritesTheNextOnesB) {
  expect_chain_right(
      fmt::format("dtype: BF16 gemm {{ m: {0} n: {0} k: {0} trans_b: true }}", on_gpu() ? 512 : 16),
      "weight");
}

HONE_TEST_ON_DEVICES(Streamed);

}  // namespace
}  // namespace hone::test

#include "client/kernel.h"

#include "proto/digest.h"
#include "tests/gpu/fixture.h"

namespace hone::client {
namespace {

using gpu::throws;
using testing::ElementsAre;

// Its kernel counts its launches in the state, against the rule, to show whose state it was given.
class LoadedKernel : public testing::Test {
 protected:
  LoadedKernel() {
    v1::Record& record = *result.mutable_record();
    *record.mutable_device() = device.info().kind;
    record.mutable_problem()->set_dtype(v1::F32);
    v1::Gemm& gemm = *record.mutable_problem()->mutable_gemm();
    gemm.set_m(1);
    gemm.set_n(1);
    gemm.set_k(1);

    v1::Plan& plan = *record.mutable_plan();
    plan = gpu::plan_of(device, "*output = *scratch = ++*state;", 1, 1,
                        "int* output, int* state, int* scratch");
    plan.set_code_digest(digest(plan.code_object()));
    plan.set_state_bytes(4);
    plan.set_scratch_bytes(4);
    for (const char* role : {"state", "scratch"}) {
      plan.mutable_launches(0)->add_arguments()->set_role(role);
    }
  }

  void launch(Kernel& kernel, const gpu::Stream& on) const {
    kernel.launch(on.handle(), {{"output", at}, {"input", at}, {"weight", at}});
  }

  gpu::Device device{gpu::emulated_device()};
  gpu::Stream stream{device};
  gpu::Buffer output{device, 4};
  std::byte* at = output.data();
  v1::Result result;
};

TEST_F(LoadedKernel, EachStreamHasItsOwnStateEvenIfFirstSeenInACapture) {
  Kernel kernel(device, result);
  const int64_t free_bytes = device.free_bytes();
  launch(kernel, stream);
  launch(kernel, stream);
  EXPECT_THAT(ints_in(stream, output), ElementsAre(2));
  EXPECT_EQ(device.free_bytes(), free_bytes);

  const gpu::Stream other(device);
  gpu::Graph(other, [&] { launch(kernel, other); }).launch(other);
  EXPECT_THAT(ints_in(other, output), ElementsAre(1));
}

TEST_F(LoadedKernel, TheCallerMayProvideTheScratch) {
  Kernel kernel(device, result, Scratch::from_caller);
  EXPECT_EQ(kernel.tensors().back().span_bytes(), 4);
  EXPECT_THAT([&] { launch(kernel, stream); }, throws<std::invalid_argument>("scratch"));
  const gpu::Buffer scratch(device, 4);
  kernel.launch_in_order(stream.handle(), std::vector<const void*>{at, at, at, scratch.data()});
  EXPECT_THAT(ints_in(stream, scratch), ElementsAre(1));
}

TEST_F(LoadedKernel, NoPointerIsKeptFromAnEarlierLaunch) {
  Kernel kernel(device, result);
  launch(kernel, stream);
  const auto without_output = [&] { kernel.launch(nullptr, {{"input", at}, {"weight", at}}); };
  EXPECT_THAT(without_output, throws<std::invalid_argument>("output"));
  const auto misspelled = [&] { kernel.launch(nullptr, {{"ouput", at}}); };
  EXPECT_THAT(misspelled, throws<std::invalid_argument>("ouput"));
}

TEST_F(LoadedKernel, RefusesWhatItCannotRun) {
  EXPECT_THAT([&] { Kernel(gpu::Device(gpu::emulated_device("gfx942")), result); },
              throws<std::invalid_argument>("not for cpu:gfx942"));
  const auto loading = [&] { Kernel(device, result); };
  result.mutable_record()->mutable_plan()->mutable_code_object()->back() ^= 1;
  EXPECT_THAT(loading, throws<std::invalid_argument>("digest"));
  result.mutable_record()->mutable_plan()->clear_code_object();
  EXPECT_THAT(loading, throws<std::invalid_argument>("missing"));
  result.clear_record();
  EXPECT_THAT(loading, throws<std::invalid_argument>("not been tuned"));
}

}  // namespace
}  // namespace hone::client

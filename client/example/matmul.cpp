// matmul [DEVICE [ADDRESS]]: has a running `hone serve` tune a product, and launches the winner.
#include <hone/client/client.h>
#include <hone/client/kernel.h>

#include <algorithm>
#include <iostream>

int main(int argc, char** argv) try {
  constexpr int m = 8;
  constexpr int n = 32;
  constexpr int k = 64;
  hone::v1::Problem problem;
  problem.set_dtype(hone::v1::F32);
  problem.mutable_gemm()->set_m(m);
  problem.mutable_gemm()->set_n(n);
  problem.mutable_gemm()->set_k(k);
  problem.add_epilogue()->set_op(hone::v1::EpilogueStep::RELU);

  const hone::gpu::Device device(hone::gpu::select_devices(argc > 1 ? argv[1] : "gpu").front());
  const auto client = argc > 2 ? hone::client::connect(argv[2]) : hone::client::connect();
  const hone::v1::Result result = client->tune(problem, device.info().kind);
  hone::client::Kernel kernel(device, result);

  // Any HIP or CUDA stream and pointers will do. These let the example run on every device.
  const hone::gpu::Stream stream(device);
  const auto filled = [&](int count, float value) {
    const std::vector<float> values(count, value);
    hone::gpu::Buffer buffer(device, count * sizeof(float));
    stream.upload(buffer.data(), values.data(), buffer.size());
    return buffer;
  };
  const auto a = filled(m * k, 2);
  const auto b = filled(k * n, 3);
  const auto c = filled(m * n, 0);

  kernel.launch(stream.handle(), {{"input", a.data()}, {"weight", b.data()}, {"output", c.data()}});

  std::vector<float> product(m * n);
  stream.download(product.data(), c.data(), c.size());
  const bool right = std::count(product.begin(), product.end(), 2 * 3 * k) == m * n;
  std::cout << result.record().winner().family() << (right ? ": right\n" : ": wrong\n");
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

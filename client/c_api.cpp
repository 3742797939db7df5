// The client behind a C interface, for the Python package (hone/_library.py is its other half).
// Messages cross as proto3 JSON. Every call returns 0 or a gRPC status code, and leaves its answer
// or its error's message for hone_reply().
#include <fmt/format.h>

#include "client/client.h"
#include "client/kernel.h"
#include "proto/json.h"

namespace hone::client {
namespace {

thread_local std::string last_reply;

template <class Work>
int guarded(const Work& work) noexcept {
  const auto failed = [](int code, const std::exception& error) {
    last_reply = error.what();
    return code;
  };
  try {
    work();
    return 0;
  } catch (const Error& error) {
    return failed(error.code(), error);
  } catch (const std::invalid_argument& error) {
    return failed(v1::Failure::INVALID_ARGUMENT, error);
  } catch (const gpu::OutOfMemory& error) {
    return failed(v1::Failure::RESOURCE_EXHAUSTED, error);
  } catch (const gpu::Unavailable& error) {
    return failed(v1::Failure::UNAVAILABLE, error);
  } catch (const std::exception& error) {
    return failed(v1::Failure::INTERNAL, error);
  }
}

using hone::to_json;

std::string to_json(const gpu::DeviceInfo& device) {
  return fmt::format(R"({{"kind":{},"ordinal":{}}})", to_json(device.kind), device.ordinal);
}

std::string to_json(const Tensor& tensor) {
  return fmt::format(R"({{"role":"{}","element_bytes":{},"extents":[{}],"strides":[{}]}})",
                     tensor.role, tensor.element_bytes, fmt::join(tensor.extents, ","),
                     fmt::join(tensor.strides, ","));
}

template <class Item>
std::string to_json(const std::vector<Item>& items) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const Item& item : items) parts.push_back(to_json(item));
  return fmt::format("[{}]", fmt::join(parts, ","));
}

}  // namespace

extern "C" {

// Valid until this thread's next call.
const char* hone_reply() { return last_reply.c_str(); }

int hone_devices(const char* selector) {
  return guarded([&] { last_reply = to_json(gpu::select_devices(selector)); });
}

// Empty strings stand for the defaults.
int hone_connect(Client** client, const char* address, const char* ca, const char* certificate,
                 const char* key, const char* token) {
  return guarded([&] {
    *client =
        connect(*address == '\0' ? rpc::default_address() : address, {ca, certificate, key, token})
            .release();
  });
}

int hone_open(Client** client, const char* file) {
  return guarded([&] { *client = open_database(file).release(); });
}

void hone_client_free(Client* client) { delete client; }

int hone_list_devices(Client* client) {
  return guarded([&] { last_reply = to_json(client->list_devices()); });
}

int hone_lookup(Client* client, const char* request) {
  return guarded([&] {
    last_reply = to_json(client->batch_lookup(from_json<v1::BatchLookupRequest>(request)));
  });
}

int hone_tune(Tuning** tuning, Client* client, const char* request) {
  return guarded(
      [&] { *tuning = client->start_tuning(from_json<v1::TuneRequest>(request)).release(); });
}

int hone_tuning_next(Tuning* tuning) {
  return guarded([&] {
    const std::optional<v1::TuneResponse> event = tuning->next();
    last_reply = event ? to_json(*event) : "null";
  });
}

void hone_tuning_free(Tuning* tuning) { delete tuning; }

// Answers with the tensors that a launch takes.
int hone_kernel_load(Kernel** kernel, const char* kind, int ordinal, const char* result,
                     int scratch_from_caller) {
  return guarded([&] {
    *kernel = new Kernel(gpu::Device({from_json<v1::Device>(kind), ordinal}),
                         from_json<v1::Result>(result),
                         scratch_from_caller != 0 ? Scratch::from_caller : Scratch::owned);
    last_reply = to_json((*kernel)->tensors());
  });
}

int hone_kernel_launch(Kernel* kernel, void* stream, const void* const* pointers, size_t count) {
  return guarded([&] {
    // A Python thread has no current device until something on it has used the GPU.
    kernel->device().make_current();
    kernel->launch_in_order(stream, {pointers, count});
  });
}

void hone_kernel_free(Kernel* kernel) { delete kernel; }

}  // extern "C"

}  // namespace hone::client

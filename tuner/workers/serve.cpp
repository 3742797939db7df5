// The worker's side: one task at a time until the parent hangs up.
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "gpu/compiler.h"
#include "gpu/devices.h"
#include "tuner/runner/runner.h"
#include "tuner/tuner.h"
#include "tuner/workers/channel.h"
#include "tuner/workers/text.h"

namespace hone::tuner {
namespace {

void settle_in_as_compiler() {
  // Compilers fill every core, and must not delay the launches being timed.
  std::ignore = nice(5);
  // Otherwise each compilation hands its memory back, and the next faults it in again.
  constexpr int kKeptBytes = 256 << 20;
  constexpr int kLargestHeapBlockBytes = 32 << 20;
  mallopt(M_TRIM_THRESHOLD, kKeptBytes);
  mallopt(M_MMAP_THRESHOLD, kLargestHeapBlockBytes);
}

void await_parent(short events) {
  pollfd entry{kWorkerSocket, events, 0};
  poll(&entry, 1, -1);
}

void announce_phase(double timeout_seconds, bool candidate_at_fault) {
  wire::Reply reply;
  reply.mutable_phase()->set_timeout_seconds(timeout_seconds);
  reply.mutable_phase()->set_candidate_at_fault(candidate_at_fault);
  send_message(kWorkerSocket, reply, await_parent);
}

wire::Reply refusal_reply(wire::Reply::Refusal refusal, const std::exception& error) {
  wire::Reply reply;
  reply.set_refusal(refusal);
  reply.set_reason(as_detail(error.what()));
  return reply;
}

// Warnings may fill all of the log that a detail has room for.
std::string_view from_first_error(std::string_view log) {
  const size_t error = log.find("error");
  return error == std::string_view::npos ? log : log.substr(log.rfind('\n', error) + 1);
}

class Worker {
 public:
  // Any other exception may have left the device unusable, and ends the process.
  wire::Reply answer(const wire::Task& task) try {
    if (task.has_list_devices()) return list_devices(task.list_devices());
    if (task.has_compile()) return compile(task);
    if (!runner_ && task.has_release()) return {};
    if (!runner_) runner_ = open_runner(task.gpu(), announce_phase);
    return runner_->answer(task);
  } catch (const gpu::Unavailable& error) {
    return refusal_reply(wire::Reply::UNAVAILABLE, error);
  } catch (const gpu::OutOfMemory& error) {
    return refusal_reply(wire::Reply::OUT_OF_MEMORY, error);
  } catch (const std::invalid_argument& error) {
    return refusal_reply(wire::Reply::INVALID_ARGUMENT, error);
  }

 private:
  const gpu::Compiler& compiler_for(const v1::Device& kind) {
    auto& compiler = compilers_[{kind.vendor(), kind.architecture()}];
    if (!compiler) compiler = gpu::open_compiler(kind);
    return *compiler;
  }

  wire::Reply list_devices(const std::string& selector) {
    wire::Reply reply;
    std::exception_ptr unusable;
    for (const gpu::DeviceInfo& info : gpu::select_devices(selector)) {
      try {
        const std::string compiler = compiler_for(info.kind).version();
        *reply.add_gpus() = to_wire(info, compiler);
      } catch (const gpu::Unavailable&) {
        // An integrated GPU that the compiler does not know must not cost the others their use.
        if (selector != "gpu" && selector != "auto") throw;
        unusable = std::current_exception();
      }
    }
    if (reply.gpus().empty()) std::rethrow_exception(unusable);
    return reply;
  }

  wire::Reply compile(const wire::Task& task) {
    const gpu::Compiler& compiler = compiler_for(task.gpu().kind());
    wire::Reply reply;
    reply.add_gpus()->set_compiler(compiler.version());
    announce_phase(task.timeout_seconds(), true);
    gpu::Compiled compiled = compiler.compile(task.compile());
    v1::Candidate& result = *reply.add_results();
    if (compiled.ok()) {
      *result.mutable_resources() = compiled.resources;
      reply.set_data(std::move(compiled.code_object));
    } else {
      result.set_outcome(v1::Candidate::COMPILE_FAILED);
      result.set_detail(as_detail(from_first_error(compiled.log)));
    }
    return reply;
  }

  std::map<std::pair<int, std::string>, std::unique_ptr<gpu::Compiler>> compilers_;
  std::unique_ptr<Runner> runner_;
};

void serve_parent() {
  Worker worker;
  wire::Task task;
  while (receive_message(kWorkerSocket, task, await_parent)) {
    try {
      send_message(kWorkerSocket, worker.answer(task), await_parent);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s\n", error.what());
      std::_Exit(EXIT_FAILURE);
    }
  }
}

}  // namespace

void serve_if_worker(int argc, char** argv) {
  if (argc != 4 || std::string_view(argv[1]) != kWorkerFlag) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (std::to_string(getppid()) != argv[3]) std::_Exit(EXIT_FAILURE);
  prctl(PR_SET_NAME, argv[2]);
  // The parent learns of our death from the socket, so no child of ours may hold it open.
  fcntl(kWorkerSocket, F_SETFD, FD_CLOEXEC);
  // Faults are routine here, and with core dumps allowed HIP writes out the GPU's memory.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  if (std::string_view(argv[2]) == kCompilerRole) settle_in_as_compiler();
  serve_parent();
  std::exit(EXIT_SUCCESS);
}

}  // namespace hone::tuner

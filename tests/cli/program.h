// Runs the real `hone` in a folder of its own.
#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/db/samples.h"

namespace hone::cli {

using nlohmann::json;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

struct Ended {
  int code = 0;
  std::string out, err;

  [[nodiscard]] std::vector<json> rows() const;
  // That member of each row; empty where a row lacks it.
  [[nodiscard]] std::vector<std::string> column(const char* name) const;
};

class Program : public testing::Test {
 protected:
  static constexpr const char* kGemm =
      R"({"label":"g","count":3,"dtype":"F32","gemm":{"m":3,"n":8,"k":16}})";
  static constexpr const char* kOtherGemm =
      R"({"label":"h","dtype":"F32","gemm":{"m":2,"n":8,"k":8}})";

  Program();
  ~Program() override;

  // `command` is for the shell, which finds `hone` on its path. XDG folders point into the folder.
  Ended shell(const std::string& command);
  Ended hone(const std::string& arguments) { return shell("hone " + arguments); }
  // On the emulator, with the least search.
  Ended tune(const std::string& arguments) {
    return hone("tune --device cpu --candidates 1 " + arguments);
  }

  // Returns once `hone serve` answers `hone devices CLIENT_ARGUMENTS`.
  void start_daemon(const std::string& arguments, const std::string& client_arguments);
  // With SIGTERM. Returns its exit code.
  int stop_daemon();

  void write(const std::string& name, const std::string& bytes) const;
  [[nodiscard]] std::string read(const std::string& name) const;

  samples::Folder temporary_;
  std::filesystem::path folder_ = temporary_.path();

 private:
  [[nodiscard]] pid_t spawn(const std::string& command) const;

  pid_t daemon_ = 0;
};

}  // namespace hone::cli

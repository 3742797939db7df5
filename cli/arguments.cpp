// The whole command line but `db`. CLI11 is slow to compile, so the commands do not see it.
#include <spdlog/spdlog.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/commands.h"
#include "cli/db.h"
#include "server/server.h"

namespace hone::cli {
namespace {

// CLI11 would read a path through a stream, which stops at the first space.
CLI::Option* add_path(CLI::App& app, const std::string& name, std::filesystem::path& path,
                      const std::string& help) {
  const auto set = [&path](const std::string& text) { path = text; };
  return app.add_option_function<std::string>(name, set, help)->type_name("PATH");
}

CLI::Validator at_least_one() { return CLI::Range(1, 1 << 30).description(""); }

CLI::Validator not_negative() { return CLI::Range(0.0, 1e9).description(""); }

constexpr const char* kDeviceHelp = "gpu (default), indices such as 0,2, cpu, cpu:ARCH or auto";
constexpr const char* kDatabaseHelp = "The database (default: hone/hone.db in the XDG data folder)";

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "hone " HONE_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        "Exit codes: 0 done; 1 a problem failed, missed or regressed; 2 bad usage or\n"
        "input; 3 no device or daemon.");
    add_tune();
    add_lookup();
    add_problems();
    add_run();
    add_bench();
    add_compile();
    add_devices();
    add_serve();
    add_db_commands(app_, exit_code_);
  }

  int run(int argc, char** argv) {
    spdlog::set_level(spdlog::level::err);
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? kDone : kBadInput;
    }
    if (!app_.get_subcommands().empty()) return exit_code_;
    std::cerr << app_.help();
    return kBadInput;
  }

 private:
  CLI::App& add(const char* name, const char* help, const std::function<int()>& command) {
    return *app_.add_subcommand(name, help)->callback([this, command] { exit_code_ = command(); });
  }

  CLI::Option* add_inputs(CLI::App& app) {
    InputOptions& input = common_.input;
    app.add_option("--dtype", input.dtype, "Change every problem's type")
        ->transform(CLI::IsMember({"F32", "F16", "BF16"}, CLI::ignore_case));
    app.add_option("--layout", input.layout, "Change every convolution's layout")
        ->transform(CLI::IsMember({"NCHW", "NHWC"}, CLI::ignore_case));
    // The list ends at the first word that is no number, so that files may follow it.
    const auto batches = [&input](const std::vector<std::string>& words) {
      for (std::string word : words) {
        if (at_least_one()(word).empty()) {
          input.batches.push_back(std::stoi(word));
        } else if (!input.batches.empty() && (word == "-" || std::filesystem::exists(word))) {
          input.files.push_back(word);
        } else {
          throw CLI::ValidationError("--batch", word + " is not a batch size");
        }
      }
    };
    app.add_option_function<std::vector<std::string>>("--batch", batches,
                                                      "Repeat every problem at these batch sizes")
        ->delimiter(',')
        ->type_name("N");
    app.add_option("--dim", input.dimensions, "Bind a symbolic dimension of an ONNX model")
        ->allow_extra_args(false)
        ->delimiter(',')
        ->type_name("NAME=SIZE");
    app.add_option("--shard", input.shard, "Keep part I of N, counted from 0")->type_name("I/N");
    const auto files = [&input](const std::vector<std::string>& names) {
      input.files.insert(input.files.end(), names.begin(), names.end());
    };
    return app.add_option_function<std::vector<std::string>>(
        "FILE", files, "JSON problems, ONNX models or vendor logs; - is standard input");
  }

  CLI::Option* add_server(CLI::App& app) {
    rpc::Credentials& files = common_.service.credentials;
    auto* server = app.add_option("--server", common_.service.server,
                                  "A daemon: unix:PATH, HOST:PORT, or `default`")
                       ->type_name("ADDR");
    add_path(app, "--tls-ca", files.ca, "The authority behind its certificate")->needs(server);
    add_path(app, "--tls-cert", files.certificate, "This client's certificate")->needs(server);
    add_path(app, "--tls-key", files.key, "This client's private key")->needs(server);
    add_path(app, "--token-file", files.token, "Holds the daemon's token")->needs(server);
    return server;
  }

  CLI::Option* add_records(CLI::App& app) {
    auto* server = add_server(app);
    add_path(app, "--db", common_.service.database, kDatabaseHelp)->excludes(server);
    app.add_flag("--all-warm", common_.service.all_warm, "Time with the weights in the cache");
    return server;
  }

  CLI::Option* add_device(CLI::App& app) {
    return app.add_option("--device", common_.service.device, kDeviceHelp)->type_name("D");
  }

  void add_target(CLI::App& app) {
    app.add_option("--for", common_.service.device_name,
                   "The kind of device, where there are several: gfx942, H100, cpu")
        ->type_name("NAME");
  }

  CLI::Option* add_json(CLI::App& app) {
    return app.add_flag("--json", common_.json, "Print one JSON object a line");
  }

  static void add_compilers(CLI::App& app, int& compilers) {
    app.add_option("--compilers", compilers, "Compiler processes (default: one a core)")
        ->check(CLI::Range(1, 1024).description(""));
  }

  void add_tune() {
    CLI::App& app =
        add("tune", "Tune what is not cached", [this] { return tune_command(common_, tune_); });
    add_inputs(app);
    add_device(app)->excludes(add_records(app));
    add_target(app);
    app.add_option("--budget", tune_.budget_seconds, "Time for each problem: 2, 2s, 500ms, 1m")
        ->transform(
            CLI::AsNumberWithUnit(std::map<std::string, double>{{"ms", 1e-3}, {"s", 1}, {"m", 60}})
                .description(""))
        ->check(not_negative())
        ->type_name("TIME");
    auto* exhaustive = app.add_flag("--exhaustive", tune_.exhaustive, "Try every candidate");
    app.add_option("--candidates", tune_.candidates, "Try about this many candidates a problem")
        ->check(at_least_one())
        ->excludes(exhaustive);
    app.add_flag("--force", tune_.force,
                 "Search again where there is a record; the better is kept");
    app.add_flag("--misses", tune_.misses, "Also tune the problems that lookups have missed");
    add_compilers(app, common_.service.compilers);
    app.add_flag("--all-candidates", tune_.all_candidates, "List every candidate")
        ->needs(add_json(app));
  }

  void add_lookup() {
    CLI::App& app = add("lookup", "Look problems up; never tunes, and exits 1 on a miss",
                        [this] { return lookup_command(common_, lookup_); });
    add_inputs(app);
    add_device(app)->excludes(add_records(app));
    add_target(app);
    app.add_flag("--fresh", lookup_.fresh, "Count stale, cut-short and untuned records as misses");
    app.add_flag("--all-candidates", lookup_.all_candidates, "List every candidate")
        ->needs(add_json(app));
  }

  void add_problems() {
    CLI::App& app = add("problems", "Print the distinct problems as canonical JSON Lines",
                        [this] { return problems_command(common_); });
    add_inputs(app);
    add_json(app)->description("Changes nothing: the output is always JSON");
  }

  void add_run() {
    CLI::App& app = add("run", "Run one problem's winner on .npy arrays",
                        [this] { return run_command(common_, run_); });
    add_inputs(app);
    add_records(app);
    add_device(app);
    app.add_option("--in", run_.inputs, "An input: input, weight, operand0..., cos, sin, positions")
        ->type_name("ROLE=X.npy");
    add_path(app, "--out", run_.out, "Where the output goes, as float32")->required();
  }

  void add_bench() {
    CLI::App& app = add("bench", "Verify and time the winners again; compare with a baseline",
                        [this] { return bench_command(common_, bench_); });
    add_inputs(app);
    add_records(app);
    add_device(app);
    app.add_option("--iterations", bench_.iterations, "Timed samples a problem (default: 11)")
        ->check(CLI::Range(1, 100'000).description(""));
    add_path(app, "--baseline", bench_.baseline, "The rows of an earlier --json or --save");
    app.add_option("--threshold", bench_.threshold_percent, "Slowdown that fails (default: 5)")
        ->check(not_negative())
        ->type_name("PERCENT");
    app.add_flag("--markdown", bench_.markdown, "Print the report as Markdown")
        ->excludes(add_json(app));
    add_path(app, "--save", bench_.save, "Also write the JSON rows to this file");
    add_path(app, "--html", bench_.html, "Also write a page with a table and a roofline plot");
    app.add_option("--peak-gbps", bench_.peak_gb_per_s, "The plot's memory roof")
        ->check(not_negative());
    app.add_option("--peak-tflops", bench_.peak_tflops, "The plot's compute roof")
        ->check(not_negative());
  }

  void add_compile() {
    CLI::App& app = add("compile", "Write sources, code objects and recipes, with no GPU", [this] {
      compile_.database_named = app_.get_subcommand("compile")->count("--db") != 0;
      return compile_command(common_, compile_);
    });
    add_inputs(app);
    app.add_option("--target", compile_.target, "gfx942, gfx1100, sm_90...")
        ->required()
        ->type_name("ARCH");
    add_path(app, "--out", compile_.out, "The folder to write into")->required();
    add_records(app);
    add_target(app);
    add_compilers(app, common_.service.compilers);
    add_json(app);
  }

  void add_devices() {
    CLI::App& app = add("devices", "List what can be tuned on", [this] {
      return check_ ? check_command(common_) : devices_command(common_);
    });
    auto* server = add_server(app);
    add_device(app)->excludes(server);
    app.add_flag("--check", check_, "Compile, launch, verify and time each kernel family")
        ->excludes(server);
    add_json(app);
  }

  void add_serve() {
    serve_.database = rpc::default_database();
    serve_.listen = rpc::default_address();
    CLI::App& app = add("serve", "Run the daemon", [this] {
      spdlog::set_level(spdlog::level::from_str(log_level_));
      server::serve(serve_);
      return kDone;
    });
    app.add_option("--listen", serve_.listen, "unix:PATH or HOST:PORT")
        ->capture_default_str()
        ->type_name("ADDR");
    add_path(app, "--db", serve_.database, kDatabaseHelp);
    app.add_option("--device", serve_.device, kDeviceHelp)->type_name("D");
    app.add_flag("--read-only", serve_.read_only, "Serve lookups only; needs no GPU");
    add_compilers(app, serve_.compilers);
    app.add_option("--queue-limit", serve_.queue_limit, "Jobs that may wait")
        ->capture_default_str()
        ->check(at_least_one());
    const auto drain = [this](int seconds) { serve_.drain = std::chrono::seconds(seconds); };
    app.add_option_function<int>("--drain", drain, "How long running jobs may go on after SIGTERM")
        ->default_str(std::to_string(serve_.drain.count()))
        ->check(not_negative())
        ->type_name("SECONDS");
    add_path(app, "--tls-cert", serve_.security.certificate, "The daemon's certificate");
    add_path(app, "--tls-key", serve_.security.key, "The daemon's private key");
    add_path(app, "--tls-client-ca", serve_.security.client_ca,
             "Admit certificates that it signed");
    add_path(app, "--token-file", serve_.security.token, "Admit clients that send its contents");
    app.add_option("--metrics", serve_.metrics_listen, "Serve Prometheus metrics")
        ->type_name("HOST:PORT");
    app.add_option("--log-level", log_level_)
        ->capture_default_str()
        ->transform(CLI::IsMember({"debug", "info", "warning", "error"}, CLI::ignore_case));
  }

  CLI::App app_{"Hone tunes GPU kernels for exact shapes, proves them right and keeps the winners.",
                "hone"};
  int exit_code_ = kDone;
  CommonOptions common_;
  TuneOptions tune_;
  LookupOptions lookup_;
  RunOptions run_;
  BenchOptions bench_;
  CompileOptions compile_;
  bool check_ = false;
  server::Options serve_;
  std::string log_level_ = "info";
};

}  // namespace

int dispatch(int argc, char** argv) { return CommandLine().run(argc, argv); }

}  // namespace hone::cli

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/bench.h"
#include "cli/output.h"
#include "proto/problem.h"

namespace hone::cli {
namespace {

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    const bool markup = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    escaped += markup ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return escaped;
}

std::string html_row(const std::string& name, const std::string& problem,
                     const std::vector<std::string>& cells, const std::string& kernel,
                     bool failed) {
  return fmt::format("<tr{}><td>{}<td>{}<td class=number>{}<td>{}\n", failed ? " class=failed" : "",
                     html_text(name), html_text(problem), fmt::join(cells, "<td class=number>"),
                     html_text(kernel));
}

std::string html_table(const BenchReport& bench) {
  std::string table = fmt::format(
      "<table><thead><tr><th><button>Label</button><th><button>Problem</button>"
      "<th class=number><button>{}</button><th><button>Kernel</button></thead><tbody>\n",
      fmt::join(bench_headings(bench.compared()), "</button><th class=number><button>"));
  for (const report::BenchRow& row : bench.rows) {
    table += html_row(row.label(), describe(row.problem()), bench_cells(bench, row),
                      row.family() + " " + row.config(), row.regressed() || change_of(row).broken);
  }
  table += "</tbody><tfoot>\n";
  for (const auto& [file, total] : bench.totals()) {
    table += html_row("Total", file, bench_cells(bench, total), "",
                      total.fails(bench.options.threshold_percent));
  }
  return table + "</tfoot></table>";
}

// Whole decades that hold every value, mapped onto pixels.
struct LogAxis {
  LogAxis(const std::vector<double>& values, double first_px, double last_px)
      : low(std::floor(std::log10(*std::min_element(values.begin(), values.end())))),
        high(std::floor(std::log10(*std::max_element(values.begin(), values.end()))) + 1),
        from_px(first_px),
        to_px(last_px) {}

  [[nodiscard]] double at(double value) const {
    return from_px + (std::log10(value) - low) / (high - low) * (to_px - from_px);
  }

  int low, high;
  double from_px, to_px;
};

std::string grid_lines(const LogAxis& x, const LogAxis& y) {
  std::string svg;
  for (int decade = x.low; decade <= x.high; ++decade) {
    const double value = std::pow(10, decade);
    svg += fmt::format(
        "<path class=grid d='M{0:.1f} {1}V{2}'/><text x={0:.1f} y={3} class=middle>{4:g}</text>\n",
        x.at(value), y.from_px, y.to_px, y.from_px + 18, value);
  }
  for (int decade = y.low; decade <= y.high; ++decade) {
    const double value = std::pow(10, decade);
    svg += fmt::format(
        "<path class=grid d='M{1} {0:.1f}H{2}'/><text x={3} y={0:.1f} class=end>{4:g}</text>\n",
        y.at(value), x.from_px, x.to_px, x.from_px - 8, value);
  }
  return svg;
}

std::string roofline(const BenchReport& bench) {
  std::vector<const report::BenchRow*> timed;
  std::vector<double> intensities;
  std::vector<double> rates;
  double best_gb_per_s = 0;
  for (const report::BenchRow& row : bench.rows) {
    if (row.tflops() <= 0 || row.gb_per_s() <= 0) continue;
    timed.push_back(&row);
    intensities.push_back(1e3 * row.tflops() / row.gb_per_s());
    rates.push_back(row.tflops());
    best_gb_per_s = std::max<double>(best_gb_per_s, row.gb_per_s());
  }
  if (timed.empty()) return "<p>Nothing was timed.</p>";
  const BenchOptions& given = bench.options;
  const double gb_per_s = given.peak_gb_per_s > 0 ? given.peak_gb_per_s : best_gb_per_s;
  const double tflops =
      given.peak_tflops > 0 ? given.peak_tflops : *std::max_element(rates.begin(), rates.end());
  const double ridge = 1e3 * tflops / gb_per_s;
  intensities.push_back(ridge);
  rates.push_back(tflops);
  const LogAxis x(intensities, 80, 780);
  const LogAxis y(rates, 370, 15);

  std::string svg = grid_lines(x, y);
  // The memory roof starts where it enters the plot.
  const double entry = std::max(std::pow(10, x.low), 1e3 * std::pow(10, y.low) / gb_per_s);
  svg += fmt::format("<path class=roof d='M{:.1f} {:.1f}L{:.1f} {:.1f}H{}'/>\n", x.at(entry),
                     y.at(entry * gb_per_s / 1e3), x.at(ridge), y.at(tflops), x.to_px);
  for (size_t i = 0; i < timed.size(); ++i) {
    svg += fmt::format("<circle cx={:.1f} cy={:.1f} r=4.5{}><title>{}: {} us</title></circle>\n",
                       x.at(intensities[i]), y.at(rates[i]),
                       timed[i]->regressed() ? " class=failed" : "", html_text(timed[i]->label()),
                       time_text(timed[i]->time_us()));
  }
  const auto origin = [](double peak) { return peak > 0 ? "as given" : "the best measured here"; };
  return fmt::format(
      "<figure><svg viewBox='0 0 800 420' role=img aria-label='Roofline plot'>{}"
      "<text x=430 y=412 class=middle>FLOP a byte</text>"
      "<text transform='translate(14 190) rotate(-90)' class=middle>TFLOP/s</text></svg>"
      "<figcaption>Roofs: {:.4g} GB/s ({}) and {:.4g} TFLOP/s ({}).</figcaption></figure>",
      svg, gb_per_s, origin(given.peak_gb_per_s), tflops, origin(given.peak_tflops));
}

}  // namespace

std::string html_report(const BenchReport& bench) {
  constexpr std::string_view kSlot = "<!-- report -->";
  std::string body =
      fmt::format("<h1>Kernel times on {}</h1>\n", html_text(device_text(bench.device)));
  for (const std::string& line : bench.accuracy())
    body += fmt::format("<p>{}</p>\n", html_text(line));
  body += fmt::format("{}\n<div class=scroll>{}</div>", roofline(bench), html_table(bench));
  std::string page(embedded_files().at("cli/bench_page.html"));
  return page.replace(page.find(kSlot), kSlot.size(), body);
}

}  // namespace hone::cli

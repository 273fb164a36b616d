#include "report/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "report/html.h"

namespace asr::app {
namespace {

// The edges of the plot area, in the SVG's coordinates.
constexpr double plot_left = 52;
constexpr double plot_right = 364;
constexpr double plot_top = 10;
constexpr double plot_bottom = 185;
// The Okabe-Ito palette, whose colours colour-blind readers can tell apart.
constexpr std::array curve_colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

// Returns a tick interval of 1, 2 or 5 times a power of ten, which divides `span` into about four parts.
double round_interval(double span) {
  const double power = std::pow(10, std::floor(std::log10(span / 4)));
  for (const double factor : {1, 2, 5}) {
    if (span / (factor * power) <= 6) return factor * power;
  }
  return 10 * power;
}

// Returns the ticks of a logarithmic axis: powers of ten, and their doubles and quintuples if there is room.
std::vector<double> powers_between(double low, double high) {
  const int decades = static_cast<int>(std::ceil(std::log10(high / low)));
  std::vector<double> ticks;
  for (int exponent = static_cast<int>(std::floor(std::log10(low))); std::pow(10, exponent) <= high;
       exponent += (decades + 5) / 6) {
    for (const double factor : {1, 2, 5}) {
      const double tick = factor * std::pow(10, exponent);
      if (tick >= low && tick <= high && (factor == 1 || decades <= 2)) ticks.push_back(tick);
    }
  }
  return ticks;
}

struct Axis {
  double low;
  double high;
  std::vector<double> ticks;
  bool logarithmic;

  static Axis over(const Chart& chart) {
    double least = HUGE_VAL;
    double most = 0;
    for (const Curve& curve : chart.curves) {
      for (const Curve::Point& point : curve.points) {
        least = std::min(least, point.value);
        most = std::max(most, point.value);
      }
    }
    if (chart.logarithmic) {
      const double low = std::min(least, most / 5);
      return {low, most, powers_between(low, most), true};
    }
    const double interval = round_interval(most > 0 ? most : 1);
    std::vector<double> ticks{0, interval};
    while (ticks.back() < most) ticks.push_back(interval * static_cast<double>(ticks.size()));
    return {0, ticks.back(), ticks, false};
  }

  double y_of(double value) const {
    const double share = logarithmic ? std::log(value / low) / std::log(high / low) : value / high;
    return plot_bottom - (share * (plot_bottom - plot_top));
  }
};

double x_of(double step, double last_step) {
  return plot_left + (step / last_step * (plot_right - plot_left));
}

// Averages neighbouring points, if a curve has more points than the chart can show.
std::vector<Curve::Point> thinned(std::span<const Curve::Point> points) {
  constexpr std::size_t most_points = 300;
  const std::size_t group = (points.size() + most_points - 1) / most_points;
  std::vector<Curve::Point> means;
  while (!points.empty()) {
    const std::span<const Curve::Point> own = points.first(std::min(group, points.size()));
    Curve::Point& mean = means.emplace_back(Curve::Point{own.back().step, 0});
    for (const Curve::Point& point : own) mean.value += point.value / static_cast<double>(own.size());
    points = points.subspan(own.size());
  }
  return means;
}

std::string grid_of(const Axis& axis, double last_step) {
  std::string svg;
  for (const double value : axis.ticks) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4:g}</text>)",
        plot_left, axis.y_of(value), plot_right, plot_left - 6, value);
  }
  const double interval = std::max(round_interval(last_step), 1.0);
  for (int tick = 0; tick * interval <= last_step; ++tick) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:.0f}</text>)",
                       x_of(tick * interval, last_step), plot_bottom + 16, tick * interval);
  }
  return svg + fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">step</text>)",
                           (plot_left + plot_right) / 2, plot_bottom + 31);
}

}  // namespace

std::string to_html(Chart chart, double last_step) {
  for (Curve& curve : chart.curves) {
    std::erase_if(curve.points, [&](const Curve::Point& point) {
      return !(point.value < 1e30 && point.value >= (chart.logarithmic ? 1e-30 : 0));
    });
    curve.points = thinned(curve.points);
  }
  std::erase_if(chart.curves, [](const Curve& curve) { return curve.points.empty(); });
  if (chart.curves.empty()) return {};

  const Axis axis = Axis::over(chart);
  std::string svg = grid_of(axis, last_step);
  std::string legend;
  for (std::size_t i = 0; i < chart.curves.size(); ++i) {
    const auto& [name, points] = chart.curves[i];
    const char* colour = curve_colours[i % curve_colours.size()];
    std::string path;
    for (const auto& [step, value] : points)
      path += fmt::format("{:.1f},{:.1f} ", x_of(step, last_step), axis.y_of(value));
    svg += fmt::format(
        R"(<polyline stroke="{0}" points="{1}"/><circle fill="{0}" r="2.5" cx="{2:.1f}" cy="{3:.1f}"/>)",
        colour, path, x_of(points.back().step, last_step), axis.y_of(points.back().value));
    legend += fmt::format(R"(<span><i style="background:{}"></i><bdi>{}</bdi> <b>{:.4g}</b></span>)", colour,
                          escaped(name), points.back().value);
  }
  return fmt::format(R"(<figure><h3>{0}</h3><svg viewBox="0 0 380 222" role="img" aria-label="{0}">{1}</svg>)"
                     "<figcaption>{2}</figcaption></figure>\n",
                     escaped(chart.title), svg, legend);
}

}  // namespace asr::app

#pragma once

#include <string>
#include <vector>

namespace asr::app {

struct Curve {
  struct Point {
    double step;
    double value;
  };

  std::string name;
  std::vector<Point> points;
};

struct Chart {
  std::string title;
  std::vector<Curve> curves;
  bool logarithmic = false;
};

/// Returns an HTML figure with an SVG line chart and a legend, over training steps 0 to `last_step`. Returns
/// an empty string if the chart has no points to show.
std::string to_html(Chart chart, double last_step);

}  // namespace asr::app

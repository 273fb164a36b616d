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

/// A figure with its legend, over steps 0 to `last_step`. Nothing if it has no point to show.
std::string to_html(Chart chart, double last_step);

}  // namespace asr::app

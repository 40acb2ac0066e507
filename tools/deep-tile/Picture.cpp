//===- Picture.cpp - The tiles of a plan, drawn ---------------------------===//
//
// Each panel lays the operands out as in a hand multiplication: A on the left,
// B on top, and C where their rows and columns cross. It shows the coloured
// part of the panel before it, enlarged, and colours the part that the next
// level works on.
//
//===----------------------------------------------------------------------===//

#include "tools/deep-tile/Picture.h"

#include "analysis/model/Schedule.h"
#include "tools/deep-tile/Wording.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace deeptile::tool {

// In pixels.
static constexpr double kMargin = 20, kPanelWidth = 244, kRowHeight = 370;
static constexpr double kLongestSide = 96, kShortestSide = 14, kGap = 6;
/// Cuts closer together than this would merge into a blur.
static constexpr double kFinestCut = 1.4;

static constexpr std::array kColours = {"#0072b2", "#d55e00", "#009e73"};

namespace {
struct Point {
  double x, y;
};

struct Panel {
  std::string title, subtitle;
  Sizes whole, part;
};
} // namespace

static void drawText(raw_ostream &os, Point at, StringRef text,
                     const Twine &style = "") {
  // XML has no way to spell a control character or a stray byte.
  std::string clean = json::fixUTF8(text);
  erase_if(clean, [](unsigned char c) { return c < ' '; });
  os << formatv(R"(<text x="{0}" y="{1}" {2}>)", at.x, at.y, style);
  printHTMLEscaped(clean, os);
  os << "</text>\n";
}

static void drawMatrix(raw_ostream &os, Point at, Point size, Point tile,
                       StringRef colour) {
  auto rectangle = [&](Point extent, double opacity) {
    os << formatv(R"(<rect x="{0}" y="{1}" width="{2}" height="{3}" )"
                  R"(fill="{4}" fill-opacity="{5}" stroke="{4}"/>)"
                  "\n",
                  at.x, at.y, extent.x, extent.y, colour, opacity);
  };
  rectangle(size, 0.1);
  os << formatv(R"(<path stroke="{0}" stroke-width="0.4" d=")", colour);
  for (int i = 1; tile.x >= kFinestCut && i * tile.x < size.x; ++i)
    os << formatv("M{0} {1}v{2}", at.x + (i * tile.x), at.y, size.y);
  for (int i = 1; tile.y >= kFinestCut && i * tile.y < size.y; ++i)
    os << formatv("M{0} {1}h{2}", at.x, at.y + (i * tile.y), size.x);
  os << "\"/>\n";
  rectangle(tile, 0.85);
}

static void drawPanel(raw_ostream &os, Point at, const Problem &problem,
                      const Panel &panel) {
  drawText(os, at, panel.title, R"(font-weight="bold")");
  drawText(os, {at.x, at.y + 17}, panel.subtitle, R"(fill="#555")");

  double longest = 1;
  for (Axis axis : kTileAxes)
    longest = std::max(longest, extentOf(problem, panel.whole, axis));
  PerAxis<double> side = {};
  PerAxis<double> cut = {};
  for (Axis axis : kTileAxes) {
    double extent = extentOf(problem, panel.whole, axis);
    side[axis] = std::max(kShortestSide, kLongestSide * extent / longest);
    cut[axis] = side[axis] * extentOf(problem, panel.part, axis) / extent;
  }
  for (auto [operand, colour] : zip_equal(kOperands, kColours)) {
    auto [rows, columns] = axesOf(operand);
    double inset = side[Axis::K] + kGap;
    drawMatrix(os,
               {at.x + (columns == Axis::N ? inset : 0),
                at.y + 30 + (rows == Axis::M ? inset : 0)},
               {side[columns], side[rows]}, {cut[columns], cut[rows]}, colour);
    drawText(os,
             {at.x, at.y + 56 + (2 * kLongestSide) +
                        (17 * static_cast<int>(operand))},
             formatv("{0}: {1} of {2}", nameOf(operand),
                     formatBox(problem, panel.part, operand),
                     formatBox(problem, panel.whole, operand))
                 .str(),
             Twine("fill=\"") + colour + "\"");
  }
}

static std::array<Panel, 4> listPanels(const Choice &choice) {
  Schedule schedule(choice.problem, choice.target, choice.plan);
  Sizes all = {};
  for (auto [dim, size] : zip_first(choice.problem.dims, all))
    size = dim.extent;
  Sizes thread = schedule.boxAt(0);
  Sizes block = schedule.boxAt(schedule.tileLoopsAt);
  Sizes strip = schedule.boxAt(schedule.innerLoopsAt);
  auto cache = [&](int level) {
    return formatv("L{0}: {1}", level + 1, formatOccupancy(choice, level));
  };
  return {
      {{"One thread's share",
        formatv("threads: {0}", choice.plan.totalThreads()), all, thread},
       {"A cache block", cache(2), thread, block},
       {"A strip of tiles", cache(1), block, strip},
       {"A register tile", cache(0), strip, schedule.boxAt(schedule.depth())}}};
}

std::string drawTiles(const Survey &found) {
  std::string body;
  raw_string_ostream os(body);
  double top = 0;
  for (const Finding &finding : found.findings)
    for (const Choice &choice : finding.choices) {
      drawText(os, {kMargin, top + 28},
               formatv("{0}, {1}, {2} {3}", finding.heading(),
                       formatExtents(finding.problem),
                       formatTypes(finding.problem), choice.condition)
                   .str(),
               R"(font-size="15")");
      Point at{kMargin, top + 62};
      for (const Panel &panel : listPanels(choice)) {
        drawPanel(os, at, choice.problem, panel);
        at.x += kPanelWidth;
      }
      top += kRowHeight;
    }
  if (body.empty())
    drawText(os, {kMargin, 28}, "No contraction was planned.");
  return formatv(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:F0}" )"
                 R"(height="{1:F0}" viewBox="0 0 {0:F0} {1:F0}" )"
                 R"(font-family="sans-serif" font-size="13">)"
                 "\n"
                 R"(<rect width="100%" height="100%" fill="white"/>)"
                 "\n{2}</svg>\n",
                 kMargin + (4 * kPanelWidth), std::max(top, 2 * kMargin), body);
}

} // namespace deeptile::tool

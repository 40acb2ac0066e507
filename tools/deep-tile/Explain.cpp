//===- Explain.cpp - deep-tile explain ------------------------------------===//

#include "analysis/model/Schedule.h"
#include "tools/deep-tile/Commands.h"
#include "tools/deep-tile/Files.h"
#include "tools/deep-tile/Picture.h"
#include "tools/deep-tile/Survey.h"
#include "tools/deep-tile/Wording.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace deeptile::tool {

namespace {
struct Line {
  int depth;
  std::string text;
};
} // namespace

/// What happens at `position` in the nest, before the loop that starts there.
static std::vector<std::string>
describeCopies(const Problem &problem, const Schedule &schedule, int position) {
  std::vector<std::string> copies;
  for (Operand operand : kOperands) {
    Packing packing = schedule.packing[operand];
    if (packing == Packing::None || packing == Packing::Constant ||
        schedule.packAt[operand] != position)
      continue;
    copies.push_back(
        formatv(operand == Operand::C ? "keep the sums of {0} in scratch ({1})"
                                      : "pack {0} ({1})",
                nameOf(operand),
                formatBox(problem, schedule.boxAt(position), operand)));
  }
  for (Operand operand : kOperands)
    if (position > 0 && schedule.aheadAt[operand] == position)
      copies.push_back(
          formatv("prefetch a block of {0} ({1})", nameOf(operand),
                  formatBox(problem, schedule.boxAt(position), operand)));
  return copies;
}

static std::vector<Line> describeNest(const Problem &problem,
                                      const Schedule &schedule) {
  std::vector<Line> lines;
  for (Operand factor : kFactors)
    if (schedule.packing[factor] == Packing::Constant)
      lines.push_back(
          {0, formatv("{0} is packed at compile time", nameOf(factor))});
  std::vector<std::string> cuts;
  for (int dim = 0; dim < problem.rank(); ++dim)
    if (schedule.threads[dim] > 1)
      cuts.push_back(formatv("{0} in {1} parts of {2}", nameOfDim(problem, dim),
                             schedule.threads[dim], schedule.threadBox[dim]));
  int indent = cuts.empty() ? 0 : 1;
  if (!cuts.empty())
    lines.push_back({0, "threads: " + join(cuts, ", ")});

  for (int position = 0; position <= schedule.depth(); ++position) {
    for (std::string &copy : describeCopies(problem, schedule, position))
      lines.push_back({indent + position, std::move(copy)});
    if (position == schedule.depth())
      break;
    Loop loop = schedule.loops[position];
    lines.push_back(
        {indent + position,
         formatv(loop.spread ? "for {0} in {1}, {2} at a time, spread out"
                             : "for {0} in {1} step {2}",
                 nameOfDim(problem, loop.dim),
                 schedule.boxAt(position)[loop.dim], loop.step)});
  }
  PerAxis<int64_t> tile = registerTile(schedule.grid, schedule.innermost);
  lines.push_back(
      {indent + schedule.depth(),
       formatv("kernel: {0} x {1} sums in registers, {2}, vectors along {3}",
               tile[Axis::M], tile[Axis::N], schedule.instruction.name,
               nameOf(schedule.vectorAxis))});
  if (schedule.partialSums > 1)
    lines.push_back(
        {0, formatv("add up {0} partial sums", schedule.partialSums)});
  return lines;
}

static std::string describeTarget(const Target &target) {
  return formatv("{0} ({1}), {2}-bit vectors, {3} thread{4}", target.cpu,
                 target.triple, target.vectorBits, target.threads,
                 target.threads == 1 ? "" : "s");
}

static void printChoice(const Choice &choice, raw_ostream &os) {
  if (!choice.condition.empty())
    os << "  " << choice.condition << ", planned for "
       << formatExtents(choice.problem, /*showDynamic=*/false) << ":\n";
  os << "  nest\n";
  for (const Line &line :
       describeNest(choice.problem,
                    Schedule(choice.problem, choice.target, choice.plan)))
    os.indent(4 + (2 * line.depth)) << line.text << "\n";
  os << "  working set of a thread\n";
  const Estimate &cost = choice.estimate;
  for (auto [level, bytes] : enumerate(cost.workingSets)) {
    os << "    L" << level + 1 << ": ";
    ListSeparator plus(" + ");
    for (Operand operand : kOperands)
      os << plus << nameOf(operand) << " " << formatBytes(bytes[operand]);
    os << " = " << formatOccupancy(choice, static_cast<int>(level)) << "\n";
  }
  os << formatv("  predicted {0}, {1:P0} of peak, bound by {2}\n",
                formatSeconds(cost.seconds), cost.peakSeconds / cost.seconds,
                nameOf(cost.bound));
  os << "  plan {" << choice.plan.spell() << "}\n";
}

static void printText(const Survey &found, raw_ostream &os) {
  os << "target: " << describeTarget(found.target) << "\n";
  if (found.findings.empty())
    os << "There is no contraction.\n";
  for (const Finding &finding : found.findings) {
    os << "\n" << finding.heading();
    if (!finding.declined.empty()) {
      os << "\n  declined: " << finding.declined << "\n";
      continue;
    }
    os << ", " << formatExtents(finding.problem) << ", "
       << formatTypes(finding.problem) << "\n  fused: "
       << (finding.fused.empty() ? "nothing" : join(finding.fused, "; "))
       << "\n";
    for (const Choice &choice : finding.choices)
      printChoice(choice, os);
  }
}

static json::Object extentsToJson(const Problem &problem, bool showDynamic) {
  json::Object extents;
  for (Axis axis : kAxes)
    extents[nameOf(axis)] = showDynamic && problem.isDynamic(axis)
                                ? json::Value(nullptr)
                                : problem.extent(axis);
  return extents;
}

static json::Object toJson(const Choice &choice) {
  json::Object plan;
  for (const SettingInfo &info : allSettings())
    plan[info.name] = choice.plan[info.setting];
  json::Array nest;
  for (const Line &line :
       describeNest(choice.problem,
                    Schedule(choice.problem, choice.target, choice.plan)))
    nest.push_back(json::Object{{"depth", line.depth}, {"text", line.text}});
  json::Array caches;
  for (auto [level, bytes] : enumerate(choice.estimate.workingSets)) {
    json::Object cache{
        {"capacity", choice.target.cacheShare(static_cast<int>(level),
                                              choice.plan.totalThreads())}};
    for (Operand operand : kOperands)
      cache[nameOf(operand)] = bytes[operand];
    caches.push_back(std::move(cache));
  }
  return json::Object{{"condition", choice.condition},
                      {"extents", extentsToJson(choice.problem, false)},
                      {"attributes", std::move(plan)},
                      {"nest", std::move(nest)},
                      {"caches", std::move(caches)},
                      {"seconds", choice.estimate.seconds},
                      {"peakSeconds", choice.estimate.peakSeconds},
                      {"bound", nameOf(choice.estimate.bound)}};
}

static json::Object toJson(const Finding &finding) {
  json::Object object{{"file", json::fixUTF8(finding.file)},
                      {"line", finding.line},
                      {"op", finding.name}};
  if (!finding.declined.empty()) {
    object["declined"] = finding.declined;
    return object;
  }
  json::Array plans;
  for (const Choice &choice : finding.choices)
    plans.push_back(toJson(choice));
  object["extents"] = extentsToJson(finding.problem, true);
  object["types"] = formatTypes(finding.problem);
  object["fused"] = json::Array(finding.fused);
  object["plans"] = std::move(plans);
  return object;
}

static json::Value toJson(const Survey &found) {
  const Target &target = found.target;
  json::Array caches;
  for (const Cache &cache : target.caches)
    caches.push_back(cache.bytes);
  json::Array contractions;
  for (const Finding &finding : found.findings)
    contractions.push_back(toJson(finding));
  return json::Object{{"target", json::Object{{"cpu", target.cpu},
                                              {"triple", target.triple},
                                              {"vectorBits", target.vectorBits},
                                              {"threads", target.threads},
                                              {"caches", std::move(caches)}}},
                      {"contractions", std::move(contractions)}};
}

void explain(const Program &program, const ExplainRequest &request) {
  std::optional<OutputFile> picture;
  if (!request.svg.empty())
    picture.emplace(request.svg);
  Survey found = survey(program.module, program.options);
  raw_ostream &os = request.svg == "-" ? errs() : outs();
  if (request.json)
    os << formatv("{0:2}\n", toJson(found));
  else
    printText(found, os);
  if (picture)
    picture->write(drawTiles(found));
}

} // namespace deeptile::tool

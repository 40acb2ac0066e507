//===- RandomCase.cpp - Draws contractions, plans and targets -------------===//

#include "test/execution/support/RandomCase.h"

#include "analysis/model/Plan.h"
#include "test/execution/support/Run.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace deeptile::test {

/// Bounds the multiply-adds of a case, and so the reference's time.
static constexpr int64_t kMaxWork = 40000;

jit::Options drawOptions(Random &random, const Cpu &cpu) {
  jit::Options options = cpu.select(quickOptions());
  options.threads = random.pick({1, 1, 2, 2, 3, 8});
  if (random.oneIn(2)) {
    options.l1CacheSize = 64 * random.magnitude(512);
    options.l2CacheSize = options.l1CacheSize * random.magnitude(16);
    options.l3CacheSize = options.l2CacheSize * random.magnitude(16);
  }
  options.expandInstructions = random.oneIn(8) || !cpu.runsOnHost();
  if (random.oneIn(6))
    options.lowering = jit::Lowering::Reference;
  if (random.oneIn(32))
    options.optLevel = random.between(1, 3);
  return options;
}

static std::string drawTypes(Random &random) {
  if (random.oneIn(4))
    return "f32 f32 f32";
  if (random.oneIn(2))
    return random.oneIn(2) ? typesOf(random.pick(instructionTable()))
                           : random.pick(allTypes());
  std::string out = random.pick(
      {"f32", "f32", "f64", "i32", "i32", "i16", "i8", "i64", "i5"});
  std::vector<std::string> inputs = {"i8", "u8",  "i16", "u16", "i4",
                                     "u4", "i32", "u1",  "i13"};
  if (out[0] == 'f')
    append_values(inputs, "f32", "f32", "f64", "bf16", "bf16", "f16", "f16");
  std::string a = random.pick(inputs);
  return a + " " + random.pick(inputs) + " " + out;
}

/// Any number of loops on each axis, in any order in each operand.
static void drawGeneric(Random &random, Case &c) {
  auto some = [&](StringRef loops, int64_t oneInForNone) {
    int64_t count = random.oneIn(oneInForNone) ? 0 : random.oneIn(4) ? 2 : 1;
    return loops.take_front(count).str();
  };
  std::string batch = random.oneIn(3) ? some("bc", 9) : "";
  std::string m = some("mx", 8), n = some("ny", 8);
  std::string k = some("kz", m.empty() || n.empty() ? 1000000 : 12);
  auto operand = [&](const std::string &loops) {
    std::string indices = random.oneIn(12) ? loops + "0" : loops;
    return random.oneIn(3) ? indices : random.shuffled(indices);
  };
  c.spec = operand(batch + m + k) + ",";
  c.spec += operand(batch + k + n) + "->";
  c.spec += operand(batch + m + n);
  c.order = random.shuffled(batch + m + n + k);
}

static void drawForm(Random &random, Case &c) {
  if (random.oneIn(30)) {
    c.spec = random.pick({"m(kl),knl->mn", "mkl,(kl)n->mn"});
    return;
  }
  if (random.oneIn(40)) {
    bool batched = random.oneIn(2);
    c.op = batched ? "quantized_batch_matmul" : "quantized_matmul";
    c.spec = batched ? "bmk,bkn->bmn" : "mk,kn->mn";
    c.types = "i8 i8 i32";
    return;
  }
  // Named ops extend with signs, mean and/or for i1, and don't take an index.
  bool canBeNamed =
      !is_contained(c.types, 'u') && c.type(2).bits > 1 && !c.type(2).isIndex;
  if (random.oneIn(3)) {
    NamedOp named = random.pick(namedOps());
    c.spec = named.spec;
    c.op = canBeNamed ? named.name : "generic";
  } else {
    drawGeneric(random, c);
    if (canBeNamed && is_contained(c.spec, 'k') && !is_contained(c.spec, '0') &&
        random.oneIn(4))
      c.op = "contract";
  }
  if (c.op == "generic" && random.oneIn(3))
    c.spelling = random.pick({Spelling::Commuted, Spelling::Subtracted,
                              c.type(2).isInteger() || c.type(2).isComplex()
                                  ? Spelling::Plain
                                  : Spelling::Fma});
}

static void drawSizes(Random &random, Case &c) {
  std::string loops;
  for (char loop : c.spec)
    if (isAlpha(loop) && !is_contained(loops, loop))
      loops += loop;
  int64_t room = kMaxWork;
  for (char loop : random.shuffled(loops)) {
    bool isMain = is_contained(StringRef("mnk"), loop);
    int64_t size = !isMain           ? random.between(1, 5)
                   : random.oneIn(4) ? int64_t{1} << random.between(0, 6)
                   : random.oneIn(4) ? random.magnitude(600)
                                     : random.between(1, 40);
    c.sizes[loop] = std::clamp<int64_t>(size, 1, std::max<int64_t>(room, 3));
    room /= c.sizes[loop];
  }
  if (loops.empty() || is_contained(c.spec, '('))
    return;
  if (random.oneIn(40))
    c.sizes[random.pick(loops)] = 0;
  if (random.oneIn(6))
    c.dynamic = random.shuffled(loops).substr(0, random.magnitude(4));
}

static Producer drawProducer(Random &random, const Case &c, size_t operand) {
  Type type = c.type(operand);
  Indices map = parseSpec(c.spec)[operand];
  if (!random.oneIn(3) || map.empty())
    return Producer::Argument;
  std::vector<Producer> choices = {Producer::Transpose};
  if (!type.isComplex())
    choices.push_back(Producer::Scale);
  if (!StringRef(c.op).starts_with("quantized"))
    choices.push_back(Producer::Cast);
  bool isStatic = all_of(join(map, ""), [&](char loop) {
    return loop == '0' || (!is_contained(c.dynamic, loop) && c.sizes.at(loop));
  });
  if (isStatic)
    append_values(choices, Producer::Reshape, Producer::Broadcast);
  if (isStatic && type.bits % 8 == 0 && !type.isIndex)
    // MLIR can't translate a complex resource to LLVM IR.
    append_values(choices, Producer::Constant,
                  type.isComplex() ? Producer::Constant : Producer::Resource);
  if (isStatic && !type.isInteger() && !type.isComplex() && type != jit::kF16)
    append_values(choices, Producer::Int8Groups, Producer::Int4Groups,
                  Producer::NibbleGroups);
  return random.pick(choices);
}

static void drawEpilogues(Random &random, Case &c) {
  Type type = c.type(2);
  if (!random.oneIn(3) || parseSpec(c.spec)[2].empty())
    return;
  Epilogue last = type.isComplex() ? Epilogue::Transpose : Epilogue::Silu;
  for (int64_t left = random.magnitude(3); left > 0; --left) {
    auto drawn =
        static_cast<Epilogue>(random.between(0, static_cast<int64_t>(last)));
    c.epilogues.push_back(drawn);
    // One activation is enough: the slack of a second could be unbounded.
    if (drawn > Epilogue::Truncate)
      last = Epilogue::Truncate;
  }
  if (type.isInteger() && last == Epilogue::Silu && random.oneIn(4))
    c.epilogues.push_back(Epilogue::Requantize);
  c.keepsProduct = random.oneIn(4);
}

static void drawStorage(Random &random, Case &c) {
  c.storage =
      random.pick({Storage::Tensor, Storage::Tensor, Storage::Tensor,
                   Storage::TensorToMemRef, Storage::MemRef, Storage::Strided});
  c.spacing = {random.pick({1, 1, 2, 3}), random.between(0, 5), random.oneIn(3),
               random.oneIn(2)};
  c.fill = random.pick<std::optional<double>>({0, 0, 3, std::nullopt});
}

/// How many dimensions the compiler is sure to see on `axis`.
static int64_t countDims(const Case &c, Axis axis) {
  std::vector<Indices> maps = parseSpec(c.spec);
  // Dimensions are merged unless gaps or unknown strides keep them apart.
  if (c.a != Producer::Argument || c.b != Producer::Argument ||
      c.storage != Storage::Strided ||
      (c.spacing.gap == 0 && !c.spacing.hidden))
    return 1;
  int64_t dims = count_if(c.sizes, [&](auto size) {
    return size.second > 1 && all_of(kOperands, [&](Operand operand) {
             return is_contained(maps[static_cast<size_t>(operand)],
                                 std::string{size.first}) ==
                    indexes(axis, operand);
           });
  });
  return std::max<int64_t>(dims, 1);
}

static const Instruction *drawInstruction(Random &random, const Case &c,
                                          const Target &target) {
  std::vector<const Instruction *> rows;
  if (c.a <= Producer::Transpose && c.b <= Producer::Transpose &&
      c.spelling != Spelling::Subtracted &&
      !StringRef(c.op).starts_with("quantized"))
    for (const Instruction &row : instructionTable())
      if (row.runsOn(target) && typesOf(row) == c.types)
        rows.push_back(&row);
  return rows.empty() ? nullptr : random.pick(rows);
}

std::string drawPins(Random &random, const Case &c, const Target &target) {
  if (random.oneIn(4))
    return "";
  Plan plan = {};
  for (const SettingInfo &info : allSettings())
    plan[info.setting] = random.between(1, std::min<int64_t>(info.limit, 4));
  for (Axis axis : kAxes)
    plan[threadsSetting(axis)] = random.pick({1, 1, 1, 2, 3});
  for (Axis axis : kTileAxes) {
    plan[blockSetting(axis)] = random.magnitude(64);
    plan[innermostSetting(axis)] = random.magnitude(axis == Axis::K ? 16 : 40);
    plan[tileDimSetting(axis)] = random.between(1, countDims(c, axis));
  }
  const Instruction *row = drawInstruction(random, c, target);
  plan[Setting::InstructionId] = row ? row->id : 0;
  if (row && !row->sumsAlongK())
    plan[Setting::VectorAxis] = random.between(1, 2);

  int64_t rarity = random.pick({1, 2, 2, 5});
  std::vector<std::string> pins;
  for (const SettingInfo &info : allSettings())
    if (plan[info.setting] != 0 && random.oneIn(rarity))
      pins.push_back(info.name + (" = " + std::to_string(plan[info.setting])));
  return join(pins, ", ");
}

Case drawCase(Random &random, const Target &target) {
  Case c;
  c.types = drawTypes(random);
  drawForm(random, c);
  drawSizes(random, c);
  drawStorage(random, c);
  c.a = drawProducer(random, c, 0);
  c.b = drawProducer(random, c, 1);
  drawEpilogues(random, c);
  c.pins = drawPins(random, c, target);
  return c;
}

} // namespace deeptile::test

//===- Program.cpp - A function, and the results it must give -------------===//

#include "test/execution/support/Program.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace deeptile::test {

/// A scalar has no name for its shape.
static constexpr StringLiteral kScalarLayout = "scalar";

static std::string operandType(const Array &x) {
  return x.layoutText == kScalarLayout ? x.type.name() : x.typeText();
}

std::string operandList(ArrayRef<Array> arrays) {
  return commaList(arrays, &Array::name) + " : " +
         commaList(arrays, operandType);
}

static std::string stridedText(const jit::Layout &layout, bool hideStrides,
                               bool hideOffset) {
  auto spell = [](int64_t n, bool hide) {
    return hide ? "?" : std::to_string(n);
  };
  return ", strided<[" +
         commaList(layout.strides,
                   [&](int64_t n) { return spell(n, hideStrides); }) +
         "], offset: " + spell(layout.offset, hideOffset) + ">";
}

std::string hexDigits(const Array &array) {
  jit::Buffer buffer = array.toBuffer();
  return toHex(
      StringRef(buffer.data<char>(), array.size() * array.type.bytes()));
}

static Expr firstElement(ArrayRef<Expr> elements) { return elements[0]; }

std::string letters(size_t count) {
  return StringRef("abcdefghijklmnop").take_front(count).str();
}

Program::Program(std::string title, bool onMemRefs)
    : title(std::move(title)), onMemRefs(onMemRefs),
      random(xxh3_64bits(this->title)) {}

void Program::append(const Twine &line) { body += "  " + line.str() + "\n"; }

std::string Program::define(const Twine &text) {
  std::string name = "%" + std::to_string(values++);
  append(name + " = " + text);
  return name;
}

std::string Program::defineIndex(int64_t value) {
  return scalar("index", static_cast<double>(value)).name;
}

void Program::randomize(const Array &array, const Edit &edit) {
  auto draw = [&] {
    double unit = static_cast<double>(random() >> 11) * 0x1p-53;
    return makeNumber(array.type, (2 * unit) - 1).real;
  };
  for (Number &number : *array.memory) {
    if (array.type.isInteger())
      number.integer = SignExtend64(random(), array.type.bits);
    else
      number.real = draw();
    if (array.type.isComplex())
      number.imag = draw();
  }
  if (edit)
    edit(array);
}

void Program::measure(Array &x) {
  for (auto [dim, extent] : enumerate(x.extents))
    if (extent.value == "?")
      extent.value = define(formatv(
          "{0}.dim {1}, {2} : {3}", x.isMemRef ? "memref" : "tensor", x.name,
          defineIndex(static_cast<int64_t>(dim)), x.typeText()));
}

Array Program::addArgument(Array array, const Edit &edit) {
  array.name = "%arg" + std::to_string(argumentsAfter.size());
  for (Extent &extent : array.extents)
    if (extent.isDynamic())
      extent = dynamic(extent.size);
  measure(array);
  randomize(array, edit);
  argumentsBefore.push_back(array.copy());
  argumentsAfter.push_back(array);
  return array;
}

Array Program::argument(Type type, const Extents &extents, const Edit &edit) {
  return addArgument({type, extents, onMemRefs}, edit);
}

Array Program::memRefArgument(Type type, const Extents &extents,
                              const Edit &edit) {
  return addArgument({type, extents, /*isMemRef=*/true}, edit);
}

Array Program::stridedArgument(Type type, const Extents &extents,
                               Spacing spacing) {
  Array array(type, extents, /*isMemRef=*/true);
  int64_t stride = spacing.step, last = spacing.gap;
  for (size_t i : seq(array.rank())) {
    size_t dim = spacing.columnMajor ? i : array.rank() - 1 - i;
    array.layout.strides[dim] = stride;
    last += (extents[dim].size - 1) * stride;
    stride = (stride * std::max<int64_t>(extents[dim].size, 1)) + spacing.gap;
  }
  array.layout.offset = spacing.gap;
  array.memory->resize(array.memory->empty() ? spacing.gap : last + 1);
  array.layoutText = stridedText(array.layout, spacing.hidden, spacing.hidden);
  return addArgument(array, {});
}

Array Program::constant(Type type, const Extents &extents, bool asResource,
                        const Edit &edit) {
  Array array(type, extents, /*isMemRef=*/false);
  randomize(array, edit);
  std::string bytes = hexDigits(array);
  std::string symbol = "$_" + std::to_string(values);
  std::string value = "dense<\"0x" + bytes + "\">";
  if (asResource) {
    // A blob starts with its alignment.
    resources.push_back(symbol + ": \"0x10000000" + bytes + "\"");
    value = "dense_resource<" + symbol + ">";
  }
  array.isMemRef = onMemRefs;
  if (onMemRefs)
    globals += formatv("memref.global \"private\" constant @{0} : {1} = {2}\n",
                       symbol, array.typeText(), value);
  array.name = define(
      (onMemRefs ? "memref.get_global @" + symbol : "arith.constant " + value) +
      " : " + array.typeText());
  return array;
}

Array Program::scalar(Type type, double value) {
  Array array(type, {}, /*isMemRef=*/false);
  array.at({}) = makeNumber(type, value);
  array.layoutText = kScalarLayout;
  array.name = define(StringRef(literal(type, value)->text).split("= ").second);
  return array;
}

Array Program::empty(Type type, const Extents &extents) {
  Array array(type, extents, onMemRefs);
  std::string sizes =
      commaList(make_filter_range(extents, std::mem_fn(&Extent::isDynamic)),
                &Extent::text);
  array.name = define((onMemRefs ? "memref.alloc(" : "tensor.empty(") + sizes +
                      ") : " + array.typeText());
  if (onMemRefs)
    deallocations += "  memref.dealloc " + operandList(array) + "\n";
  return array;
}

Array Program::fill(const Array &out, double value) {
  return op("->" + letters(out.rank()), {scalar(out.type, value)}, out,
            firstElement, {"fill"});
}

static std::vector<Expr> elementsOf(ArrayRef<Array> operands) {
  std::vector<Expr> elements;
  for (const Array &operand : operands)
    elements.push_back(element(elements.size(), operand.type));
  return elements;
}

Array Program::op(StringRef spec, const std::vector<Array> &inputs,
                  const Array &out, const BodyBuilder &build,
                  const OpSyntax &syntax) {
  return ops(spec, inputs, {out}, {build}, syntax).front();
}

std::vector<Array> Program::ops(StringRef spec,
                                const std::vector<Array> &inputs,
                                const std::vector<Array> &outs,
                                const std::vector<BodyBuilder> &builders,
                                const OpSyntax &syntax) {
  std::vector<Array> operands = inputs, computed;
  for (const Array &out : outs)
    computed.push_back(out.isMemRef ? out : out.copy());
  append_range(operands, computed);
  std::vector<Expr> elements = elementsOf(operands);
  Loops loops(spec, operands, syntax.order);
  std::string region;
  std::vector<std::string> yielded;
  for (auto [position, build] : enumerate(builders)) {
    Body computation(build(elements), "%" + std::string(position + 1, 't'));
    loops.run(computation, inputs.size() + position, errors);
    region += computation.text();
    yielded.push_back(computation.resultName());
  }

  std::string head = "linalg." + syntax.name, attributes = syntax.attributes;
  std::string tail = syntax.suffix;
  if (syntax.name == "generic") {
    attributes = loops.mapsText() + ", " + loops.iteratorsText() +
                 (attributes.empty() ? "" : ", ") + attributes;
    auto parameter = [](const Expr &x) {
      return x->text + ": " + x->type.name();
    };
    tail = "{\n  ^bb0(" + commaList(elements, parameter) + "):\n" + region +
           "    linalg.yield " + join(yielded, ", ") + " : " +
           commaList(outs, [](const Array &x) { return x.type.name(); }) +
           "\n  }";
  } else if (!syntax.order.empty()) {
    head += " " + loops.mapsText();
  }
  std::string text =
      head + (attributes.empty() ? "" : " {" + attributes + "}") + " ins(" +
      operandList(inputs) + ") outs(" + operandList(outs) + ") " + tail;
  if (outs.front().isMemRef) {
    append(text);
    return computed;
  }
  for (Array &result : computed)
    result.name = "%" + uniqueNumber();
  std::string types = commaList(outs, &Array::typeText);
  if (syntax.suffix.empty())
    text += " -> " + (outs.size() == 1 ? types : "(" + types + ")");
  append(commaList(computed, &Array::name) + " = " + text);
  return computed;
}

Array Program::map(const std::vector<Array> &inputs, const BodyBuilder &build) {
  std::string all = letters(inputs[0].rank()), spec;
  for (const Array &input : inputs)
    spec += (&input == inputs.data() ? "" : ",") +
            all.substr(all.size() - input.rank());
  Type type = build(elementsOf(inputs))->type;
  return op(spec + "->" + all, inputs, empty(type, inputs[0].extents), build);
}

Array Program::transpose(const Array &x, const jit::Shape &permutation) {
  std::string from = letters(x.rank()), to;
  Extents extents;
  for (int64_t dim : permutation) {
    to += from[dim];
    extents.push_back(x.extents[dim]);
  }
  return op(from + "->" + to, {x}, empty(x.type, extents), firstElement,
            {"transpose", "", "",
             formatv("permutation = [{0}]", iterator_range(permutation))});
}

Array Program::broadcast(const Array &x, const Extent &extent) {
  Extents extents = x.extents;
  extents.insert(extents.begin(), extent);
  std::string from = letters(x.rank());
  return op(from + "->z" + from, {x}, empty(x.type, extents), firstElement,
            {"broadcast", "", "", "dimensions = [0]"});
}

Array Program::reshape(const Array &x, const Extents &extents, size_t dim) {
  Array result(x.type, extents, x.isMemRef);
  result.memory = x.memory;
  bool expands = result.rank() > x.rank();
  std::string groups =
      commaList(seq(std::min(x.rank(), result.rank())), [&](size_t group) {
        return group == dim ? formatv("[{0}, {1}]", dim, dim + 1).str()
                            : formatv("[{0}]", group + (group > dim)).str();
      });
  result.name = define(formatv(
      "{0}.{1}_shape {2} [{3}] {4} : {5} into {6}",
      x.isMemRef ? "memref" : "tensor", expands ? "expand" : "collapse", x.name,
      groups,
      expands ? "output_shape [" + commaList(extents, &Extent::text) + "]" : "",
      x.typeText(), result.typeText()));
  return result;
}

Array Program::split(const Array &x, size_t dim, int64_t inner) {
  Extents extents = x.extents;
  extents[dim].size /= inner;
  extents.insert(extents.begin() + static_cast<int64_t>(dim) + 1, inner);
  return reshape(x, extents, dim);
}

Array Program::merge(const Array &x, size_t dim) {
  Extents extents = x.extents;
  extents[dim + 1].size *= extents[dim].size;
  extents.erase(extents.begin() + static_cast<int64_t>(dim));
  return reshape(x, extents, dim);
}

Array Program::window(const Array &x, const Extents &offsets,
                      const Extents &sizes) {
  Array result(x.type, sizes, /*isMemRef=*/true);
  result.memory = x.memory;
  result.layout.strides = ArrayRef(x.layout.strides).take_back(sizes.size());
  for (auto [offset, stride] : zip_equal(offsets, x.layout.strides))
    result.layout.offset += offset.size * stride;
  result.layoutText = stridedText(
      result.layout, false, any_of(offsets, std::mem_fn(&Extent::isDynamic)));
  Extents allSizes(x.rank() - sizes.size(), 1), steps(x.rank(), 1);
  append_range(allSizes, sizes);
  result.name = define(formatv(
      "memref.subview {0}[{1}] [{2}] [{3}] : {4} to {5}", x.name,
      commaList(offsets, &Extent::text), commaList(allSizes, &Extent::text),
      commaList(steps, &Extent::text), x.typeText(), result.typeText()));
  return result;
}

std::string Program::capture(function_ref<void()> build) {
  std::string outer = std::exchange(body, "");
  build();
  return std::exchange(body, outer);
}

void Program::repeat(int64_t trips, function_ref<void(int64_t)> build) {
  std::string outer = std::exchange(deallocations, "");
  build(0);
  auto first = std::tuple(body + deallocations, globals, resources);
  for (int64_t trip = 1; trip < trips; ++trip)
    build(trip);
  std::tie(body, globals, resources) = first;
  deallocations = outer;
}

void Program::loop(StringRef kind, int64_t trips,
                   function_ref<void(const Extent &)> build) {
  std::string counter = "%i" + std::to_string(values++);
  std::string zero = defineIndex(0), one = defineIndex(1);
  std::string end = defineIndex(trips);
  append(formatv(kind == "scf.for" ? "{0} {1} = {2} to {3} step {4} {{"
                                   : "{0} ({1}) = ({2}) to ({3}) step ({4}) {{",
                 kind, counter, zero, end, one));
  repeat(trips, [&](int64_t trip) { build({trip, counter}); });
  append("}");
}

Array Program::iterate(int64_t trips, const Array &initial,
                       function_ref<Array(const Array &)> build) {
  std::string carried = "%carried" + std::to_string(values++);
  std::string zero = defineIndex(0), one = defineIndex(1);
  std::string name = define(formatv(
      "scf.for {0}.trip = {1} to {2} step {3} iter_args({0} = {4}) -> {5} {{",
      carried, zero, defineIndex(trips), one, initial.name,
      initial.typeText()));
  Array state = initial;
  repeat(trips, [&](int64_t) {
    state.name = carried;
    state = build(state);
    append("scf.yield " + operandList(state));
  });
  append("}");
  state.name = name;
  return state;
}

void Program::output(const Array &x) {
  if (!x.isMemRef)
    results.push_back(x);
  else if (none_of(argumentsAfter,
                   [&](const Array &own) { return own.memory == x.memory; }))
    store(x);
}

void Program::store(const Array &x) {
  Array out = memRefArgument(x.type, x.extents);
  jit::forEachIndex(x.layout.sizes,
                    [&](jit::Index index) { out.at(index) = x.at(index); });
  append(formatv(x.isMemRef ? "memref.copy {0}, {1} : {2} to {3}"
                            : "bufferization.materialize_in_destination {0} in "
                              "restrict writable {1} : ({2}, {3}) -> ()",
                 x.name, out.name, x.typeText(), out.typeText()));
}

static std::string withName(StringRef text, StringRef name) {
  return join(to_vector(llvm::split(text, '$')), name);
}

std::string Program::text(StringRef name, StringRef attributes) const {
  auto parameter = [&](const Array &x) {
    return x.name + ": " + x.typeText() +
           (is_contained(writable, x.name) ? " {bufferization.writable = true}"
                                           : "");
  };
  return withName(
      formatv("// {0}\n{1}func.func @$({2}) -> ({3}) attributes {{{4}} {{\n"
              "{5}{6}  return {7}\n}\n",
              title, globals, commaList(argumentsAfter, parameter),
              commaList(results, operandType), attributes, body, deallocations,
              results.empty() ? "" : operandList(results))
          .str(),
      name);
}

std::vector<std::string> Program::resourceText(StringRef name) const {
  std::vector<std::string> texts = resources;
  for (std::string &text : texts)
    text = withName(text, name);
  return texts;
}

std::string moduleText(ArrayRef<Program> programs, StringRef attributes) {
  std::string text;
  std::vector<std::string> resources;
  for (auto [position, program] : enumerate(programs)) {
    std::string name = "f" + std::to_string(position);
    text += program.text(name, attributes);
    append_range(resources, program.resourceText(name));
  }
  if (!resources.empty())
    text += "{-# dialect_resources: { builtin: {\n" + join(resources, ",\n") +
            "\n} } #-}\n";
  return text;
}

} // namespace deeptile::test

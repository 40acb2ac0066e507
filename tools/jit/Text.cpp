//===- Text.cpp - A look at MLIR text before the parser's -----------------===//

#include "tools/jit/Text.h"

#include "analysis/model/Target.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <sys/mman.h>

using namespace mlir;

namespace deeptile::jit {

/// MLIR's parser recurses once per bracket; real programs stay under 50.
static constexpr int kMaxNesting = 256;
static constexpr size_t kLongLiteral = 1 << 16;
/// A resource's literal starts with "0x" and four bytes of alignment.
static constexpr size_t kResourcePrefix = 10;

llvm::Expected<std::vector<StringRef>> scanText(StringRef text) {
  std::vector<StringRef> literals;
  int depth = 0;
  while (!text.empty()) {
    if (text.consume_front("->") || text.consume_front("<=") ||
        text.consume_front(">="))
      continue;
    if (text.starts_with("//")) {
      text = text.substr(text.find_first_of("\r\n"));
      continue;
    }
    size_t length = 1;
    if (text.front() == '"') {
      while (length < text.size() && text[length] != '"')
        length += text[length] == '\\' ? 2 : 1;
      if (length >= kLongLiteral && length < text.size())
        literals.push_back(text.slice(1, length));
      ++length;
    } else if (StringRef("([{<").contains(text.front())) {
      if (++depth > kMaxNesting)
        return llvm::createStringError("brackets nest more than " +
                                       Twine(kMaxNesting) + " deep");
    } else if (StringRef(")]}>").contains(text.front()) && depth > 0) {
      --depth;
    }
    text = text.substr(length);
  }
  return literals;
}

/// A mapped file's pages come back when they are read again. LLVM's
/// dontNeedIfMmap() goes through posix_madvise, which glibc ignores.
static void releasePages(const llvm::MemoryBuffer &source) {
  if (source.getBufferKind() == llvm::MemoryBuffer::MemoryBuffer_MMap)
    madvise(const_cast<char *>(source.getBufferStart()), source.getBufferSize(),
            MADV_DONTNEED);
}

/// Gives back the pages of `source` as it reads `digits` from them.
static std::optional<AsmResourceBlob> decode(StringRef digits, size_t alignment,
                                             const llvm::MemoryBuffer &source) {
  constexpr size_t pieceBytes = 1 << 22;
  if (digits.size() % 2 != 0)
    return std::nullopt;
  AsmResourceBlob blob =
      HeapAsmResourceBlob::allocate(digits.size() / 2, alignment);
  for (auto [index, byte] : llvm::enumerate(blob.getMutableData())) {
    if (index % pieceBytes == 0)
      releasePages(source);
    uint8_t value = 0;
    if (!llvm::tryGetHexFromNibbles(digits[2 * index], digits[(2 * index) + 1],
                                    value))
      return std::nullopt;
    byte = static_cast<char>(value);
  }
  return blob;
}

/// The alignment that a resource's `literal` asks for, or 0 if it is none.
static size_t readAlignment(StringRef literal) {
  uint32_t swapped = 0;
  if (!llvm::to_integer(literal.slice(2, kResourcePrefix), swapped, 16))
    return 0;
  size_t alignment = llvm::byteswap(swapped);
  return llvm::isPowerOf2_64(alignment)
             ? std::max<size_t>(alignment, kLineBytes)
             : 0;
}

/// The name before the colon that `text` ends with, or "".
static StringRef readKey(StringRef text) {
  text = text.rtrim();
  if (!text.consume_back(":"))
    return "";
  return text.substr(text.find_last_of(" \t\r\n{,") + 1).trim('"');
}

/// Turns each resource that is one of `names` back into a dense attribute.
static LogicalResult restoreDense(ModuleOp module,
                                  const llvm::StringSet<> &names) {
  size_t restored = 0;
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](DenseResourceElementsAttr resource) -> Attribute {
    bool isSplat = false;
    if (!names.contains(resource.getRawHandle().getKey()) ||
        !resource.getType().hasStaticShape() ||
        !isa<IntegerType, IndexType, FloatType, ComplexType>(
            resource.getElementType()) ||
        !DenseElementsAttr::isValidRawBuffer(resource.getType(),
                                             resource.getData(), isSplat))
      return resource;
    Attribute dense = DenseElementsAttr::getFromRawBuffer(resource.getType(),
                                                          resource.getData());
    resource.getRawHandle().getResource()->setBlob({});
    ++restored;
    return dense;
  });
  replacer.recursivelyReplaceElementsIn(module);
  return success(restored == names.size());
}

OwningOpRef<ModuleOp> parseInPieces(const llvm::MemoryBuffer &source,
                                    ArrayRef<StringRef> literals,
                                    MLIRContext *context) {
  // The parser gets a text in which each constant is a resource with no data.
  std::string text;
  const char *copied = source.getBufferStart();
  std::vector<std::pair<std::string, std::optional<AsmResourceBlob>>> blobs;
  llvm::StringSet<> dense;
  for (StringRef literal : literals) {
    if (!literal.starts_with("0x"))
      continue;
    StringRef before(copied, literal.begin() - 1 - copied);
    StringRef key = readKey(before);
    size_t alignment = readAlignment(literal);
    if (before.consume_back("dense<")) {
      std::string name = "deep_tile.dense." + std::to_string(blobs.size());
      text += (before + "dense_resource<" + name).str();
      blobs.emplace_back(name, decode(literal.substr(2), kLineBytes, source));
      dense.insert(name);
    } else if (!key.empty() && alignment > 0) {
      text +=
          (before + "\"" + literal.take_front(kResourcePrefix) + "\"").str();
      blobs.emplace_back(
          key, decode(literal.substr(kResourcePrefix), alignment, source));
    } else {
      continue;
    }
    copied = literal.end() + 1;
  }
  if (blobs.empty())
    return nullptr;
  text.append(copied, source.getBufferEnd());

  ScopedDiagnosticHandler silence(context, [](Diagnostic &) {});
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(
      text, ParserConfig(context, /*verifyAfterParse=*/false),
      source.getBufferIdentifier());
  DialectResourceBlobManager &manager =
      DenseResourceElementsHandle::getManagerInterface(context)
          .getBlobManager();
  for (auto &[name, blob] : blobs) {
    if (!module || !blob || !manager.lookup(name))
      return nullptr;
    manager.update(name, std::move(*blob));
  }
  if (failed(restoreDense(*module, dense)) || failed(verify(*module)))
    return nullptr;
  return module;
}

} // namespace deeptile::jit

//===- LargeConstants.cpp - Weights that bypass LLVM ----------------------===//

#include "tools/jit/LargeConstants.h"

#include "passes/lower/Lower.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace deeptile::jit {

/// LLVM may fold loads from a smaller constant.
static constexpr size_t kLargeBytes = 4096;
static constexpr StringLiteral kSection = ".rodata.deep_tile";

void LargeConstants::takeFrom(Module &module) {
  FreshSymbols symbols(module.op());
  llvm::StringMap<std::string> names;
  for (auto global : module.op().getOps<LLVM::GlobalOp>()) {
    if (!global.getConstant() || !isLocal(global.getLinkage()) ||
        global.getSection() || global.getThreadLocal_() ||
        !spellAsBytes(global))
      continue;
    ArrayRef<char> data =
        cast<DenseResourceElementsAttr>(global.getValueAttr()).getData();
    if (data.size() < kLargeBytes)
      continue;
    // The assembler can read this name, and no library has it.
    std::string name = symbols.claim("deep_tile.constant");
    names[global.getName()] = name;
    constants.push_back({name, StringRef(data.data(), data.size()),
                         llvm::Align(global.getAlignment().value_or(1))});
    global.setSymName(name);
    global.removeValueAttr();
    global.setLinkage(LLVM::Linkage::External);
    global.setDsoLocal(false);
  }
  if (constants.empty())
    return;
  module.op().walk([&](LLVM::AddressOfOp use) {
    if (auto name = names.find(use.getGlobalName()); name != names.end())
      use.setGlobalName(name->second);
  });
  owners.push_back(module.shareConstants());
}

ArrayRef<LargeConstants::Constant> LargeConstants::alignInMemory() {
  for (Constant &constant : constants) {
    if (llvm::isAddrAligned(constant.alignment, constant.bytes.data()))
      continue;
    auto copy = std::make_shared<AsmResourceBlob>(
        HeapAsmResourceBlob::allocateAndCopyWithAlign(
            ArrayRef(constant.bytes.data(), constant.bytes.size()),
            constant.alignment.value()));
    constant.bytes = StringRef(copy->getData().data(), constant.bytes.size());
    owners.push_back(std::move(copy));
  }
  return constants;
}

void LargeConstants::defineIn(llvm::Module &code) const {
  if (constants.empty())
    return;
  std::string text = llvm::formatv(
      ".pushsection {0},\"a\"\n.Ldeep_tile.constants:\n", kSection);
  uint64_t offset = 0;
  for (const Constant &constant : constants) {
    offset = llvm::alignTo(offset, constant.alignment);
    text +=
        llvm::formatv(".balign {0}\n.set {1}, .Ldeep_tile.constants + {2}\n",
                      constant.alignment.value(), constant.symbol, offset);
    offset += constant.bytes.size();
    code.getNamedValue(constant.symbol)->setDSOLocal(true);
  }
  code.appendModuleInlineAsm(text + ".popsection");
}

llvm::Error LargeConstants::writeWith(MutableArrayRef<char> object,
                                      raw_ostream &os) const {
  using File = llvm::object::ELF64LEFile;
  StringRef bytes(object.data(), object.size());
  if (constants.empty()) {
    os << bytes;
    return llvm::Error::success();
  }
  llvm::Expected<File> file = File::create(bytes);
  if (!file)
    return file.takeError();
  uint64_t start = 0, size = 0;
  for (const Constant &constant : constants)
    size = llvm::alignTo(size, constant.alignment) + constant.bytes.size();
  for (const File::Elf_Shdr &section : llvm::cantFail(file->sections()))
    if (llvm::cantFail(file->getSectionName(section)) == kSection) {
      auto &header = const_cast<File::Elf_Shdr &>(section);
      header.sh_offset = start =
          llvm::alignTo(bytes.size(), header.sh_addralign);
      header.sh_size = size;
    }
  os << bytes;
  os.write_zeros(start - bytes.size());
  uint64_t offset = 0;
  for (const Constant &constant : constants) {
    os.write_zeros(llvm::offsetToAlignment(offset, constant.alignment));
    os << constant.bytes;
    offset = llvm::alignTo(offset, constant.alignment) + constant.bytes.size();
  }
  return llvm::Error::success();
}

} // namespace deeptile::jit

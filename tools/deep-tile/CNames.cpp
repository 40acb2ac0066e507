//===- CNames.cpp - What a C function may be called -----------------------===//

#include "tools/deep-tile/CNames.h"

#include "tools/deep-tile/Failure.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;

namespace deeptile::tool {

/// The lower-case words that C or C++ reserve, with a space on each side.
static constexpr StringLiteral kReserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch "
    "char char8_t char16_t char32_t class co_await co_return co_yield compl "
    "concept const const_cast consteval constexpr constinit continue decltype "
    "default delete do double dynamic_cast else enum explicit export extern "
    "false float for friend goto if inline int long main mutable namespace new "
    "noexcept not not_eq nullptr operator or or_eq private protected public "
    "register reinterpret_cast requires restrict return short signed sizeof "
    "static static_assert static_cast std struct switch template this "
    "thread_local throw true try typedef typeid typename typeof union unsigned "
    "using virtual void volatile wchar_t while xor xor_eq ";

static bool isFreeIdentifier(StringRef name) {
  return !name.empty() && !llvm::isDigit(name.front()) &&
         llvm::all_of(name,
                      [](char c) { return llvm::isAlnum(c) || c == '_'; }) &&
         !kReserved.contains((" " + name + " ").str());
}

void requireFreeCName(StringRef name) {
  if (!isFreeIdentifier(name))
    fail("a C function can't be called '" + name +
         "'; choose a name with --name");
  LibFunc known{};
  if (TargetLibraryInfoImpl(Triple(sys::getProcessTriple()))
          .getLibFunc(name, known))
    fail("a library has a function called '" + name +
         "'; choose a name with --name");
}

} // namespace deeptile::tool

//===- CNames.cpp - What a C function may be called -----------------------===//

#include "tools/deep-tile/CNames.h"

#include "passes/lower/LibraryNames.h"
#include "tools/deep-tile/Failure.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/Regex.h"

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

/// What compilers predefine, and the types and macros of the standard headers
/// that the generated one includes or that hardly any program does without.
static constexpr StringLiteral kPredefined =
    "^(_.*|u?int.*_t|(U?INT|PTRDIFF|SIZE|WCHAR|WINT|SIG_ATOMIC).*_(MIN|MAX|C|"
    "WIDTH)|"
    "(size|ssize|ptrdiff|wint|nullptr|max_align|float|double)_t|linux|unix|"
    "i386|std|typeof_unqual|"
    "NULL|EOF|FILE|NAN|INFINITY|assert|errno|offsetof|fpclassify|signbit|"
    "is(finite|inf|nan|normal))$";

static bool isFreeIdentifier(StringRef name) {
  return !name.empty() && !isDigit(name.front()) &&
         all_of(name, [](char c) { return isAlnum(c) || c == '_'; }) &&
         !kReserved.contains((" " + name + " ").str()) &&
         !Regex(kPredefined).match(name);
}

/// LLVM knows only some of the C library, so the host's copy is asked too.
static bool isInLibrary(StringRef name) {
  return isLibraryName(name) ||
         any_of(std::array{"libc.so.6", "libm.so.6"}, [&](const char *file) {
           return sys::DynamicLibrary::getPermanentLibrary(file)
                      .getAddressOfSymbol(name.str().c_str()) != nullptr;
         });
}

void requireFreeCName(StringRef name) {
  if (!isFreeIdentifier(name))
    fail("a C function can't be called '" + name +
         "'; choose a name with --name");
  if (isInLibrary(name))
    fail("a library has a function called '" + name +
         "'; choose a name with --name");
}

} // namespace deeptile::tool

// Vendor libraries are loaded at run time, so that one binary starts on any machine.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace hone::gpu {

// Stays loaded for good: these libraries start threads and register exit handlers.
class Library {
 public:
  struct Search {
    std::vector<std::string> names;
    // A variable that may give the library's own path. If it is set, nothing else is tried.
    const char* file_variable = nullptr;
    // A variable that may give the toolkit's root, and the usual root.
    const char* root_variable = nullptr;
    std::filesystem::path usual_root;
    std::filesystem::path folder_in_root;
  };

  // Prefers a copy that the process already uses, because streams and pointers belong to one copy.
  // Throws Unavailable, naming what was tried.
  explicit Library(const Search& search);

  // Null if it is missing.
  [[nodiscard]] void* find(const char* symbol) const;
  // Throws Unavailable.
  [[nodiscard]] void* require(const char* symbol) const;
  // With links resolved.
  [[nodiscard]] std::filesystem::path path() const;

 private:
  void* handle_ = nullptr;
};

template <class Function>
struct EntryPoint {
  EntryPoint(const Library& library, const char* symbol)
      : call(reinterpret_cast<Function*>(library.require(symbol))), name(symbol) {}

  Function* call;
  const char* name;
};

}  // namespace hone::gpu

// Declares a member of a table that has a `library`, typed from the vendor's header. The header's
// macros are expanded before the name is quoted, so cuMemAlloc finds cuMemAlloc_v2.
#define HONE_ENTRY_POINT(member, function) \
  ::hone::gpu::EntryPoint<decltype(function)> member { library, HONE_QUOTE(function) }
#define HONE_QUOTE(text) #text

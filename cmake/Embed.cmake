# Writes OUTPUT, a C++ file that holds the text of FILES. See hone_embed.

set(entries "")
foreach(file IN LISTS FILES)
  file(READ ${file} text)
  file(RELATIVE_PATH name ${ROOT} ${file})
  string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include <map>
#include <string_view>

namespace ${NAMESPACE} {
const std::map<std::string_view, std::string_view>& embedded_files() {
  static const std::map<std::string_view, std::string_view> files{
${entries}  };
  return files;
}
}
")

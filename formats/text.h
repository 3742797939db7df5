// Small string helpers that the readers share.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace hone::formats {

std::string_view trimmed(std::string_view text);

std::string lowered(std::string_view text);

bool holds(std::string_view text, std::string_view part);

bool one_of(std::string_view word, std::initializer_list<std::string_view> words);

// Whether a comment starts here. A Markdown fence, pasted along with its contents, counts as one.
bool starts_comment(std::string_view text);

// A short, printable piece of a user's text, for a message.
std::string excerpt(std::string_view text);

// Throws std::invalid_argument, naming `what`.
int64_t parse_integer(std::string_view text, std::string_view what);

// Clamps to int32, where validation still sees that the value is out of range.
int narrowed(int64_t value);

}  // namespace hone::formats

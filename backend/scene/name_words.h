#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

// The words that the names of files and folders are made of.
namespace blindspot {

using Words = std::vector<std::string>;

/// In lower case: "gtFine_labelIds2" is gt, fine, label, ids and 2.
Words splitWords(std::string_view name);

bool isNumber(std::string_view word);
/// Such as "images" or "rgb", with which data sets tell photographs from what goes with them.
bool isPhotoWord(std::string_view word);

bool isAmong(std::string_view word, const auto &words) { return std::ranges::find(words, word) != words.end(); }

} // namespace blindspot

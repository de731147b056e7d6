#include "fuzz.h"

#include <array>
#include <random>
#include <vector>

namespace blindspot::fuzz {
namespace {

constexpr std::array Extremes{"0",
                              "-1",
                              "1",
                              "2",
                              "3",
                              "7",
                              "255",
                              "65536",
                              "2147483647",
                              "-2147483648",
                              "4294967296",
                              "9223372036854775807",
                              "-9223372036854775808",
                              "1e308",
                              "-1e308",
                              "1e-320",
                              "0.5",
                              "null",
                              "true",
                              "[]",
                              "{}",
                              "\"\"",
                              "[[]]",
                              "[0]",
                              "\"../x\""};

struct Token {
    size_t start;
    size_t size;
};

/// Values, with lists and objects as wholes too.
std::vector<Token> tokensIn(const std::string &text) {
    std::vector<Token> tokens;
    std::vector<size_t> open;
    for (size_t at = 0; at < text.size();) {
        size_t end = at + 1;
        if (text[at] == '"' || text[at] == '\'') {
            end = std::min(text.find(text[at], at + 1), text.size() - 1) + 1;
            if (end == text.size() || text[end] != ':')
                tokens.push_back({at, end - at});
        } else if (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '-') {
            end = std::min(text.find_first_of(",]}) \n", at), text.size());
            tokens.push_back({at, end - at});
        } else if (text[at] == '[' || text[at] == '{') {
            open.push_back(at);
        } else if ((text[at] == ']' || text[at] == '}') && !open.empty()) {
            tokens.push_back({open.back(), end - open.back()});
            open.pop_back();
        }
        at = end;
    }
    return tokens;
}

} // namespace

std::string mutated(std::string text, unsigned seed) {
    std::mt19937 random(seed);
    const std::vector<Token> tokens = tokensIn(text);
    if (tokens.empty())
        return text + Extremes.at(random() % Extremes.size());
    const Token token = tokens[random() % tokens.size()];
    const std::string own = text.substr(token.start, token.size);
    switch (random() % 8) {
    case 0:
        text[random() % text.size()] = static_cast<char>(random());
        return text;
    case 1:
        return text.insert(token.start, own + ',');
    case 2:
        return text.erase(token.start, token.size + (text[token.start + token.size] == ',' ? 1 : 0));
    case 3:
    case 4:
    case 5:
        for (int attempt = 0; attempt < 20; ++attempt) { // Another of its kind.
            const Token other = tokens[random() % tokens.size()];
            if (text[other.start] == own[0] ||
                (std::isdigit(text[other.start] & 127) != 0 && std::isdigit(own[0] & 127) != 0))
                return text.replace(token.start, token.size, text.substr(other.start, other.size));
        }
        [[fallthrough]];
    default:
        return text.replace(token.start, token.size, Extremes.at(random() % Extremes.size()));
    }
}

} // namespace blindspot::fuzz

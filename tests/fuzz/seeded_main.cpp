#include "fuzz.h"

#include "core/files.h"

#include <fstream>
#include <iostream>
#include <set>
#include <vector>

// PROGRAM PARSER FOLDER COUNT: feeds the parser its seeds, then COUNT mutations
// that are the same every time. After a crash, the input is in FOLDER/scratch-PARSER/input.
int main(int count, char **words) try {
    using namespace blindspot;
    namespace fs = std::filesystem;
    const std::vector<std::string> given(words + 1, words + count);
    const std::string &parser = given.at(0);
    const fs::path folder = given.at(1);
    const fs::path scratch = folder / ("scratch-" + parser);
    fs::remove_all(scratch);
    fs::create_directories(scratch);
    setenv("XDG_CACHE_HOME", (scratch / "cache").c_str(), 1); // NOLINT(concurrency-mt-unsafe)
    const auto feed = [&](const std::string &input) {
        std::ofstream(scratch / "input") << input;
        return fuzz::feed(parser, input, folder, scratch);
    };
    std::vector<std::string> seeds;
    for (const fs::path &file : std::set<fs::path>(fs::directory_iterator(folder / parser), {}))
        if (!feed(seeds.emplace_back(readFile(file, "seed")))) // Its mutations would get nowhere.
            throw std::runtime_error("The seed " + file.string() + " is refused.");
    if (seeds.empty())
        throw std::runtime_error("There are no seeds.");
    for (unsigned round = 0; round < std::stoul(given.at(2)); ++round) {
        const std::string once = fuzz::mutated(seeds[round % seeds.size()], round);
        feed(round % 3 == 0 ? fuzz::mutated(once, ~round) : once);
    }
    return 0;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}

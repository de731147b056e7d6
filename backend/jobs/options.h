#pragma once

#include "protocol/job.h"

// Turns what users type into parts of a job. Each throws BadInput with a sentence that names the option.
namespace blindspot {

/// "8/255" or "0.03": from 0 to 1.
double parsePixelAmount(const std::string &option, const std::string &text);

int64_t parseWhole(const std::string &option, const std::string &text, int64_t least, int64_t most);

/// "3GiB", "512 MB" or a number of bytes.
int64_t parseBytes(const std::string &option, const std::string &text);

/// "cpu", "cuda" or "cuda:N". Gives "cpu" or "cuda:N".
std::string parseDevice(const std::string &option, const std::string &text);

Precision parsePrecision(const std::string &option, const std::string &text);

/// Camera names, and regions as "CAM_FRONT:X,Y,W,H". With neither, every view is selected.
Selection parseSelection(const std::vector<std::string> &views, const std::vector<std::string> &regions,
                         const Frame &frame);

} // namespace blindspot

#pragma once

#include "protocol/job.h"

// Turns what users type into parts of a job. Each throws BadInput with a sentence that names the option.
namespace blindspot {

/// "8/255" or "0.03": from 0 to 1.
double parsePixelAmount(const std::string &option, const std::string &text);

/// "0.05" or "5%": from 0 to 1.
double parseShare(const std::string &option, const std::string &text);

int64_t parseWhole(const std::string &option, const std::string &text, int64_t least, int64_t most);

/// "3GiB", "512 MB" or a number of bytes.
int64_t parseBytes(const std::string &option, const std::string &text);

/// "cpu", "cuda" or "cuda:N", or several with commas. Gives each as "cpu" or "cuda:N".
std::string parseDevice(const std::string &option, const std::string &text);

Precision parsePrecision(const std::string &option, const std::string &text);

/// Camera names, and regions as "CAM_FRONT:X,Y,W,H". With neither, and no masks, every view is selected.
Selection parseSelection(const std::vector<std::string> &views, const std::vector<std::string> &regions,
                         const Frame &frame, std::vector<Mask> masks = {});

/// "CAM_FRONT:mask.png".
Mask parseMask(const std::string &text, const Frame &frame);

/// "MAP:LEFT,TOP,RIGHT,BOTTOM", with edges from 0 to 1.
Aim parseAim(const std::string &text);

} // namespace blindspot

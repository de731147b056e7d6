#pragma once

#include <cstdint>
#include <filesystem>

namespace blindspot {

int64_t residentBytes();
/// Of another process, or 0 if that has gone.
int64_t residentBytesOf(int process);
int64_t peakResidentBytes();
void resetPeakResidentBytes();

int64_t totalHostBytes();

/// How much more this process could take: what the system has available, within the limits of its control groups.
int64_t availableHostBytes(const std::filesystem::path &systemRoot = "/");

/// How many addresses a large reservation may take, given the machine's memory and `ulimit -v`.
int64_t reservableAddressBytes();

} // namespace blindspot

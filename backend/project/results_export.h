#pragma once

#include "jobs/run/run.h"

#include <filesystem>

namespace blindspot {

/// Whether the run is of a kind that keeps attacked 3D boxes.
bool keepsBoxes3d(const Run &run);

/// A run's attacked 3D boxes, as a results file of nuScenes' detection benchmark.
class ResultsExport {
public:
    /// Takes those at that point of its curve. Throws BadInput if it has none in the world's frame.
    ResultsExport(const Run &run, size_t point);

    size_t sampleCount() const { return samples_.size(); }
    /// What someone who scores the file should know of it.
    const std::vector<Warning> &warnings() const { return warnings_; }
    void write(const std::filesystem::path &path) const;

private:
    struct Sample {
        std::string frameName;
        Array<float> boxes;
        Array<double> toWorld;
    };

    void addSamples(const Run &run, size_t point, const std::string &head);
    void addLabels(const OutputCard &head);
    void warnUnlessWhole(const JobSpec &spec);

    bool usesLidar_;
    std::vector<Sample> samples_;
    std::map<int, int> labels_; ///< From the model's classes to those of DetectionClasses.
    std::vector<Warning> warnings_;
};

} // namespace blindspot

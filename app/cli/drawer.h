#pragma once

#include "jobs/queue/job_queue.h"

namespace blindspot {

/// The part of `export` that needs Qt Widgets.
class Drawer {
public:
    virtual ~Drawer() = default;

    /// These two throw BadInput for a name that cannot be written. The second takes "loss:F.pdf", and gives the file.
    virtual void checkReport(const std::string &path) const = 0;
    virtual std::string checkPlot(const std::string &plot) const = 0;

    /// The first run is the subject. `beside` is another that has its arrays, or 0.
    virtual void writeReport(const std::vector<ListedRun> &runs, const std::string &project, RunId beside,
                             const std::string &path) const = 0;
    /// Returns the plot's name.
    virtual std::string writePlot(const std::vector<ListedRun> &runs, const std::string &plot) const = 0;
    virtual void checkTexture(const std::string &path) const = 0;
    virtual void writeTexture(const Run &run, const std::string &path) const = 0;
    virtual void writeScreenshot(const std::string &project, RunId run, const std::string &path) const = 0;
};

} // namespace blindspot

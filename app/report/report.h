#pragma once

#include "report/galleries.h"

namespace blindspot::report {

/// A report on one attack, which compares it with the others on its model and frames.
class Report {
public:
    /// For the GUI thread, and quick. The first of `runs` is the subject, and has its arrays. `project` is where it is
    /// stored, and `beside` another run with its arrays to set beside it. Throws BadInput if it is not an attack that
    /// has taken a step.
    Report(std::vector<ListedRun> runs, std::string project, RunId beside = 0);

    /// For any thread. A PDF or HTML, as the name's ending says. Throws BadInput for any other.
    void write(const std::filesystem::path &path) const;
    static void checkName(const std::filesystem::path &path);

private:
    Document document() const;

    std::vector<ListedRun> runs_;
    std::string project_;
    RunId beside_;
    std::map<std::string, std::optional<Gallery>> predictions_; ///< By head.
    std::optional<Gallery> loss_;
    std::optional<Gallery> memory_;
    std::optional<Gallery> overlaidLosses_;
    std::optional<Gallery> series_;
    std::optional<Gallery> aftermath_;
    std::optional<Gallery> search_;
};

} // namespace blindspot::report

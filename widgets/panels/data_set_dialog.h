#pragma once

#include "protocol/job.h"
#include "scene/scene.h"

#include <QDialog>

namespace blindspot {

/// Asks what to do with all of a scene's frames. It stays open, and says why, until the answer makes sense.
class DataSetDialog : public QDialog {
    Q_OBJECT

public:
    DataSetDialog(const Job &job, const std::shared_ptr<const Scene> &scene, QWidget *parent);

    /// It reads files, so it is not for the GUI thread. It throws BadInput if one is unsound.
    const std::function<Job()> &makeJob() const { return makeJob_; }

    /// The most that a frame takes, or 0 while that is not known.
    void setWorstCaseSeconds(double seconds);

private:
    std::function<void(double)> showCost_;
    double frameSeconds_ = 0;
    std::function<Job()> makeJob_;
};

} // namespace blindspot

#pragma once

#include "widgets/selection/selection_document.h"

namespace blindspot {

/// The selection and the aim that are drawn: the shown run's, until the user sets about changing the next run's.
class DrawnSelection : public QObject {
    Q_OBJECT

public:
    explicit DrawnSelection(const SelectionDocument &next);

    /// `job` is null if no run is shown.
    void setRun(int id, const Job *job);
    void chooseRun() { choose(Choice::Run); }
    void chooseNext() { choose(Choice::Next); }
    /// The next run has been started. Its selection stays until another run is shown.
    void awaitRun();

    /// Whether the two are not the same, so that it matters which is drawn.
    bool differs() const { return differs_; }
    bool isOfRun() const { return differs_ && choice_ == Choice::Run; }
    /// As SelectionDocument has them.
    const Array<uint8_t> &mask(size_t view) const { return isOfRun() ? masks_.at(view) : next_.mask(view); }
    double share(size_t view) const { return isOfRun() ? shares_.at(view) : next_.share(view); }
    const std::optional<Aim> &aim() const { return isOfRun() ? aim_ : next_.state().aim; }

Q_SIGNALS:
    void changed();

private:
    enum class Choice : uint8_t { Run, Next, NextUntilItRuns };

    void choose(Choice choice);
    void makeMasks(const Frame &frame);
    void compare();

    const SelectionDocument &next_;
    int run_ = 0;
    Selection selection_;
    Array<uint8_t> pixels_; ///< Of the frame that the masks are for.
    std::vector<Array<uint8_t>> masks_;
    std::vector<double> shares_;
    std::optional<Aim> aim_;
    Choice choice_ = Choice::Run;
    bool differs_ = false;
};

} // namespace blindspot

#pragma once

#include "jobs/run/run.h"
#include "widgets/card/card_form.h"

class QLabel;
class QPushButton;
class QTreeWidget;

namespace blindspot {

class Legend;
class PredictionView;

/// A model's outputs, with a head proposed for each, and the clean prediction as the form's card reads it.
/// Ticking an output gives the form its head.
class OutputPreview : public QWidget {
    Q_OBJECT

public:
    explicit OutputPreview(CardForm &form);

    void showOutputs(const std::vector<OutputInfo> &outputs, int64_t views);
    /// A job that predicts, whether it has ended or not.
    void showTrial(const Run &run);

private:
    /// The form's head that reads that output, or -1.
    qsizetype headOf(int output) const;
    QJsonObject proposalFor(int output) const;
    void setRead(int output, bool isRead);
    void refresh();

    CardForm &form_;
    std::vector<OutputInfo> outputs_;
    int64_t views_ = 1;
    Run trial_;
    QTreeWidget *list_;
    QPushButton *propose_;
    PredictionView *view_;
    Legend *legend_;
    QLabel *reading_;
};

} // namespace blindspot

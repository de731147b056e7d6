#pragma once

#include "widgets/card/card_form.h"
#include "widgets/card/input_preview.h"
#include "widgets/card/output_preview.h"

#include <QDialog>

class QComboBox;
class QLabel;

namespace blindspot {

/// Edits a model's card beside previews of what the model will see, and of what it returns.
class CardDialog : public QDialog {
    Q_OBJECT

public:
    /// `text` is the card as it is stored, which need not be sound. `frame` may be empty.
    CardDialog(const QString &cardPath, const std::string &text, const Frame &frame, QWidget *parent);

    /// For a card that could not be saved. The dialog stays open, so that nothing typed is lost.
    void showProblem(const QString &message);
    OutputPreview &outputs() const { return *outputs_; }

Q_SIGNALS:
    void saveRequested(const blindspot::Card &card);
    /// The outputs are in sight, and the card is sound.
    void trialWanted(const blindspot::Card &card);

private:
    void refresh();

    CardForm *form_;
    InputPreview *preview_;
    OutputPreview *outputs_ = nullptr;
    QTabWidget *previews_;
    QComboBox *head_;
    QLabel *summary_;
    QPushButton *save_ = nullptr;
};

} // namespace blindspot

#pragma once

#include "widgets/card/card_form.h"
#include "widgets/card/input_preview.h"

#include <QDialog>

class QLabel;

namespace blindspot {

/// Edits a model's card beside a preview of what the model will see.
class CardDialog : public QDialog {
    Q_OBJECT

public:
    /// `text` is the card as it is stored, which need not be sound. `frame` may be empty.
    CardDialog(const QString &cardPath, const std::string &text, const Frame &frame, QWidget *parent);

    /// For a card that could not be saved. The dialog stays open, so that nothing typed is lost.
    void showProblem(const QString &message);

Q_SIGNALS:
    void saveRequested(const blindspot::Card &card);

private:
    void refresh();

    CardForm *form_;
    InputPreview *preview_;
    QLabel *summary_;
    QPushButton *save_ = nullptr;
};

} // namespace blindspot

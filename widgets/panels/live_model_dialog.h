#pragma once

#include <QDialog>

#include <string>

class QLineEdit;

namespace blindspot {

/// Asks for a project's live model again, since a project never runs code by itself.
class LiveModelDialog : public QDialog {
    Q_OBJECT

public:
    LiveModelDialog(const std::string &model, const std::string &python, QWidget *parent);

    std::string model() const;
    std::string python() const;

    /// What stands wherever the user names an interpreter.
    static QString rightsText();

private:
    QLineEdit *model_;
    QLineEdit *python_;
};

} // namespace blindspot

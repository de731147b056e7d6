#pragma once

#include "jobs/options/inputs.h"

#include <QDialog>

class QComboBox;
class QLineEdit;

namespace blindspot {

/// Asks for a model and a scene together, since each is of use only with one that fits it.
class OpenDialog : public QDialog {
    Q_OBJECT

public:
    OpenDialog(const InputPaths &current, QWidget *parent);

    InputPaths paths() const;

Q_SIGNALS:
    /// The dialog then closes as if cancelled.
    void cardRequested();

private:
    void listHosts(const std::string &chosen);
    void editHost();
    std::string host() const;

    QComboBox *host_;
    QLineEdit *model_;
    QLineEdit *scene_;
    QLineEdit *python_;
};

} // namespace blindspot

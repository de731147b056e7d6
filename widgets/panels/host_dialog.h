#pragma once

#include <QDialog>

class QLabel;
class QLineEdit;

namespace blindspot {

/// Adds a server to the user's settings, or changes or removes one. It is accepted once they have changed.
class HostDialog : public QDialog {
    Q_OBJECT

public:
    /// With no name, for a new one.
    HostDialog(const std::string &name, QWidget *parent);

    std::string name() const;

private:
    void change(const std::function<void()> &settings);

    QLineEdit *name_;
    QLabel *problem_;
};

} // namespace blindspot

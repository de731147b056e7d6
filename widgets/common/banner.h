#pragma once

#include <QWidget>

#include <functional>

class QLabel;
class QPushButton;

namespace blindspot {

/// Says what went wrong or was done, above the work and without stopping it.
class Banner : public QWidget {
    Q_OBJECT

public:
    Banner();

    /// A button that mends the problem, or leads to where it can be mended.
    struct Remedy {
        QString label;
        std::function<void()> act;
    };

    void showProblem(const QString &message, const Remedy &remedy = {});
    /// Joins the warnings that are shown already. Without a remedy, theirs stays.
    void showWarning(const QString &message, const Remedy &remedy = {});
    /// It names the run, since it stays when another is shown. Runs with the same warning share a line.
    void showRunWarning(int run, const QString &message);
    void showNotice(const QString &message);
    void dismiss();

    QString text() const;

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    void present(const QString &message, QColor colour, const Remedy &remedy = {});

    QLabel *label_;
    QPushButton *remedy_;
    std::function<void()> act_;
    QColor colour_;
};

} // namespace blindspot

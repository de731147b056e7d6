#pragma once

#include <QWidget>

class QLabel;

namespace blindspot {

/// Says what went wrong or was done, above the work and without stopping it.
class Banner : public QWidget {
    Q_OBJECT

public:
    Banner();

    void showProblem(const QString &message);
    /// Joins the warnings that are shown already.
    void showWarning(const QString &message);
    void showNotice(const QString &message);
    void dismiss();

    QString text() const;

protected:
    void paintEvent(QPaintEvent *event) override;

private:
    void present(const QString &message, QColor colour);

    QLabel *label_;
    QColor colour_;
};

} // namespace blindspot

#pragma once

#include <QWidget>

class QLabel;
class QScrollArea;

namespace blindspot {

/// A table, with quiet text under it that says whose figures it holds and what they rest on.
class Captioned : public QWidget {
    Q_OBJECT

public:
    /// `captionName` is the object name of the text.
    Captioned(QWidget *table, const char *captionName);

    /// What takes more than two fifths of the height scrolls.
    void setCaption(const QString &text);

protected:
    void resizeEvent(QResizeEvent *event) override;

private:
    void fitCaption();

    QLabel *caption_;
    QScrollArea *scroller_;
};

} // namespace blindspot

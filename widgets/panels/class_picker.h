#pragma once

#include "core/card.h"

#include <QComboBox>
#include <QLineEdit>

namespace blindspot {

/// A head's classes as a list. A number can be typed too, since a card need not name them.
class ClassPicker : public QComboBox {
    Q_OBJECT
    Q_PROPERTY(QString text READ currentText WRITE setEditText)

public:
    /// With `takesSeveral`, choosing a class adds it to those with commas, or takes it away again.
    explicit ClassPicker(bool takesSeveral);

    /// What has been chosen stays, whatever the head.
    void setHead(const OutputCard &head);

private:
    QStringList classes_;
    QString typed_; ///< Before the list last replaced it.
};

} // namespace blindspot

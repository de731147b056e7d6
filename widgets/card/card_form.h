#pragma once

#include "core/card.h"

#include <QJsonObject>
#include <QTabWidget>

namespace blindspot {

/// A field for each key of a model card.
class CardForm : public QTabWidget {
    Q_OBJECT

public:
    /// What has no field, such as a misspelt key, is left out.
    explicit CardForm(const QJsonObject &card);

    /// Throws BadInput as parseCard() does.
    Card card() const;

Q_SIGNALS:
    void edited();

private:
    QList<std::function<void(QJsonObject &)>> writers_;
};

} // namespace blindspot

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

    /// Never none. The fields of the output are those of the one that is shown.
    QList<QJsonObject> heads() const;
    qsizetype shownHead() const { return shownHead_; }
    void setHeads(const QList<QJsonObject> &heads, qsizetype shown);
    bool showsPageOfHead() const;

Q_SIGNALS:
    void edited();

private:
    QJsonObject typed() const;

    QList<QWidget *> editors_;
    QList<QJsonObject> heads_; ///< The shown one is as it was before it was edited.
    qsizetype shownHead_ = 0;
};

} // namespace blindspot

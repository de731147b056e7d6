#include "widgets/card/card_dialog.h"

#include "core/card_text.h"
#include "core/errors.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/common/theme.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QGridLayout>
#include <QJsonDocument>
#include <QPushButton>

namespace blindspot {
namespace {

QJsonObject objectIn(const std::string &text) {
    return QJsonDocument::fromJson(QByteArray::fromStdString(text)).object();
}

/// As much of the card as can be read, and a sentence if that is not all.
std::pair<QJsonObject, QString> salvage(const std::string &text) {
    try {
        return {objectIn(cardText(parseCard(text))), {}};
    } catch (const BadInput &problem) {
        return {objectIn(withoutComments(text)),
                CardDialog::tr("The stored card %1. Saving keeps only what is shown here.").arg(problem.what())};
    }
}

} // namespace

CardDialog::CardDialog(const QString &cardPath, const std::string &text, const Frame &frame, QWidget *parent)
    : QDialog(parent), preview_(new InputPreview(frame)), previews_(new QTabWidget), head_(new QComboBox),
      summary_(hintLabel()) {
    setWindowTitle(tr("Model card"));
    resize(1060, 620);
    const auto [stored, loss] = salvage(text);
    form_ = new CardForm(stored);
    form_->setFixedWidth(460);
    outputs_ = new OutputPreview(*form_);
    previews_->setObjectName("cardPreviews");
    previews_->setDocumentMode(true);
    previews_->addTab(preview_, tr("What the model will see"));
    previews_->addTab(outputs_, tr("What it returns"));
    describe(*head_, "editedHead", tr("Which head to edit"));
    connect(head_, &QComboBox::activated, this, [this](int head) { form_->setHeads(form_->heads(), head); });
    connect(form_, &QTabWidget::currentChanged, this,
            [this] { previews_->setCurrentIndex(form_->showsPageOfHead() ? 1 : 0); });
    connect(previews_, &QTabWidget::currentChanged, this, &CardDialog::refresh);
    summary_->setObjectName("cardSummary");
    QLabel *place = hintLabel(
        loss.isEmpty()
            ? tr("Saved as %1, which takes the place of a card inside the model.").arg(fileName(cardPath.toStdString()))
            : loss);
    place->setObjectName("cardPlace");
    place->setToolTip(plainToolTip(cardPath));
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Save | QDialogButtonBox::Cancel);
    save_ = buttons->button(QDialogButtonBox::Save);
    save_->setObjectName("saveCard");
    connect(buttons, &QDialogButtonBox::accepted, this, [this] { Q_EMIT saveRequested(form_->card()); });
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(form_, &CardForm::edited, this, &CardDialog::refresh);

    auto *layout = new QGridLayout(this);
    layout->addWidget(form_, 1, 0);
    layout->addWidget(head_, 2, 0);
    layout->addWidget(previews_, 1, 1);
    layout->addWidget(summary_, 2, 1);
    layout->addWidget(place, 3, 0);
    layout->addWidget(buttons, 3, 1);
    layout->setRowStretch(1, 1);
    refresh();
}

void CardDialog::showProblem(const QString &message) {
    QPalette caution = palette();
    caution.setColor(QPalette::PlaceholderText, colours::Caution);
    summary_->setPalette(caution);
    summary_->setText(message);
}

void CardDialog::refresh() {
    head_->clear();
    for (const QJsonObject &head : form_->heads())
        head_->addItem(tr("Head: %1").arg(head["name"].toString()));
    head_->setCurrentIndex(static_cast<int>(form_->shownHead()));
    head_->setVisible(head_->count() > 1);
    try {
        const Card card = form_->card();
        preview_->showCard(card);
        if (previews_->currentWidget() == outputs_)
            Q_EMIT trialWanted(card);
        summary_->setPalette(palette());
        summary_->setText(preview_->summary());
        save_->setEnabled(true);
    } catch (const BadInput &problem) {
        showProblem(tr("The card %1.").arg(problem.what()));
        save_->setEnabled(false);
    }
}

} // namespace blindspot

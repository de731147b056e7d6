#include "widgets/card/output_preview.h"

#include "core/card_text.h"
#include "core/text.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/prediction/class_rows.h"
#include "widgets/prediction/prediction_view.h"

#include <QHeaderView>
#include <QJsonDocument>
#include <QPushButton>
#include <QTreeWidget>
#include <QVBoxLayout>

namespace blindspot {

OutputPreview::OutputPreview(CardForm &form)
    : form_(form), list_(new QTreeWidget), propose_(new QPushButton(tr("Take the proposed head"))),
      view_(new PredictionView({})), legend_(new Legend), reading_(hintLabel()) {
    describe(*list_, "modelOutputs", tr("The model's outputs"), tr("Tick those that are to be attacked and scored."));
    list_->setHeaderLabels({tr("Output"), tr("Shape"), tr("Proposed head")});
    list_->setRootIsDecorated(false);
    list_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    list_->setMaximumHeight(8 * fontMetrics().height());
    describe(*view_, "cardPrediction", tr("The clean prediction"));
    propose_->setObjectName("takeProposal");
    propose_->setAutoDefault(false);
    reading_->setObjectName("cardReading");
    reading_->setTextInteractionFlags(Qt::TextSelectableByMouse);

    connect(list_, &QTreeWidget::itemChanged, this, [this](QTreeWidgetItem *row) {
        setRead(list_->indexOfTopLevelItem(row), row->checkState(0) == Qt::Checked);
    });
    connect(list_, &QTreeWidget::currentItemChanged, this, [this] {
        if (const qsizetype head = headOf(list_->currentIndex().row()); head >= 0)
            form_.setHeads(form_.heads(), head);
        refresh();
    });
    connect(propose_, &QPushButton::clicked, this, [this] {
        const int output = list_->currentIndex().row();
        QList<QJsonObject> heads = form_.heads();
        // A lone head moves to that output.
        const qsizetype head = heads.size() == 1 ? 0 : (headOf(output) < 0 ? heads.size() : headOf(output));
        heads.resize(std::max(heads.size(), head + 1));
        heads[head] = proposalFor(output);
        if (heads.size() == 1)
            heads[head].remove("name");
        form_.setHeads(heads, head);
    });
    connect(&form, &CardForm::edited, this, &OutputPreview::refresh);

    auto *layout = new QVBoxLayout(this);
    layout->addWidget(list_);
    layout->addWidget(propose_, 0, Qt::AlignRight);
    layout->addWidget(view_, 1);
    layout->addWidget(legend_);
    layout->addWidget(reading_);
    refresh();
}

void OutputPreview::showOutputs(const std::vector<OutputInfo> &outputs, int64_t views) {
    outputs_ = outputs;
    views_ = views;
    {
        const QSignalBlocker quiet(list_);
        list_->clear();
        for (size_t place = 0; place < outputs.size(); ++place) {
            const HeadProposal proposal = proposeHead(outputs, place, views);
            auto *row = new QTreeWidgetItem(
                list_, {outputs[place].name.empty() ? QString::number(place) : toQt(outputs[place].name),
                        toQt(formatShape(outputs[place].sizes)), toQt(proposal.text)});
            row->setDisabled(!proposal.head);
            if (headOf(static_cast<int>(place)) == form_.shownHead())
                list_->setCurrentItem(row);
        }
    }
    refresh();
}

void OutputPreview::showTrial(const Run &run) {
    trial_ = run;
    refresh();
}

qsizetype OutputPreview::headOf(int output) const {
    const QList<QJsonObject> heads = form_.heads();
    for (qsizetype place = 0; place < heads.size(); ++place) {
        OutputCard head{.name = heads.size() > 1 ? heads[place]["name"].toString().toStdString() : ""};
        head.logits = heads[place].contains("logits") ? heads[place]["logits"].toVariant().toString().toStdString()
                                                      : (heads.size() > 1 ? head.name : "0");
        if (std::cmp_equal(placeOfOutput(outputKeyOf(head, static_cast<size_t>(place), outputs_), outputs_), output))
            return place;
    }
    return -1;
}

QJsonObject OutputPreview::proposalFor(int output) const {
    const OutputCard head = proposeHead(outputs_, static_cast<size_t>(output), views_).head.value_or(OutputCard());
    QJsonObject keys = QJsonDocument::fromJson(QByteArray::fromStdString(cardText({.output = head})))
                           .object()
                           .value("output")
                           .toObject();
    keys["logits"] = keys.value("logits").isUndefined() ? QJsonValue(0) : keys.value("logits");
    return keys;
}

void OutputPreview::setRead(int output, bool isRead) {
    QList<QJsonObject> heads = form_.heads();
    // A head that goes by its name or its place would lose its output among more or fewer.
    for (int other = 0; other < std::ssize(outputs_); ++other) {
        if (const qsizetype head = headOf(other); head >= 0) {
            for (const char *key : {"name", "logits"})
                heads[head][key] = heads[head].contains(key) ? heads[head].value(key) : proposalFor(other).value(key);
        }
    }
    if (const qsizetype head = headOf(output); isRead && head < 0)
        heads += proposalFor(output);
    else if (!isRead && head >= 0 && heads.size() > 1)
        heads.removeAt(head);
    form_.setHeads(heads, heads.size() - 1);
}

void OutputPreview::refresh() {
    const QSignalBlocker quiet(list_);
    for (int output = 0; output < list_->topLevelItemCount(); ++output)
        list_->topLevelItem(output)->setCheckState(0, headOf(output) >= 0 ? Qt::Checked : Qt::Unchecked);
    propose_->setEnabled(list_->currentItem() != nullptr && !list_->currentItem()->isDisabled());

    const Card &card = trial_.job.spec.card;
    const Prediction clean = trial_.clean.value_or(Prediction());
    const std::string head = form_.heads().at(form_.shownHead())["name"].toString().toStdString();
    PredictionView::Content content{.prediction = clean, .card = card, .clean = clean, .head = head};
    if (isPerView(clean.ofHead(head), card))
        content.image = trial_.job.frame.imageOf(0);
    if (drawingOf(clean.ofHead(head), card) == Drawing::Voxels)
        content.cut.emptyClass = emptyClassOf(clean.ofHead(head), card.head(head));
    view_->showContent(content);
    view_->setPlaceholder(trial_.ended ? tr("Nothing to draw") : tr("Running the model…"));
    legend_->setEntries(classLegend(clean.ofHead(head), {}, card.ofHead(head)));

    QStringList sentences{toQt(trial_.ended.value_or(Ended{}).message)};
    for (const Note &note : trial_.notes)
        sentences += toQt(note.message);
    for (const Warning &warning : trial_.warnings)
        sentences += toQt(warning.message);
    reading_->setText(sentences.join(' ').trimmed());
}

} // namespace blindspot

#include "widgets/panels/scene_browser.h"

#include "core/text.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/panels/catalogue_model.h"

#include <QBoxLayout>
#include <QCoreApplication>
#include <QDialogButtonBox>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPushButton>
#include <QTreeView>

namespace blindspot {

SceneBrowser::SceneBrowser(const std::shared_ptr<const Catalogue> &catalogue, int openFrame, QWidget *parent)
    : QDialog(parent), openFrame_(openFrame), frameCount_(catalogue->frameCount()),
      model_(new CatalogueModel(catalogue, this)), search_(new QLineEdit), list_(new QTreeView), count_(plainLabel()) {
    setWindowTitle(tr("Choose a frame"));
    resize(820, 520);
    describe(*search_, "search", tr("Search"));
    const bool hasSplits =
        std::ranges::any_of(catalogue->sequences, [](const Sequence &one) { return !one.split.empty(); });
    search_->setPlaceholderText(hasSplits ? tr("Words of a name or a description, a split, or #12 for frame 12")
                                          : tr("Words of a name or a description, or #12 for frame 12"));
    search_->setClearButtonEnabled(true);
    search_->installEventFilter(this);
    list_->setObjectName("frames");
    list_->setAccessibleName(tr("Scenes and frames"));
    list_->setModel(model_);
    list_->setUniformRowHeights(true);
    list_->setAllColumnsShowFocus(true);
    list_->setTextElideMode(Qt::ElideMiddle);
    list_->setColumnWidth(CatalogueModel::Name, fontMetrics().horizontalAdvance('0') * 40);
    list_->setColumnWidth(CatalogueModel::Frames, fontMetrics().horizontalAdvance('0') * 15);
    list_->setColumnHidden(CatalogueModel::Split, !hasSplits);
    count_->setObjectName("found");
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Open | QDialogButtonBox::Cancel);
    open_ = buttons->button(QDialogButtonBox::Open);

    auto *layout = new QVBoxLayout(this);
    layout->addWidget(search_);
    layout->addWidget(list_, 1);
    if (!catalogue->notes.empty())
        layout->addWidget(hintLabel(toQt(joined(catalogue->notes, " "))));
    auto *bottom = new QHBoxLayout;
    bottom->addWidget(count_, 1);
    bottom->addWidget(buttons);
    layout->addLayout(bottom);

    connect(search_, &QLineEdit::textChanged, this, [this](const QString &words) {
        model_->search(words);
        showFound();
    });
    connect(list_, &QTreeView::doubleClicked, this, [this](const QModelIndex &index) {
        if (!model_->hasChildren(index.siblingAtColumn(CatalogueModel::Name)))
            accept();
    });
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    showFound();
    search_->setFocus();
}

int SceneBrowser::frame() const { return model_->frameAt(list_->currentIndex()); }

void SceneBrowser::showFound() {
    constexpr int FewFrames = 20;
    const int found = model_->foundCount();
    if (found <= FewFrames || model_->rowCount({}) == 1)
        list_->expandAll();
    const QModelIndex open = search_->text().isEmpty() ? model_->indexOf(openFrame_) : QModelIndex();
    list_->setCurrentIndex(open.isValid() ? open : model_->index(0, CatalogueModel::Name, {}));
    list_->scrollTo(list_->currentIndex(), QAbstractItemView::PositionAtCenter);
    count_->setText(tr("Frames: %L1 of %L2").arg(found).arg(frameCount_));
    open_->setEnabled(found > 0);
}

bool SceneBrowser::eventFilter(QObject *watched, QEvent *event) {
    const int key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent *>(event)->key() : 0;
    // Right and Left open and fold a scene, where the text has no use for them.
    const bool isForList = key == Qt::Key_Up || key == Qt::Key_Down || key == Qt::Key_PageUp ||
                           key == Qt::Key_PageDown || (key == Qt::Key_Left && search_->text().isEmpty()) ||
                           (key == Qt::Key_Right && search_->cursorPosition() == search_->text().size());
    if (!isForList)
        return QDialog::eventFilter(watched, event);
    QCoreApplication::sendEvent(list_, event);
    return true;
}

} // namespace blindspot

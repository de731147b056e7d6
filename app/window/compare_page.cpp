#include "window/compare_page.h"

#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/tables/answer_rows.h"
#include "widgets/tables/run_model.h"
#include "widgets/views/layer_bar.h"

#include <QComboBox>
#include <QIdentityProxyModel>
#include <QListView>
#include <QVBoxLayout>

namespace blindspot {
namespace {

class WithoutTicks : public QIdentityProxyModel {
public:
    using QIdentityProxyModel::QIdentityProxyModel;

    QVariant data(const QModelIndex &index, int role) const override {
        const QVariant origin =
            role == Qt::DisplayRole ? QIdentityProxyModel::data(index, RunModel::OriginRole) : QVariant();
        if (origin.isValid())
            return QIdentityProxyModel::data(index, role).toString() + " – " + origin.toString();
        return role == Qt::CheckStateRole ? QVariant() : QIdentityProxyModel::data(index, role);
    }
};

} // namespace

ComparePage::ComparePage(JobQueue &queue, RunViewer &viewer, RunModel &runs, const LayerBar &layers)
    : QSplitter(Qt::Vertical), queue_(queue), viewer_(viewer), runs_(runs), layers_(layers), settings_(new TextTable),
      figures_(new TextTable), objects_(new TextTable) {
    auto *pictures = new QSplitter;
    auto *tables = new QSplitter;
    for (const size_t side : {0U, 1U})
        pictures->addWidget(makeSide(side));
    describe(*settings_, "comparedSettings", tr("Both runs' settings"));
    describe(*figures_, "comparedFigures", tr("Both runs' figures"));
    describe(*objects_, "comparedObjects", tr("Both runs' objects"));
    for (TextTable *table : {settings_, figures_, objects_}) {
        table->setToolTip({});
        tables->addWidget(table);
    }
    settings_->setEmptyText(tr("Choose two runs above."));
    addWidget(pictures);
    addWidget(tables);
    for (QSplitter *splitter : {static_cast<QSplitter *>(this), pictures, tables})
        splitter->setChildrenCollapsible(false);
    setSizes({7600, 2400});
    pictures->setSizes({5000, 5000});
    tables->setSizes({3400, 3000, 3600});

    for (const size_t side : {0U, 1U})
        sides_.at(side)->lead(*sides_.at(1 - side), [this] { return areOfOneFrame_; });
    connect(objects_, &TextTable::rowChosen, this,
            [this](const QString &key) { choose(key.isEmpty() ? SIZE_MAX : key.toUInt()); });
    connect(&viewer, &RunViewer::changed, this, &ComparePage::showRuns);
    connect(&layers, &LayerBar::lookChanged, this, &ComparePage::showRuns);
}

QWidget *ComparePage::makeSide(size_t side) {
    auto *picker = pickers_.at(side) = new QComboBox;
    auto *pictures = sides_.at(side) = new RunSide;
    describe(*picker, side == 0 ? "leftRun" : "rightRun",
             side == 0 ? tr("The run on the left") : tr("The run on the right"));
    pictures->setObjectName(side == 0 ? "leftSide" : "rightSide");
    auto *entries = new WithoutTicks(picker);
    entries->setSourceModel(&runs_);
    picker->setModel(entries);
    picker->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    picker->setPlaceholderText(tr("Choose a run"));
    qobject_cast<QListView *>(picker->view())->setUniformItemSizes(true);
    connect(picker, &QComboBox::activated, this, [this, side, picker] {
        std::array<RunId, 2> ids = viewer_.sideBySide();
        ids.at(side) = picker->currentData(RunModel::IdRole).toInt();
        viewer_.setSideBySide(ids);
    });
    connect(pictures, &RunSide::picturesReady, this, &ComparePage::showRuns);
    connect(&pictures->links(), &PlaceLinks::objectClicked, this, [this, side](const std::string &name) {
        const auto found =
            std::ranges::find_if(pairs_, [&](const auto &names) { return !name.empty() && names.at(side) == name; });
        choose(static_cast<size_t>(found - pairs_.begin()));
    });
    auto *column = new QWidget;
    auto *layout = new QVBoxLayout(column);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(picker);
    layout->addWidget(pictures, 1);
    QSizePolicy policy = pictures->sizePolicy();
    policy.setRetainSizeWhenHidden(true);
    pictures->setSizePolicy(policy);
    return column;
}

/// Without a pair, it takes the shown run, and the one that it is compared with or else the nearest before it.
void ComparePage::showEvent(QShowEvent *event) {
    QSplitter::showEvent(event);
    const auto [left, right] = viewer_.sideBySide();
    const std::map<RunId, ListedRun> &all = queue_.runs();
    if ((queue_.find(left) == nullptr || queue_.find(right) == nullptr) && !all.empty()) {
        const auto shown = viewer_.shown() != nullptr ? all.find(viewer_.shown()->id) : std::prev(all.end());
        const auto other = shown != all.begin() ? std::prev(shown) : std::next(shown);
        viewer_.setSideBySide(
            {viewer_.compared() != nullptr ? viewer_.compared()->id : (other != all.end() ? other->first : 0),
             shown->first});
    }
    showRuns();
}

void ComparePage::choose(size_t pair) {
    for (const size_t side : {0U, 1U})
        sides_.at(side)->links().choose(pair < pairs_.size() ? pairs_[pair].at(side) : "");
    objects_->choose(pair < pairs_.size() ? QString::number(pair) : QString());
}

void ComparePage::showRuns() {
    if (!isVisible())
        return;
    std::array<const ListedRun *, 2> runs{};
    QString state;
    bool haveOtherObjects = false;
    for (const size_t side : {0U, 1U}) {
        const RunId id = viewer_.sideBySide().at(side);
        const ListedRun *listed = queue_.find(id);
        pickers_.at(side)->setCurrentIndex(runs_.indexOf(id).row());
        runs.at(side) = listed != nullptr && listed->run.hasArrays ? listed : nullptr;
        sides_.at(side)->setVisible(runs.at(side) != nullptr);
        if (runs.at(side) == nullptr)
            continue;
        const Run &run = listed->run;
        Look look = layers_.look();
        look.layer =
            look.layer == Layer::Attacked && (!run.isAttack() || run.steps.empty()) ? Layer::Clean : look.layer;
        haveOtherObjects |= sides_.at(side)->showMoment({{&run}, tr("Run %1").arg(id)}, id, look);
        state += QString("%1 %2 %3 %4,").arg(id).arg(run.steps.size()).arg(run.ended ? 1 : 0).arg(toQt(run.created));
    }
    if (std::exchange(shown_, state) != state || haveOtherObjects)
        showTables(runs);
}

void ComparePage::showTables(const std::array<const ListedRun *, 2> &runs) {
    pairs_.clear();
    if (runs[0] == nullptr || runs[1] == nullptr) {
        for (TextTable *table : {settings_, figures_, objects_})
            table->setRows({}, {});
        return;
    }
    const Run &one = runs[0]->run;
    const Run &other = runs[1]->run;
    const auto headerOf = [&](const QString &title) {
        return QStringList{title, tr("Run %1").arg(runs[0]->id), tr("Run %1").arg(runs[1]->id)};
    };
    areOfOneFrame_ = showSameFrame(one, other);
    const FrameObjects &left = sides_[0]->links().objects();
    const FrameObjects &right = sides_[1]->links().objects();
    std::vector<ComparedRow> fates;
    for (const ObjectPair &pair : pairObjects(left, right, areOfOneFrame_)) {
        fates.push_back(compareObject(pair, left, right));
        pairs_.push_back(
            {pair.first != nullptr ? pair.first->key.name : "", pair.second != nullptr ? pair.second->key.name : ""});
    }
    showCompared(*settings_, headerOf(tr("Setting")), compareSettings(one, other));
    showCompared(*figures_, headerOf(tr("Figure")), compareFigures(one, other));
    showCompared(*objects_, headerOf(tr("Object")), fates);
}

} // namespace blindspot

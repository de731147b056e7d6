#include "widgets/tables/run_model.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/labels.h"
#include "widgets/tables/run_state.h"
#include "widgets/tables/text_table.h"

#include <QDeadlineTimer>

namespace blindspot {
namespace {

QString originText(const JobSpec &spec) { return toQt(modelName(spec)) + ", " + fileName(spec.scene); }

} // namespace

RunModel::RunModel(const JobQueue &queue) : queue_(queue) {
    preparing_.callOnTimeout(this, &RunModel::prepareSomeWords);
}

void RunModel::forget() {
    beginResetModel();
    lines_.clear();
    endResetModel();
}

void RunModel::followList() {
    for (int end = rowCount(); end > 0; --end) {
        int first = end;
        while (first > 0 && queue_.find(lines_[static_cast<size_t>(first - 1)].id) == nullptr)
            --first;
        if (first < end) {
            beginRemoveRows({}, first, end - 1);
            lines_.erase(lines_.begin() + first, lines_.begin() + end);
            endRemoveRows();
            end = first + 1;
        }
    }
    const std::map<RunId, ListedRun> &runs = queue_.runs();
    int row = 0;
    for (auto next = runs.begin(); next != runs.end(); ++row) {
        std::vector<Line> added;
        for (; next != runs.end() && (row == rowCount() || next->first < lines_[static_cast<size_t>(row)].id); ++next)
            added.push_back({next->first});
        if (added.empty()) {
            ++next;
            continue;
        }
        const int last = row + static_cast<int>(added.size()) - 1;
        beginInsertRows({}, row, last);
        lines_.insert(lines_.begin() + row, added.begin(), added.end());
        endInsertRows();
        row = last;
    }
}

void RunModel::follow(const std::set<RunId> &overlaid) {
    followList();
    const bool hasSeveral = std::ranges::any_of(queue_.runs(), [&](const auto &entry) {
        const JobSpec &first = queue_.runs().begin()->second.run.job.spec;
        return entry.second.run.job.spec.model != first.model || entry.second.run.job.spec.scene != first.scene;
    });
    bool hasOtherTitles = std::exchange(hasSeveralOrigins_, hasSeveral) != hasSeveral;
    overlaid_ = overlaid;
    int first = INT_MAX;
    int last = -1;
    for (int row = 0; const auto &[id, listed] : queue_.runs()) {
        const Run &work = listed.work();
        const int reached = (work.plan ? 1 : 0) + (work.clean ? 2 : 0) + (work.result ? 4 : 0) + (work.ended ? 8 : 0);
        const Stamp stamp{listed.state, work.steps.size() + work.trials.size(), reached, overlaid.contains(id),
                          listed.run.label.name};
        Line &line = lines_[static_cast<size_t>(row++)];
        if (line.stamp == stamp && !line.title.isEmpty())
            continue;
        const std::string &name = listed.run.label.name;
        const QString title = name.empty() ? toQt(jobText(listed.run.job)) : toQt(name).simplified();
        hasOtherTitles = hasOtherTitles || title != line.title;
        line = {id, stamp, title};
        first = std::min(first, row - 1);
        last = row - 1;
    }
    if (last >= 0) {
        Q_EMIT dataChanged(index(first, 0), index(last, columnCount() - 1));
        preparing_.start(20);
    }
    if (hasOtherTitles)
        Q_EMIT titlesChanged();
}

/// So that sorting or filtering a thousand runs finds them ready.
void RunModel::prepareSomeWords() {
    const QDeadlineTimer slice(4);
    for (const Line &line : lines_) {
        if (slice.hasExpired())
            return;
        wordsOf(line);
    }
    preparing_.stop();
}

const RunModel::Words &RunModel::wordsOf(const Line &line) const {
    static const Words ofRemoved{{}, std::vector<RunCell>(runColumns().size())};
    if (line.words)
        return *line.words;
    const ListedRun *listed = queue_.find(line.id);
    return listed == nullptr ? ofRemoved : line.words.emplace(stateText(*listed), runCells(listed->run));
}

QModelIndex RunModel::indexOf(RunId id, int column) const {
    return index(static_cast<int>(std::ranges::find(lines_, id, &Line::id) - lines_.begin()), column);
}

int RunModel::rowCount(const QModelIndex &parent) const {
    return parent.isValid() ? 0 : static_cast<int>(lines_.size());
}

int RunModel::columnCount(const QModelIndex & /*parent*/) const {
    return FirstCell + static_cast<int>(runColumns().size());
}

QVariant RunModel::entryData(const Line &line, int role) const {
    const ListedRun *listed = queue_.find(line.id);
    if (role == Qt::DisplayRole)
        return QString::number(line.id) + "  " + line.title;
    if (role == Qt::CheckStateRole)
        return overlaid_.contains(line.id) ? Qt::Checked : Qt::Unchecked;
    if (role == Qt::AccessibleDescriptionRole)
        return wordsOf(line).state;
    if (listed == nullptr)
        return {};
    if (role == OriginRole && hasSeveralOrigins_)
        return originText(listed->run.job.spec);
    if (role == ProgressRole && listed->state != RunState::Waiting && listed->state != RunState::Ended)
        return static_cast<double>(listed->work().steps.size()) / std::max(listed->work().job.spec.stepCount(), 1);
    if (role != Qt::ToolTipRole)
        return {};
    const QString &state = wordsOf(line).state;
    return plainToolTip(tr("Run %1: %2. %3. %4. Tick it to lay it over the plots.")
                            .arg(QString::number(line.id), toQt(jobText(listed->run.job)),
                                 originText(listed->run.job.spec), state.endsWith('.') ? state.chopped(1) : state));
}

QVariant RunModel::data(const QModelIndex &index, int role) const {
    const Line &line = lines_[static_cast<size_t>(index.row())];
    if (role == IdRole)
        return line.id;
    if (index.column() == Entry)
        return entryData(line, role);
    if (role == Qt::EditRole)
        return toQt(std::get<std::string>(line.stamp));
    if (role != Qt::DisplayRole && role != Qt::ToolTipRole && role != RowFilter::SortRole)
        return {};
    QString text = index.column() == Name ? line.title : QString::number(line.id);
    double value = index.column() == Number ? line.id : static_cast<double>(NAN);
    if (index.column() == State) {
        text = wordsOf(line).state;
    } else if (index.column() >= FirstCell) {
        const RunCell &cell = wordsOf(line).cells.at(static_cast<size_t>(index.column() - FirstCell));
        text = role == RowFilter::SortRole ? QString() : toQt(cell.text);
        value = cell.value;
    }
    if (role == RowFilter::SortRole)
        return std::isnan(value) ? QVariant() : value;
    return role == Qt::ToolTipRole && !text.isEmpty() ? plainToolTip(text) : text;
}

QVariant RunModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (role != Qt::DisplayRole || orientation != Qt::Horizontal || section < 0)
        return {};
    return section < FirstCell ? QStringList{{}, tr("Run"), tr("Name"), tr("State")}[section]
                               : toQt(runColumns().at(static_cast<size_t>(section - FirstCell)));
}

Qt::ItemFlags RunModel::flags(const QModelIndex &index) const {
    return QAbstractTableModel::flags(index)
        .setFlag(Qt::ItemIsUserCheckable, index.column() == Entry)
        .setFlag(Qt::ItemIsEditable, index.column() == Name);
}

bool RunModel::setData(const QModelIndex &index, const QVariant &value, int role) {
    const RunId id = index.data(IdRole).toInt();
    if (role == Qt::CheckStateRole)
        Q_EMIT overlayChosen(id, value.toInt() == Qt::Checked);
    else if (value != index.data(Qt::EditRole))
        Q_EMIT renamed(id, value.toString().trimmed());
    return true;
}

} // namespace blindspot

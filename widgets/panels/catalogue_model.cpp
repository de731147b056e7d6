#include "widgets/panels/catalogue_model.h"

#include "widgets/common/labels.h"

#include <QGuiApplication>
#include <QPalette>

namespace blindspot {

CatalogueModel::CatalogueModel(std::shared_ptr<const Catalogue> catalogue, QObject *parent)
    : QAbstractItemModel(parent), catalogue_(std::move(catalogue)),
      isFlat_(catalogue_->sequences.size() == 1 && catalogue_->sequences.front().name.empty()) {
    search({});
}

void CatalogueModel::search(const QString &words) {
    const QStringList wanted = words.split(' ', Qt::SkipEmptyParts);
    const auto isFound = [this](int frame, const QString &word) {
        return toQt(catalogue_->frameNames[static_cast<size_t>(frame)]).contains(word, Qt::CaseInsensitive) ||
               (word.startsWith('#') && word.mid(1) == QString::number(frame));
    };
    QStringList splits;
    for (const Sequence &sequence : catalogue_->sequences)
        splits += toQt(sequence.split);
    splits.removeDuplicates();
    // Or "val" would also find the arrivals in train's descriptions.
    const auto isSplit = [&](const QString &word) { return splits.contains(word, Qt::CaseInsensitive); };
    beginResetModel();
    found_.clear();
    for (const Sequence &sequence : catalogue_->sequences) {
        const QString about = toQt(sequence.name + " " + sequence.description);
        QStringList rest = wanted;
        rest.removeIf([&](const QString &word) {
            return isSplit(word) ? word.toLower() == toQt(sequence.split) : about.contains(word, Qt::CaseInsensitive);
        });
        std::vector<int> frames;
        for (int frame = sequence.firstFrame; frame < sequence.firstFrame + sequence.frameCount; ++frame) {
            if (std::ranges::all_of(std::as_const(rest), [&](const QString &word) { return isFound(frame, word); }))
                frames.push_back(frame);
        }
        if (!frames.empty())
            found_.push_back(std::move(frames));
    }
    endResetModel();
}

int CatalogueModel::foundCount() const {
    size_t count = 0;
    for (const std::vector<int> &frames : found_)
        count += frames.size();
    return static_cast<int>(count);
}

int CatalogueModel::frameAt(const QModelIndex &index) const {
    if (!index.isValid())
        return -1;
    const auto row = static_cast<size_t>(index.row());
    return isFrame(index) ? found_.at(index.internalId() - 1).at(row) : found_.at(row).front();
}

QModelIndex CatalogueModel::indexOf(int frame) const {
    for (quintptr id = 1; const std::vector<int> &frames : found_) {
        if (const auto place = std::ranges::lower_bound(frames, frame); place != frames.end() && *place == frame)
            return createIndex(static_cast<int>(place - frames.begin()), Name, id);
        ++id;
    }
    return {};
}

QModelIndex CatalogueModel::index(int row, int column, const QModelIndex &parent) const {
    const int id = isFlat_ ? 1 : parent.row() + 1;
    return hasIndex(row, column, parent) ? createIndex(row, column, static_cast<quintptr>(id)) : QModelIndex();
}

QModelIndex CatalogueModel::parent(const QModelIndex &child) const {
    return isFrame(child) && !isFlat_ ? createIndex(static_cast<int>(child.internalId()) - 1, Name) : QModelIndex();
}

int CatalogueModel::rowCount(const QModelIndex &parent) const {
    if (!parent.isValid())
        return isFlat_ ? foundCount() : static_cast<int>(found_.size());
    return isFrame(parent) || parent.column() != Name
               ? 0
               : static_cast<int>(found_.at(static_cast<size_t>(parent.row())).size());
}

QString CatalogueModel::textAt(const QModelIndex &index) const {
    const int frame = frameAt(index);
    const Sequence &sequence = catalogue_->sequenceOf(frame);
    if (index.column() == Name)
        return toQt(isFrame(index) ? catalogue_->frameNames[static_cast<size_t>(frame)] : sequence.name);
    if (isFrame(index))
        return index.column() == Frames ? QString::number(frame) : QString();
    if (index.column() == Split)
        return toQt(sequence.split);
    if (index.column() == Frames)
        return tr("%1 to %2").arg(sequence.firstFrame).arg(sequence.firstFrame + sequence.frameCount - 1);
    return (sequence.hasImages ? QString() : tr("No images. ")) + toQt(sequence.description);
}

QVariant CatalogueModel::data(const QModelIndex &index, int role) const {
    if (!index.isValid())
        return {};
    if (role == Qt::DisplayRole)
        return textAt(index);
    if (role == Qt::ToolTipRole && !textAt(index).isEmpty())
        return plainToolTip(textAt(index));
    if (role == Qt::ForegroundRole && !catalogue_->sequenceOf(frameAt(index)).hasImages)
        return QGuiApplication::palette().placeholderText();
    return {};
}

QVariant CatalogueModel::headerData(int section, Qt::Orientation /*orientation*/, int role) const {
    return role == Qt::DisplayRole ? QStringList{tr("Name"), tr("Frame"), tr("Split"), tr("Description")}.value(section)
                                   : QVariant();
}

} // namespace blindspot

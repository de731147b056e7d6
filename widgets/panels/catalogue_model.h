#pragma once

#include "scene/catalogue.h"

#include <QAbstractItemModel>

#include <memory>

namespace blindspot {

/// Sequences with their frames under them, or frames alone if the scene has no sequences.
class CatalogueModel : public QAbstractItemModel {
    Q_OBJECT

public:
    enum Column : uint8_t { Name, Frames, Split, Description, ColumnCount };

    CatalogueModel(std::shared_ptr<const Catalogue> catalogue, QObject *parent);

    /// Keeps the frames whose name, or whose sequence's name or description, holds every word. "#12" is frame 12,
    /// and the whole name of one of the scene's splits is that split.
    void search(const QString &words);
    int foundCount() const;
    /// For a sequence, its first frame that was found. -1 for no row.
    int frameAt(const QModelIndex &index) const;
    /// Not valid if the frame was not found.
    QModelIndex indexOf(int frame) const;

    QModelIndex index(int row, int column, const QModelIndex &parent) const override;
    QModelIndex parent(const QModelIndex &child) const override;
    int rowCount(const QModelIndex &parent) const override;
    int columnCount(const QModelIndex & /*parent*/) const override { return ColumnCount; }
    QVariant data(const QModelIndex &index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    /// An index's id is 0 for a sequence, and for a frame, one more than its sequence's row.
    static bool isFrame(const QModelIndex &index) { return index.internalId() != 0; }
    QString textAt(const QModelIndex &index) const;

    std::shared_ptr<const Catalogue> catalogue_;
    bool isFlat_;
    std::vector<std::vector<int>> found_; ///< The frames of each sequence that has any.
};

} // namespace blindspot

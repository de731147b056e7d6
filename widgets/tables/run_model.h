#pragma once

#include "jobs/queue/job_queue.h"
#include "jobs/wording/run_comparison.h"

#include <QAbstractTableModel>
#include <QTimer>
#include <set>

namespace blindspot {

/// The queue's runs, for the list and the table. A run is put into words only when it has changed.
class RunModel : public QAbstractTableModel {
    Q_OBJECT

public:
    /// Entry is the list's whole line. The columns of runColumns() follow State.
    enum Column : uint8_t { Entry, Number, Name, State, FirstCell };
    enum Role : uint16_t { IdRole = Qt::UserRole, ProgressRole, OriginRole };

    explicit RunModel(const JobQueue &queue);

    /// Catches up with the queue. Runs in `overlaid` are ticked.
    void follow(const std::set<RunId> &overlaid);
    /// For when other runs take the same numbers.
    void forget();
    QModelIndex indexOf(RunId id, int column = Entry) const;

    int rowCount(const QModelIndex &parent = {}) const override;
    int columnCount(const QModelIndex &parent = {}) const override;
    QVariant data(const QModelIndex &index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    Qt::ItemFlags flags(const QModelIndex &index) const override;
    bool setData(const QModelIndex &index, const QVariant &value, int role) override;

Q_SIGNALS:
    void overlayChosen(blindspot::RunId id, bool isOverlaid);
    void renamed(blindspot::RunId id, const QString &name);
    /// The list's entries may have other heights.
    void titlesChanged();

private:
    /// Changes whenever a run's words may.
    using Stamp = std::tuple<RunState, size_t, int, bool, std::string>;
    struct Words {
        QString state;
        std::vector<RunCell> cells;
    };
    struct Line {
        RunId id = 0;
        Stamp stamp;
        QString title;
        mutable std::optional<Words> words;
    };

    const Words &wordsOf(const Line &line) const;
    QVariant entryData(const Line &line, int role) const;
    void followList();
    void prepareSomeWords();

    const JobQueue &queue_;
    std::vector<Line> lines_;
    std::set<RunId> overlaid_;
    bool hasSeveralOrigins_ = false;
    QTimer preparing_;
};

} // namespace blindspot

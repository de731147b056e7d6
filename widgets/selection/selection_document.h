#pragma once

#include "protocol/job.h"
#include "widgets/selection/piece.h"

#include <QUndoGroup>
#include <QUndoStack>

#include <list>
#include <map>

namespace blindspot {

/// Which pixels the next run may change, and where its loss is aimed. Every change can be undone.
class SelectionDocument : public QObject {
    Q_OBJECT

public:
    struct State {
        std::vector<Pieces> views; ///< In the frame's order.
        std::optional<Aim> aim;

        bool operator==(const State &) const = default;
    };

    /// Each set of cameras and image size has a selection and a history of its own, and starts all selected.
    void setRig(const Frame &frame);

    const State &state() const { return state_; }
    size_t viewCount() const { return rig_->cameras.size(); }
    /// [height, width], 1 where it is selected.
    const Array<uint8_t> &mask(size_t view) const { return masks_.at(view); }
    /// From 0 to 1.
    double share(size_t view) const;
    double share() const;
    Selection selection() const;
    /// The whole of each view that has selected pixels.
    Selection touchedViews() const;

    /// Shows a change that is still being made. It ends with commit() or revert().
    void preview(const State &state);
    /// Lengthens the stroke that is the view's last piece.
    void extendStroke(size_t view, QPointF point);
    void commit(const QString &name);
    void revert() { preview(rig_->committed); }
    void change(const QString &name, const State &state);
    void changeViews(const QString &name, std::vector<Pieces> views) { change(name, {std::move(views), state_.aim}); }

    /// The state with one more piece. Drawn on what is all selected it would add nothing, so it takes the place of
    /// that.
    State with(size_t view, const Piece &piece) const { return with({{view, piece}}); }
    /// With a piece in each of several views.
    State with(const std::map<size_t, Piece> &pieces) const;

    void toggleView(size_t view);
    void selectAll();
    void selectNone();
    void invert();
    void copyToOtherViews(size_t view);
    void setAim(const std::optional<Aim> &aim);
    /// Takes the selection and the aim of a run on this rig.
    void load(const Job &job);

    const QUndoGroup &history() const { return histories_; }

Q_SIGNALS:
    void changed();

private:
    class Change;

    struct Rig {
        std::vector<std::string> cameras;
        QSize size;
        std::vector<Extent> viewSizes; ///< Each view's own, within `size`.
        State committed;
        QUndoStack history;
    };

    void setMask(size_t view, Canvas canvas);

    QUndoGroup histories_;
    std::list<Rig> rigs_ = std::list<Rig>(1); ///< The first has no cameras, and serves while nothing is open.
    Rig *rig_ = &rigs_.front();
    State state_;
    std::vector<Array<uint8_t>> masks_;
    std::vector<int> counts_;
};

} // namespace blindspot

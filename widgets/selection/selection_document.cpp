#include "widgets/selection/selection_document.h"

#include "widgets/common/labels.h"

#include <opencv2/core.hpp>

namespace blindspot {

class SelectionDocument::Change : public QUndoCommand {
public:
    Change(SelectionDocument &document, const QString &name)
        : QUndoCommand(name), document_(document), before_(document.rig_->committed), after_(document.state_) {}

    void undo() override { goTo(before_); }
    void redo() override { goTo(after_); }

private:
    void goTo(const State &state) {
        document_.rig_->committed = state;
        document_.preview(state);
    }

    SelectionDocument &document_;
    State before_;
    State after_;
};

void SelectionDocument::setRig(const Frame &frame) {
    const QSize size(frame.width(), frame.height());
    std::vector<Extent> viewSizes = frame.viewSizes;
    viewSizes.resize(frame.cameras.size(), {size.height(), size.width()});
    const auto known = std::ranges::find_if(
        rigs_, [&](const Rig &rig) { return rig.cameras == frame.cameras && rig.viewSizes == viewSizes; });
    if (known != rigs_.end() && &*known == rig_)
        return;
    rig_ = known != rigs_.end() ? &*known : &rigs_.emplace_back();
    if (known == rigs_.end()) {
        rig_->cameras = frame.cameras;
        rig_->size = size;
        rig_->viewSizes = viewSizes;
        rig_->committed = {std::vector(viewCount(), Pieces{Piece()}), {}};
        histories_.addStack(&rig_->history);
    }
    histories_.setActiveStack(&rig_->history);
    state_ = {};
    masks_.assign(viewCount(), {});
    counts_.assign(viewCount(), 0);
    revert();
}

double SelectionDocument::share(size_t view) const {
    return counts_.at(view) / static_cast<double>(rig_->viewSizes.at(view).area());
}

double SelectionDocument::share() const {
    const double selected = std::accumulate(counts_.begin(), counts_.end(), 0.0);
    double all = 0;
    for (const Extent size : rig_->viewSizes)
        all += static_cast<double>(size.area());
    return selected > 0 ? selected / all : 0;
}

Selection SelectionDocument::selection() const {
    const auto isRegion = [](const Piece &piece) { return piece.kind == Piece::Kind::Rectangle && !piece.erases; };
    Selection selection;
    for (size_t view = 0; view < viewCount(); ++view) {
        const Pieces &pieces = state_.views[view];
        if (share(view) == 1) {
            selection.views.push_back(rig_->cameras[view]);
        } else if (std::ranges::all_of(pieces, isRegion)) {
            for (const Piece &piece : pieces) {
                if (const QRect place = piece.bounds().toRect() & QRect({}, toQt(rig_->viewSizes[view]));
                    !place.isEmpty())
                    selection.regions.push_back(
                        {rig_->cameras[view], place.x(), place.y(), place.width(), place.height()});
            }
        } else if (share(view) > 0) {
            selection.masks.push_back(Mask::of(rig_->cameras[view], masks_[view].elements()));
        }
    }
    return selection;
}

Selection SelectionDocument::touchedViews() const {
    Selection selection;
    for (size_t view = 0; view < viewCount(); ++view) {
        if (counts_[view] > 0)
            selection.views.push_back(rig_->cameras[view]);
    }
    return selection;
}

void SelectionDocument::setMask(size_t view, Canvas canvas) {
    const cv::Mat all(rig_->size.height(), rig_->size.width(), CV_8UC1, canvas.pixels.data());
    const QSize own = toQt(rig_->viewSizes.at(view));
    all.rowRange(own.height(), all.rows).setTo(0);
    all.colRange(own.width(), all.cols).setTo(0);
    counts_[view] = cv::countNonZero(canvas.pixels);
    masks_[view] = {{rig_->size.height(), rig_->size.width()}, std::move(canvas.pixels)};
}

void SelectionDocument::preview(const State &state) {
    if (state == state_)
        return;
    for (size_t view = 0; view < viewCount(); ++view) {
        if (!state_.views.empty() && state.views[view] == state_.views[view])
            continue;
        if (view > 0 && state.views[view] == state.views[view - 1] &&
            rig_->viewSizes[view] == rig_->viewSizes[view - 1]) {
            masks_[view] = masks_[view - 1];
            counts_[view] = counts_[view - 1];
            continue;
        }
        Canvas canvas{rig_->size,
                      std::vector<uint8_t>(static_cast<size_t>(int64_t{rig_->size.width()} * rig_->size.height()))};
        for (const Piece &piece : state.views[view])
            piece.paint(canvas);
        setMask(view, std::move(canvas));
    }
    state_ = state;
    Q_EMIT changed();
}

void SelectionDocument::extendStroke(size_t view, QPointF point) {
    Piece &stroke = state_.views.at(view).last();
    if (point == stroke.points.last())
        return;
    Canvas canvas{rig_->size, {masks_[view].elements().begin(), masks_[view].elements().end()}};
    Piece{stroke.kind, {stroke.points.last(), point}, stroke.erases, stroke.diameter}.paint(canvas);
    stroke.points.append(point);
    setMask(view, std::move(canvas));
    Q_EMIT changed();
}

void SelectionDocument::commit(const QString &name) {
    if (state_ != rig_->committed)
        rig_->history.push(new Change(*this, name));
}

void SelectionDocument::change(const QString &name, const State &state) {
    preview(state);
    commit(name);
}

SelectionDocument::State SelectionDocument::with(const std::map<size_t, Piece> &pieces) const {
    State next = state_;
    if (share() == 1 && std::ranges::any_of(pieces, [](const auto &placed) { return !placed.second.erases; }))
        next.views.assign(viewCount(), {});
    for (const auto &[view, piece] : pieces) {
        if (share(view) == (piece.erases ? 0 : 1))
            next.views[view].clear();
        next.views[view].append(piece);
    }
    return next;
}

void SelectionDocument::toggleView(size_t view) {
    std::vector<Pieces> views = state_.views;
    views.at(view) = share(view) > 0 ? Pieces() : Pieces{Piece()};
    changeViews(share(view) > 0 ? tr("deselect view") : tr("select view"), views);
}

void SelectionDocument::selectAll() { changeViews(tr("select all"), std::vector(viewCount(), Pieces{Piece()})); }

void SelectionDocument::selectNone() { changeViews(tr("select none"), std::vector<Pieces>(viewCount())); }

void SelectionDocument::invert() {
    std::vector<Pieces> views = state_.views;
    for (size_t view = 0; view < viewCount(); ++view) {
        Pieces &pieces = views[view];
        if (share(view) == 0 || share(view) == 1)
            pieces = share(view) == 0 ? Pieces{Piece()} : Pieces();
        else if (pieces.last().kind == Piece::Kind::Inversion)
            pieces.removeLast();
        else
            pieces.append({Piece::Kind::Inversion});
    }
    changeViews(tr("invert"), views);
}

void SelectionDocument::copyToOtherViews(size_t view) {
    changeViews(tr("copy to other views"), std::vector(viewCount(), state_.views.at(view)));
}

void SelectionDocument::setAim(const std::optional<Aim> &aim) {
    change(aim ? tr("aim") : tr("clear aim"), {state_.views, aim});
}

void SelectionDocument::load(const Job &job) {
    const Selection selection = job.spec.atSearchLimit().selection;
    State loaded{std::vector<Pieces>(viewCount()), job.spec.aim};
    for (size_t view = 0; view < viewCount(); ++view) {
        const std::string &camera = rig_->cameras[view];
        if (selection.hasWholeView(camera))
            loaded.views[view].append(Piece());
        if (std::ranges::find(selection.masks, camera, &Mask::camera) != selection.masks.end())
            loaded.views[view].append(Piece::ofMask(selectionMask({.masks = selection.masks}, job.frame, camera)));
        for (const Region &region : selection.regions) {
            if (region.camera == camera)
                loaded.views[view].append(Piece::rectangle(QRectF(region.x, region.y, region.width, region.height)));
        }
    }
    change(tr("take a run's selection"), loaded);
}

} // namespace blindspot

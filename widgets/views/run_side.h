#pragma once

#include "widgets/views/place_links.h"

#include <QSplitter>

namespace blindspot {

/// One run's cameras over its prediction, to be looked at beside another's.
class RunSide : public QSplitter {
    Q_OBJECT

public:
    RunSide();

    /// Returns whether its objects have changed.
    bool showMoment(const NamedMoment &shown, RunId id, const Look &look);
    /// Its zoom, and what is pointed at in it, are repeated there while `isLinked` says so.
    void lead(RunSide &other, const std::function<bool()> &isLinked);

    PlaceLinks &links() { return links_; }
    bool isAwaitingPictures() const { return pictures_.isBusy(); }

Q_SIGNALS:
    void picturesReady();

private:
    /// Nothing is drawn on, so this stays as it begins.
    SelectionDocument *selection_;
    DrawnSelection *drawn_;
    SelectionTools *tools_;
    CameraGrid *grid_;
    PredictionPanel *prediction_;
    PlaceLinks links_;
    ResultPictures pictures_;
    Array<uint8_t> pixels_;
};

} // namespace blindspot

#pragma once

#include "report/document.h"
#include "report/plot_files.h"
#include "widgets/views/layer.h"

namespace blindspot::report {

/// These two use widgets, so they are for the GUI thread. Each gives nothing where there is nothing to draw,
/// as for a classifier.
std::optional<Gallery> predictionGallery(const Run &whole, const std::string &head);
std::optional<Gallery> plotGallery(PlotKind kind, const std::vector<ListedRun> &runs, const QString &caption);
/// For the GUI thread too. Nothing unless the run is a sweep whose attack stops.
std::optional<Gallery> aftermathGallery(const Run &run);

/// 3D boxes in every camera, before and after. Nothing unless the head has them and is attacked. This takes a while.
std::optional<Gallery> boxGallery(const Run &whole, const std::string &head);

/// A heatmap over the views that were attacked. `remark` adds to each one's caption.
Gallery heatGallery(const Run &run, const Heat &heat, Layer layer, const QString &caption,
                    const std::function<QString(size_t view)> &remark = {});

/// The views that were attacked: clean with the selection, attacked, and with both heatmaps. `delta` may be empty.
/// This takes a while.
std::vector<Gallery> viewGalleries(const Run &run, const Array<float> &delta);

} // namespace blindspot::report

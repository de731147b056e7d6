#include "widgets/prediction/prediction_panel.h"

#include "jobs/wording/run_text.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/prediction/changes.h"
#include "widgets/prediction/class_metrics.h"
#include "widgets/prediction/class_rows.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QSlider>

namespace blindspot {
namespace {

QString detectorScoreText(const Prediction &prediction) {
    const int64_t boxes = prediction.count(figure::Boxes);
    QString text = boxes == 1 ? PredictionPanel::tr("1 box") : PredictionPanel::tr("%1 boxes").arg(boxes);
    for (const auto &[key, name] : {std::pair(figure::Map, "mAP"), std::pair(figure::Ap, "AP")}) {
        if (prediction.has(key))
            text += QString(", %1 %2").arg(name).arg(prediction[key], 0, 'f', 2);
    }
    return text;
}

QString scoreText(const Prediction &prediction) {
    if (prediction.has(figure::Boxes))
        return detectorScoreText(prediction);
    if (prediction.has(figure::Accuracy) && prediction.classes.shape().size() == 1)
        return PredictionPanel::tr("Accuracy %1").arg(toQt(formatPercent(prediction[figure::Accuracy])));
    if (prediction.has(figure::Iou) && prediction.classCells.elements().size() == 1)
        return PredictionPanel::tr("IoU %1").arg(prediction[figure::Iou], 0, 'f', 2);
    if (prediction.has(figure::AbsRel))
        return PredictionPanel::tr("AbsRel %1").arg(toQt(formatNumber(prediction[figure::AbsRel])));
    if (prediction.has(figure::L2ToTruth))
        return PredictionPanel::tr("%1 m off at 3 s").arg(toQt(formatNumber(prediction[figure::L2ToTruth])));
    return prediction.has(figure::Miou) ? PredictionPanel::tr("mIoU %1").arg(prediction[figure::Miou], 0, 'f', 2)
                                        : QString();
}

int viewOfKey(const ObjectKey &key) {
    return key.cells.empty() ? key.view : static_cast<int>(key.cells.front() / (key.maps[1] * key.maps[2]));
}

QString whyNotAttacked(const Moment &moment) {
    const Run &run = *moment.run;
    if (run.job.spec.is<task::Sweep>())
        return PredictionPanel::tr("A sweep over frames keeps figures only");
    if (!run.isAttack())
        return PredictionPanel::tr("Press Run to attack");
    if (run.job.spec.isOnDataSet())
        return PredictionPanel::tr("Only the finished perturbation is tried on this frame");
    return run.ended ? PredictionPanel::tr("The run took no step") : PredictionPanel::tr("Not there yet");
}

} // namespace

PredictionPanel::PredictionPanel()
    : solid_(new QCheckBox(tr("3D"))), head_(new QComboBox), map_(new QComboBox), height_(new QSlider(Qt::Horizontal)),
      heightName_(plainLabel()), caption_(new ElidedLabel), legend_(new Legend) {
    describe(*map_, "predictedView", tr("Whose prediction to show"));
    describe(*height_, "height", tr("Height"),
             tr("Which layer of voxels to show, or at the right, the view from above."));
    describe(*head_, "predictedHead", tr("Which head to show"));
    head_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    head_->hide();
    describe(*solid_, "solid", tr("Voxels in 3D"), tr("Drag to turn them."));
    connect(solid_, &QCheckBox::toggled, this, &PredictionPanel::redraw);
    connect(head_, &QComboBox::activated, this, &PredictionPanel::turnToChosenHead);
    height_->setPageStep(1);
    caption_->setObjectName("predictionCaption");
    caption_->setForegroundRole(QPalette::PlaceholderText);
    caption_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    heightName_->setMinimumWidth(fontMetrics().horizontalAdvance(tr("From above") + ' '));
    connect(map_, &QComboBox::activated, this, [this](int index) {
        redraw();
        Q_EMIT viewChosen(static_cast<size_t>(index));
    });
    connect(height_, &QSlider::valueChanged, this, &PredictionPanel::redraw);

    auto *layout = new QGridLayout(this);
    layout->setContentsMargins(6, 4, 6, 2);
    layout->setSpacing(4);
    const std::array names{"cleanPrediction", "attackedPrediction", "changedPrediction"};
    const std::array titles{tr("Clean"), tr("Attacked"), tr("Changed")};
    const std::array placeholders{tr("What the model sees will show here"), tr("Press Run to attack"),
                                  tr("What the attack broke will show here")};
    for (size_t index = 0; index < views_.size(); ++index) {
        const auto column = static_cast<int>(index);
        views_[index] = new PredictionView(placeholders[index]);
        describe(*views_[index], names[index], tr("%1 prediction").arg(titles[index]));
        link(*views_[index]);
        scores_[index] = new ElidedLabel;
        scores_[index]->setObjectName(QString(names[index]) + "Score");
        auto *header = new QHBoxLayout;
        header->addWidget(thirdTitle_ = headingLabel(titles[index]));
        header->addWidget(scores_[index], 1);
        layout->addLayout(header, 0, column);
        layout->addWidget(views_[index], 1, column);
        layout->setColumnStretch(column, 1);
    }
    auto *choices = new QHBoxLayout;
    choices->addWidget(head_);
    choices->addWidget(map_);
    choices->addWidget(solid_);
    choices->addWidget(heightName_);
    choices->addWidget(height_, 1);
    choices->addWidget(caption_, 2);
    layout->addLayout(choices, 2, 0, 1, 3);
    layout->addWidget(legend_, 3, 0, 1, 3);
    layout->setRowStretch(1, 1);
    showChoices();
}

void PredictionPanel::link(PredictionView &view) {
    connect(&view, &PredictionView::aimed, this, &PredictionPanel::aimed);
    connect(&view, &MapCanvas::orbitWanted, this, &PredictionPanel::setOrbit);
    connect(&view, &MapCanvas::viewportWanted, this, [this](const Viewport &viewport) {
        setViewport(viewport);
        Q_EMIT viewportChanged(viewport);
    });
    connect(&view, &MapCanvas::pointedAt, this, [this, &view](std::optional<QPointF> point) {
        Q_EMIT pointedAt(point ? std::optional(view.whereaboutsOf(*point, frame_)) : std::nullopt);
    });
    connect(&view, &MapCanvas::clickedAt, this,
            [this, &view](QPointF point) { Q_EMIT clickedAt(view.whereaboutsOf(point, frame_)); });
}

void PredictionPanel::setViewport(const Viewport &viewport) {
    for (PredictionView *view : views_)
        view->setViewport(viewport);
}

void PredictionPanel::setOrbit(const std::optional<Orbit> &orbit) {
    for (PredictionView *view : views_)
        view->setOrbit(orbit);
}

void PredictionPanel::hideChanges() {
    for (QWidget *part : std::initializer_list<QWidget *>{views_[2], scores_[2], thirdTitle_})
        part->hide();
    qobject_cast<QGridLayout *>(layout())->setColumnStretch(2, 0);
}

void PredictionPanel::showMarks(const PlaceMarks &marks) {
    marks_ = marks;
    views_[0]->showMarks(marks);
    views_[1]->showMarks(marks);
    showThirdView();
}

void PredictionPanel::showFalls(const std::vector<PlaceMark> &falls) {
    falls_ = falls;
    showThirdView();
}

void PredictionPanel::showHeat(const QString &title, const QImage &heat) {
    const std::vector<OutputCard> heads = wholeCard_.heads();
    const auto onMap = std::ranges::find_if(heads, &OutputCard::isGridFromAbove);
    if (std::exchange(heatTitle_, title) != title && !title.isEmpty() && onMap != heads.end())
        showHead(onMap->name);
    views_[2]->showHeat(heat);
    showThirdView();
}

void PredictionPanel::showThirdView() {
    PlaceMarks all = marks_;
    if (heatTitle_.isEmpty() && !falls_.empty()) {
        for (PlaceMark &mark : all.places) // It would hide the eps.
            mark.label.clear();
        all.places.insert(all.places.begin(), falls_.begin(), falls_.end());
    }
    views_[2]->showMarks(all);
    const bool hasHeat = !heatTitle_.isEmpty() && card_.output.isGridFromAbove();
    thirdTitle_->setText(hasHeat ? tr("Module") : (falls_.empty() ? tr("Changed") : tr("Fell at")));
    scores_[2]->setText(
        hasHeat ? heatTitle_
                : (attacked_.hasPicture() && falls_.empty() ? changeText(attacked_, card_.output) : QString()));
    scores_[2]->setToolTip(plainToolTip(scores_[2]->text()));
}

void PredictionPanel::turnToView(size_t view) {
    if (isPerView(clean_, card_) && std::cmp_less(view, map_->count()) && !std::cmp_equal(view, map_->currentIndex())) {
        map_->setCurrentIndex(static_cast<int>(view));
        redraw();
    }
}

void PredictionPanel::showMoment(const NamedMoment &shown, const std::optional<Aim> &aim,
                                 const Array<uint8_t> &attackedPixels) {
    const Moment &moment = shown.moment;
    const Job &job = moment.run->job;
    const Prediction clean = moment.clean() != nullptr ? *moment.clean() : Prediction();
    const Prediction attacked =
        moment.clean() != nullptr && moment.attacked() != nullptr ? *moment.attacked() : Prediction();
    views_[1]->setPlaceholder(whyNotAttacked(moment));
    frameCaption_ = shown.frameCaption();
    if (picturesOf(clean) != picturesOf(allHeads_.first) || picturesOf(attacked) != picturesOf(allHeads_.second) ||
        aim != aim_ || job.spec.aim != runAim_ || job.spec.card != wholeCard_ ||
        job.frame.pixels.data() != frame_.pixels.data() || attackedPixels.data() != attackedPixels_.data()) {
        allHeads_ = {clean, attacked};
        wholeCard_ = job.spec.card;
        frame_ = job.frame;
        attackedPixels_ = attackedPixels;
        aim_ = aim;
        runAim_ = job.spec.aim;
        showHeads(*moment.run);
        takeHead();
        if (attacked_.hasPicture() && std::exchange(runName_, shown.name) != shown.name)
            turnToAttackedView(job.spec);
        redraw();
    }
    showCaption();
}

std::string PredictionPanel::head() const { return head_->currentText().toStdString(); }

void PredictionPanel::showHead(const std::string &name) {
    if (const int index = head_->findText(toQt(name)); index >= 0 && index != head_->currentIndex()) {
        head_->setCurrentIndex(index);
        turnToChosenHead();
    }
}

void PredictionPanel::turnToChosenHead() {
    takeHead();
    redraw();
    Q_EMIT headChosen();
}

/// The lead comes first, so a run that attacks another head turns to that one.
void PredictionPanel::showHeads(const Run &run) {
    QStringList names;
    for (const std::string &name : run.headNames())
        names += toQt(name);
    if (head_->property("names") != names) {
        head_->setProperty("names", names);
        head_->clear();
        head_->addItems(names);
    }
    head_->setVisible(names.size() > 1);
}

void PredictionPanel::takeHead() {
    clean_ = allHeads_.first.ofHead(head());
    attacked_ = allHeads_.second.ofHead(head());
    card_ = wholeCard_.ofHead(head());
    remark_ = remarkOnMaps();
    showChoices();
    showCaption();
}

void PredictionPanel::showCaption() {
    const QString caption = clean_.hasPicture() ? joinedParts({frameCaption_, remark_}, ". ") : QString();
    caption_->setText(caption);
    caption_->setToolTip(caption.isEmpty() ? QString() : plainToolTip(caption));
}

/// A view that the attack left alone would show no change under a heading that counts some.
void PredictionPanel::turnToAttackedView(const JobSpec &spec) {
    const auto isAttacked = [&](const std::string &camera) { return spec.selection.touches(camera); };
    const std::vector<std::string> &cameras = card_.cameras;
    if (spec.object && isPerView(clean_, card_) && spec.object->key.isValid())
        map_->setCurrentIndex(viewOfKey(spec.object->key));
    else if (spec.aim && spec.aim->map < map_->count())
        map_->setCurrentIndex(spec.aim->map);
    else if (isPerView(clean_, card_) && !isAttacked(map_->currentText().toStdString()))
        map_->setCurrentIndex(static_cast<int>(std::ranges::find_if(cameras, isAttacked) - cameras.begin()));
}

QString PredictionPanel::remarkOnMaps() const {
    const Drawing kind = drawingOf(clean_, card_);
    if (kind == Drawing::Boxes3d)
        return joinedParts({tr("Scores of %1 or more; an arrow is a second's travel").arg(card_.output.shownScore()),
                            absentClassesRemark(clean_)},
                           ". ");
    QStringList undrawn;
    if (!attacked_.classes.empty() && kind != Drawing::Classes && kind != Drawing::Boxes) {
        const int empty = kind == Drawing::Voxels ? emptyClassOf(clean_, card_.output) : card_.output.emptyClass;
        for (const int index : undrawnLosses(clean_, attacked_, empty))
            undrawn += className(card_.output, index);
    }
    const bool hasSeveral = kind != Drawing::None && kind != Drawing::Classes && mapCount(clean_) > 1;
    return joinedParts(
        {undrawn.isEmpty() ? QString() : tr("Changed too, but hidden or too small to draw: %1").arg(undrawn.join(", ")),
         hasSeveral ? tr("Figures are of all %1").arg(isPerView(clean_, card_) ? tr("views") : tr("outputs")) : "",
         clean_.cellStride > 1 ? tr("1 cell in %1 is drawn each way").arg(clean_.cellStride) : QString()},
        ". ");
}

void PredictionPanel::showChoices() {
    const Shape &shape = clean_.classes.shape();
    QStringList names;
    for (size_t map = 0; map < mapCount(clean_); ++map)
        names += isPerView(clean_, card_) ? toQt(card_.cameras[map]) : tr("Output %1").arg(map);
    if (!names.isEmpty() && map_->property("names") != names) {
        map_->setProperty("names", names);
        map_->clear();
        map_->addItems(names);
    }
    map_->setVisible(names.size() > 1);

    const bool isVolume = drawingOf(clean_, card_) == Drawing::Voxels;
    solid_->setVisible(isVolume);
    height_->setVisible(isVolume);
    heightName_->setVisible(isVolume);
    if (!isVolume)
        return;
    if (const auto heights = static_cast<int>(elementCount(std::span(shape).subspan(3)));
        heights != height_->maximum()) {
        const QSignalBlocker quiet(height_);
        height_->setRange(0, heights);
        height_->setValue(heights);
    }
}

void PredictionPanel::redraw() {
    PredictionView::Content content{.prediction = allHeads_.first,
                                    .card = wholeCard_,
                                    .aim = aim_,
                                    .clean = allHeads_.first,
                                    .head = head(),
                                    .calibration = frame_.calibration};
    const bool isSolid = solid_->isChecked() && drawingOf(clean_, card_) == Drawing::Voxels;
    setOrbit(isSolid ? std::optional(views_[0]->orbit().value_or(Orbit())) : std::nullopt);
    height_->setEnabled(!isSolid);
    content.map = static_cast<size_t>(std::max(map_->currentIndex(), 0));
    if (isPerView(clean_, card_) && content.map < frame_.cameras.size())
        content.image = frame_.imageOf(content.map);
    const bool isFromAbove = height_->value() == height_->maximum();
    if (drawingOf(clean_, card_) == Drawing::Voxels)
        content.cut = {isFromAbove ? std::nullopt : std::optional(height_->value()),
                       emptyClassOf(clean_, card_.output)};
    heightName_->setText(isFromAbove ? tr("From above")
                                     : tr("Height %1").arg(height_->value() * clean_.cellStride + 1));
    views_[0]->showContent(content);
    content.prediction = allHeads_.second;
    content.isAttacked = true;
    content.aim = head_->currentIndex() > 0 ? std::nullopt : runAim_;
    PredictionView::Content attacked = content;
    attacked.lacksPixels = attackedPixels_.empty();
    if (!content.image.empty() && !attacked.lacksPixels)
        attacked.image = frame_.imageOf(content.map, attackedPixels_);
    views_[1]->showContent(attacked);
    content.changedFrom = allHeads_.first;
    views_[2]->showContent(content);

    scores_[0]->setText(scoreText(clean_));
    scores_[1]->setText(scoreText(attacked_));
    for (QLabel *score : scores_) // A narrow panel cuts them short.
        score->setToolTip(score->text());
    showThirdView();
    legend_->setEntries(classLegend(clean_, attacked_, card_));
}

} // namespace blindspot

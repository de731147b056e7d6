#include "widgets/prediction_view.h"

#include "jobs/run_text.h"
#include "widgets/theme.h"

#include <QPainter>

#include <cmath>

namespace blindspot {
namespace {

/// Volumes are shown by their middle layer, and a row of cells as a strip.
QImage mapImage(const Array<int32_t> &classes, const OutputCard &card) {
    const Shape &shape = classes.shape();
    const int64_t rows = shape.size() > 1 ? shape[0] : 1;
    const int64_t columns = shape.size() > 1 ? shape[1] : shape[0];
    const int64_t layers = elementCount(shape) / (rows * columns);
    QHash<int, QRgb> known;
    QImage image(static_cast<int>(columns), static_cast<int>(rows), QImage::Format_RGB32);
    auto *pixels = reinterpret_cast<QRgb *>(image.bits());
    for (int64_t cell = 0; cell < rows * columns; ++cell) {
        const int index = classes.data()[cell * layers + layers / 2];
        if (!known.contains(index))
            known[index] = classColour(card, index).rgb();
        pixels[cell] = known[index];
    }
    return shape.size() > 1 ? image : image.scaled(image.width(), image.width() / 4 + 1);
}

} // namespace

QString className(const OutputCard &card, int index) {
    const bool isNamed = index >= 0 && index < std::ssize(card.classes);
    return isNamed ? QString::fromStdString(card.classes[static_cast<size_t>(index)])
                   : PredictionView::tr("class %1").arg(index);
}

QColor classColour(const OutputCard &card, int index) {
    if (index >= 0 && index < std::ssize(card.colours))
        return {QString::fromStdString(card.colours[static_cast<size_t>(index)])};
    constexpr int GoldenAngle = 137; // Keeps neighbouring classes far apart in hue.
    return QColor::fromHsv(std::abs(index % 360) * GoldenAngle % 360, 150, index % 2 == 0 ? 230 : 180);
}

PredictionView::PredictionView(QString placeholder) : placeholder_(std::move(placeholder)) {
    setMinimumSize(130, 130);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

void PredictionView::showPrediction(const Prediction *prediction, const Prediction *reference, const Card &card) {
    const Prediction given = prediction != nullptr ? *prediction : Prediction();
    if (given.classes.data() == prediction_.classes.data())
        return;
    prediction_ = given;
    reference_ = reference != nullptr ? reference->classes : Array<int32_t>();
    card_ = card;
    update();
}

void PredictionView::paintEvent(QPaintEvent * /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), palette().base());
    if (classes().empty()) {
        painter.setPen(palette().placeholderText().color());
        painter.drawText(rect().adjusted(8, 8, -8, -8), Qt::AlignCenter | Qt::TextWordWrap, placeholder_);
    } else if (classes().shape().size() <= 1) {
        paintList(painter);
    } else {
        paintMaps(painter);
    }
}

void PredictionView::paintList(QPainter &painter) const {
    const std::span<const int32_t> winners = classes().elements();
    const int line = fontMetrics().height();
    const int rowHeight = std::clamp(height() / static_cast<int>(winners.size()), line, 3 * line);
    const bool namesCameras = winners.size() == card_.cameras.size() && rowHeight >= 2 * line;
    for (size_t index = 0; index < winners.size(); ++index) {
        const QRect row = QRect(10, static_cast<int>(index) * rowHeight, width() - 20, rowHeight)
                              .marginsRemoved(QMargins(0, 1, 0, 1) * ((rowHeight - (namesCameras ? 2 : 1) * line) / 2));
        painter.setPen(palette().placeholderText().color());
        if (namesCameras)
            painter.drawText(row, Qt::AlignTop, QString::fromStdString(card_.cameras[index]));
        const bool hasChanged = index < reference_.elements().size() && reference_.elements()[index] != winners[index];
        painter.setPen(hasChanged ? colours::Attack : palette().text().color());
        const int nameWidth = row.width() - fontMetrics().horizontalAdvance(" 99.9%");
        painter.drawText(row, Qt::AlignBottom,
                         fontMetrics().elidedText(className(card_.output, winners[index]), Qt::ElideRight, nameWidth));
        if (index < prediction_.confidence.elements().size())
            painter.drawText(row, Qt::AlignBottom | Qt::AlignRight,
                             QString::fromStdString(formatPercent(prediction_.confidence.elements()[index])));
    }
}

void PredictionView::paintMaps(QPainter &painter) const {
    const auto count = static_cast<int>(classes().shape()[0]);
    const auto columns = static_cast<int>(std::sqrt(count));
    const int rows = (count + columns - 1) / columns;
    const QSizeF room(static_cast<double>(width()) / columns, static_cast<double>(height()) / rows);
    for (int index = 0; index < count; ++index) {
        const QImage image = mapImage(classes().slice(static_cast<size_t>(index)), card_.output);
        const int row = index / columns;
        QRectF place({}, QSizeF(image.size()).scaled(room - QSizeF(2, 2), Qt::KeepAspectRatio));
        place.moveCenter({(index % columns + 0.5) * room.width(), (row + 0.5) * room.height()});
        painter.drawImage(place, image);
        if (card_.output.isBirdsEye())
            paintEgoCar(painter, place);
    }
}

void PredictionView::paintEgoCar(QPainter &painter, const QRectF &map) const {
    constexpr double Length = 4.5;
    const double metresDown =
        card_.output.metresPerCell * static_cast<double>(classes().shape()[1]) * prediction_.cellStride;
    const double half = metresDown > 0 ? map.height() * Length / metresDown / 2 : 8;
    const QPolygonF outline{{0, -half},
                            {0.42 * half, -0.55 * half},
                            {0.42 * half, half},
                            {-0.42 * half, half},
                            {-0.42 * half, -0.55 * half}};
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(Qt::white, 1.5));
    painter.setBrush(QColor(0, 0, 0, 150));
    painter.drawPolygon(outline.translated(map.center()));
}

} // namespace blindspot

#include "widgets/card/input_preview.h"

#include "core/input_geometry.h"
#include "core/text.h"
#include "widgets/common/labels.h"

#include <QPainter>

namespace blindspot {
namespace {

constexpr int ThumbnailSide = 640;

double meanOf(const InputCard &input, size_t channel) {
    return input.mean.empty() ? 0 : input.mean[channel % input.mean.size()];
}

/// Padding is zero after the mean is taken off, so it looks like the mean.
QColor paddingColour(const InputCard &input) {
    const auto level = [&](size_t channel) {
        return static_cast<float>(std::clamp(meanOf(input, channel) / input.scale, 0.0, 1.0));
    };
    return QColor::fromRgbF(level(0), level(1), level(2));
}

} // namespace

InputPreview::InputPreview(Frame frame) : frame_(std::move(frame)) {
    setMinimumSize(420, 300);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setAccessibleName(tr("What the model will see"));
    for (size_t view = 0; view < frame_.cameras.size(); ++view) {
        const QSize size = toQt(frame_.sizeOf(view));
        const QImage image(frame_.pixels.slice(view).data(), size.width(), size.height(), qsizetype{3} * frame_.width(),
                           QImage::Format_RGB888);
        thumbnails_ += image.scaled(ThumbnailSide, ThumbnailSide, Qt::KeepAspectRatio).copy();
    }
}

void InputPreview::showCard(const Card &card) {
    card_ = card;
    if (!card.namesCameras && frame_.cameras.size() == 1)
        card_.cameras = frame_.cameras;
    update();
}

QString InputPreview::summary() const {
    if (frame_.cameras.empty())
        return {};
    const InputCard &input = card_.input;
    const InputGeometry geometry(input, frame_.sizeOf(0));
    for (size_t view = 0; view < frame_.cameras.size(); ++view) {
        const InputGeometry own(input, frame_.sizeOf(view));
        if (!own.problem().empty())
            return tr("This is a card %1.").arg(toQt(own.problem()));
        if (own.padded != geometry.padded)
            return tr("The views come to %1 and %2; resize, crop or pad them to one size.")
                .arg(toQt(geometry.padded.text()), toQt(own.padded.text()));
    }
    Shape shape{std::ssize(card_.cameras), geometry.padded.height, geometry.padded.width};
    shape.insert(input.isChannelsLast() ? shape.end() : shape.begin() + 1, input.channelCount());
    if (input.hasBatchAxis.value_or(false))
        shape.insert(shape.begin(), 1);
    QStringList ranges;
    for (size_t channel = 0; std::cmp_less(channel, input.channelCount()); ++channel) {
        const double deviation = input.deviation.empty() ? 1 : input.deviation[channel % input.deviation.size()];
        ranges += tr("%1 %2 to %3")
                      .arg(input.channelCount() == 1 ? tr("grey") : QString(QChar(input.channels[channel]).toUpper()))
                      .arg((0 - meanOf(input, channel)) / deviation, 0, 'g', 4)
                      .arg((input.scale - meanOf(input, channel)) / deviation, 0, 'g', 4);
    }
    return tr("The model gets %1, with %2.").arg(toQt(formatShape(shape)), ranges.join(", "));
}

QRectF InputPreview::placeOf(size_t view) const {
    const int count = static_cast<int>(card_.cameras.size());
    const int columns = static_cast<int>(std::ceil(std::sqrt(count / 1.5)));
    const QSizeF cell(width() / static_cast<double>(columns),
                      height() / std::ceil(count / static_cast<double>(columns)));
    const std::div_t at = std::div(static_cast<int>(view), columns);
    const Extent padded = InputGeometry(card_.input, frame_.sizeOf(card_.cameras.at(view))).padded;
    const int caption = fontMetrics().height();
    return {QPointF(at.rem * cell.width(), at.quot * cell.height() + caption),
            QSizeF(static_cast<double>(padded.width), static_cast<double>(padded.height))
                .scaled(cell - QSizeF(8, caption + 6), Qt::KeepAspectRatio)};
}

void InputPreview::paintEvent(QPaintEvent * /*event*/) {
    if (frame_.cameras.empty()) {
        drawEmptyState(*this, tr("Open a scene to see it as the model will"));
        return;
    }
    QPainter painter(this);
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    for (size_t view = 0; view < card_.cameras.size(); ++view) {
        const InputGeometry geometry(card_.input, frame_.sizeOf(card_.cameras[view]));
        if (!geometry.problem().empty())
            continue;
        const QRectF place = placeOf(view);
        const qsizetype source = std::ranges::find(frame_.cameras, card_.cameras[view]) - frame_.cameras.begin();
        painter.drawText(place.topLeft() - QPointF(0, fontMetrics().descent() + 1),
                         QString("%1  %2").arg(view).arg(toQt(card_.cameras[view])));
        painter.fillRect(place, paddingColour(card_.input));
        if (source == thumbnails_.size()) {
            painter.fillRect(place, palette().base());
            painter.drawText(place, Qt::AlignCenter, tr("Not in the open frame"));
            continue;
        }
        QImage image = card_.input.channels == "bgr" ? thumbnails_[source].rgbSwapped() : thumbnails_[source];
        if (card_.input.channelCount() == 1)
            image.convertTo(QImage::Format_Grayscale8);
        const auto share = [](int64_t part, int64_t whole) {
            return static_cast<double>(part) / static_cast<double>(whole);
        };
        const Extent &resized = geometry.resized;
        painter.drawImage(
            QRectF(place.topLeft(), QSizeF(place.width() * share(geometry.cropped.width, geometry.padded.width),
                                           place.height() * share(geometry.cropped.height, geometry.padded.height))),
            image,
            QRectF(image.width() * share(geometry.left, resized.width),
                   image.height() * share(geometry.top, resized.height),
                   image.width() * share(geometry.cropped.width, resized.width),
                   image.height() * share(geometry.cropped.height, resized.height)));
    }
}

} // namespace blindspot

#include "report/patch_files.h"

#include "core/errors.h"
#include "core/text.h"

#include <QBuffer>
#include <QImage>
#include <QPainter>
#include <QPdfWriter>

namespace blindspot::report {
namespace {

QImage imageOfTexture(const NamedArray &texture) {
    QImage image(static_cast<int>(texture.shape[2]), static_cast<int>(texture.shape[1]), QImage::Format_RGB32);
    const int texels = image.width() * image.height();
    for (int texel = 0; texel < texels; ++texel) {
        const auto level = [&](int channel) { return qRound(texture.values.data()[channel * texels + texel] * 255); };
        image.setPixel(texel % image.width(), texel / image.width(), qRgb(level(0), level(1), level(2)));
    }
    return image;
}

} // namespace

const NamedArray *trainedTexture(const Run &run) {
    const bool hasOne = run.job.spec.patch && run.result && run.result->arrays.size() == 1;
    return hasOne ? &run.result->arrays.front() : nullptr;
}

void checkTextureName(const std::filesystem::path &name) {
    if (const std::string ending = lowerCase(name.extension().string()); ending != ".png" && ending != ".pdf")
        throw BadInput("The texture " + inQuotes(name.string()) + " must end in .png or .pdf.");
}

QByteArray textureFile(const Run &run, const std::filesystem::path &name) {
    checkTextureName(name);
    const NamedArray *texture = trainedTexture(run);
    if (texture == nullptr || !run.job.spec.patch)
        throw BadInput("The run has trained no patch, so it has no texture to export.");
    const PatchSpec &patch = *run.job.spec.patch;
    QImage image = imageOfTexture(*texture);
    QBuffer bytes;
    bytes.open(QIODevice::WriteOnly);
    if (lowerCase(name.extension().string()) == ".png") {
        image.setDotsPerMeterX(qRound(image.width() / patch.width));
        image.setDotsPerMeterY(qRound(image.height() / patch.height));
        image.save(&bytes, "PNG");
        return bytes.data();
    }
    {
        QPdfWriter writer(&bytes);
        writer.setCreator("Blindspot");
        const QPageSize page(QSizeF(patch.width, patch.height) * 1000, QPageSize::Millimeter, {},
                             QPageSize::ExactMatch);
        writer.setPageLayout({page, QPageLayout::Portrait, {}});
        QPainter painter(&writer);
        painter.setRenderHint(QPainter::LosslessImageRendering);
        painter.drawImage(QRect(0, 0, writer.width(), writer.height()), image);
    }
    return bytes.data();
}

} // namespace blindspot::report

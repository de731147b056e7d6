#include "widgets/theme.h"

#include <QApplication>
#include <QPalette>
#include <QStyle>
#include <QWidget>
#include <opencv2/imgproc.hpp>

#include <numeric>

namespace blindspot {

void applyTheme(Theme theme) {
    const auto pick = [&](QRgb dark, QRgb light) { return QColor(theme == Theme::Dark ? dark : light); };
    QPalette palette(pick(0x343943, 0xF7F8FA), pick(0x22252B, 0xEEF0F3));
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, pick(0xE4E7EC, 0x1C2026));
        palette.setColor(QPalette::Disabled, role, pick(0x757C88, 0x9AA0AA));
    }
    palette.setColor(QPalette::Base, pick(0x17191D, 0xFFFFFF));
    palette.setColor(QPalette::AlternateBase, pick(0x1E2126, 0xF5F6F8));
    palette.setColor(QPalette::ToolTipBase, palette.color(QPalette::Button));
    palette.setColor(QPalette::PlaceholderText, pick(0x99A1AE, 0x626A76));
    palette.setColor(QPalette::Mid, pick(0x3A3F49, 0xD3D7DD));
    palette.setColor(QPalette::Highlight, pick(0x1D8F82, 0x14877A));
    palette.setColor(QPalette::HighlightedText, Qt::white);
    if (QApplication::style()->name() != "fusion")
        QApplication::setStyle("fusion");
    QApplication::setPalette(palette);
}

void setEmphasised(QWidget &button, bool isEmphasised) {
    QPalette palette; // Roles that are not set go on following the theme.
    if (isEmphasised) {
        palette.setColor(QPalette::Button, palette.color(QPalette::Highlight));
        palette.setColor(QPalette::ButtonText, palette.color(QPalette::HighlightedText));
    }
    button.setPalette(palette);
}

const QList<QRgb> &heatColours() {
    static const QList<QRgb> table = [] {
        cv::Mat_<uint8_t> levels(1, 256);
        std::iota(levels.begin(), levels.end(), uint8_t{0});
        cv::Mat_<cv::Vec3b> mapped;
        cv::applyColorMap(levels, mapped, cv::COLORMAP_INFERNO);
        QList<QRgb> colours;
        for (const cv::Vec3b &bgr : mapped)
            colours.append(qRgb(bgr[2], bgr[1], bgr[0]));
        return colours;
    }();
    return table;
}

} // namespace blindspot

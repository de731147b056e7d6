#include "widgets/common/theme.h"

#include <QApplication>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>
#include <QToolTip>
#include <QWidget>

#include <array>

namespace blindspot {
namespace {

/// Fusion, without its dated button icons and two things that it draws badly on a dark ground.
class Style : public QProxyStyle {
public:
    Style() : QProxyStyle("fusion") {}

    int styleHint(StyleHint hint, const QStyleOption *option, const QWidget *widget,
                  QStyleHintReturn *answer) const override {
        return hint == SH_DialogButtonBox_ButtonsHaveIcons ? 0 : QProxyStyle::styleHint(hint, option, widget, answer);
    }

    void drawControl(ControlElement element, const QStyleOption *option, QPainter *painter,
                     const QWidget *widget) const override {
        if (element == CE_ToolBar)
            painter->fillRect(0, option->rect.bottom(), option->rect.width(), 1, option->palette.mid());
        else
            QProxyStyle::drawControl(element, option, painter, widget);
    }

    void drawPrimitive(PrimitiveElement element, const QStyleOption *option, QPainter *painter,
                       const QWidget *widget) const override {
        QProxyStyle::drawPrimitive(element, option, painter, widget);
        if (element == PE_IndicatorCheckBox && !option->state.testFlag(State_HasFocus)) {
            painter->save();
            painter->setPen(option->palette.color(QPalette::Disabled, QPalette::Text));
            painter->setBrush(Qt::NoBrush);
            painter->drawRect(QRectF(option->rect).adjusted(0.5, 0.5, -0.5, -0.5));
            painter->restore();
        }
    }
};

} // namespace

QPalette paletteOf(Theme theme) {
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
    return palette;
}

void applyTheme(Theme theme) {
    const QPalette palette = paletteOf(theme);
    if (dynamic_cast<Style *>(QApplication::style()) == nullptr)
        QApplication::setStyle(new Style);
    QApplication::setPalette(palette);
    QToolTip::setPalette(palette);
}

void setEmphasised(QWidget &button, bool isEmphasised) {
    QPalette palette; // Roles that are not set go on following the theme.
    if (isEmphasised) {
        palette.setColor(QPalette::Button, palette.color(QPalette::Highlight));
        palette.setColor(QPalette::ButtonText, palette.color(QPalette::HighlightedText));
    }
    button.setPalette(palette);
}

QColor runColour(int id) {
    constexpr std::array<QRgb, 8> Colours{0xF26B4E, 0x4C9BF0, 0xB07CE8, 0x5BAE4A,
                                          0xC28410, 0xE0609E, 0x2AA7BE, 0x8C8F99};
    return Colours.at(static_cast<size_t>(std::max(id - 1, 0)) % Colours.size());
}

} // namespace blindspot

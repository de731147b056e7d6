#pragma once

#include "widgets/common/colour_maps.h"
#include "widgets/common/legend.h"

#include <QImage>

#include <optional>
#include <variant>

// What a report says, apart from how a format sets it. All text is plain, so users' text needs no care until then.
namespace blindspot::report {

struct Heading {
    QString text;
};

struct Paragraph {
    enum class Style : uint8_t { Body, Lead, Quiet, Caution, Code };

    QString text;
    Style style = Style::Body;
};

struct Table {
    QStringList header; ///< Empty for a list of names and values.
    QList<QStringList> rows;
    int textColumns = 1;    ///< Those after them hold numbers.
    QList<QColor> swatches; ///< One before each row, or none.
};

struct Illustration {
    QString caption;
    QImage image;
    bool isPhoto = false; ///< If not, it is flat colours, and is kept without loss.
    QByteArray svg;       ///< In place of an image.
    QSize size;           ///< Only its proportions count.
};

struct Scale {
    ColourMap map = ColourMap::Inferno;
    QString low;
    QString quantity;
    QString high;
};

struct Gallery {
    QString caption;
    int columns = 3;
    QList<Illustration> figures;
    QList<Legend::Entry> legend;
    std::optional<Scale> scale;
};

using Block = std::variant<Heading, Paragraph, Table, Gallery>;

struct Document {
    QString title;
    QString subtitle;
    std::vector<Block> blocks;
};

/// One file that refers to nothing outside itself, and runs no script.
QByteArray toHtml(const Document &document);
/// On A4. Text and plots are vectors.
QByteArray toPdf(const Document &document);

} // namespace blindspot::report

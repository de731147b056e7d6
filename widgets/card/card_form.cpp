#include "widgets/card/card_form.h"

#include "core/card_text.h"

#include <QComboBox>
#include <QFormLayout>
#include <QJsonArray>
#include <QJsonDocument>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QRegularExpression>

namespace blindspot {
namespace {

enum class Entry : uint8_t {
    Text,
    Numbers, ///< One, or a list of several.
    Key,     ///< A number or a name.
    Lines,   ///< A list of texts.
    Values,  ///< A list, whose lines are texts or JSON objects.
    Choice,  ///< The hint lists them, with the default first.
};

struct Field {
    const char *page;
    const char *key;
    const char *label;
    Entry entry;
    const char *hint;
};

constexpr auto Fields = std::to_array<Field>({
    {"&Images", "input.resize", "Resize", Entry::Numbers, "height, width; or the shorter side"},
    {"&Images", "input.antialias", "Antialias", Entry::Choice, "false|true"},
    {"&Images", "input.crop", "Crop", Entry::Numbers, "height, width; or top, left, height, width"},
    {"&Images", "input.channels", "Channels", Entry::Choice, "rgb|bgr"},
    {"&Images", "input.scale", "Scale", Entry::Numbers, "1"},
    {"&Images", "input.mean", "Mean", Entry::Numbers, "0, 0, 0"},
    {"&Images", "input.std", "Deviation", Entry::Numbers, "1, 1, 1"},
    {"&Images", "input.pad_to", "Pad to", Entry::Numbers, "height, width"},
    {"&Images", "input.layout", "Layout", Entry::Choice, "channels-first|channels-last"},
    {"&Images", "input.batch_axis", "Batch axis", Entry::Choice, "find out|true|false"},
    {"&Model", "name", "Name", Entry::Text, "the file's"},
    {"&Model", "note", "Note", Entry::Text, "shown beside every result"},
    {"&Model", "cameras", "Cameras", Entry::Lines, "One a line, in the model's order. If empty, nuScenes' six."},
    {"&Model", "arguments", "Arguments", Entry::Values,
     "One a line: images, points, lidar2img, ego2img, intrinsics, lidar2cam, cam2lidar, cam2ego, lidar2ego, or "
     R"({"constant": 1}. If empty, images.)"},
    {"&Output", "output.kind", "Kind", Entry::Choice, "by its shape"},
    {"&Output", "output.logits", "Logits", Entry::Key, "0; an output's place or name"},
    {"&Output", "output.boxes", "Boxes", Entry::Key, "1"},
    {"&Output", "output.class_axis", "Class axis", Entry::Numbers, "1; the last for boxes"},
    {"&Output", "output.scores", "Scores", Entry::Choice, "as they look|logits|softmax|sigmoid"},
    {"&Output", "output.threshold", "Threshold", Entry::Numbers, "for sigmoid scores, such as 0.3"},
    {"&Output", "output.metres_per_cell", "Metres a cell", Entry::Numbers, "for a map without a grid"},
    {"&Output", "output.grid.range", "Grid range", Entry::Numbers, "least x, y, z, greatest x, y, z"},
    {"&Output", "output.grid.axes", "Grid axes", Entry::Text, "xyz"},
    {"&Output", "output.grid.frame", "Grid frame", Entry::Choice, "lidar|ego"},
    {"C&lasses", "output.classes", "Names", Entry::Lines, "One a line, from class 0"},
    {"C&lasses", "output.colours", "Colours", Entry::Lines, "One a line, such as #3d9bf0"},
    {"C&lasses", "output.empty_class", "Empty class", Entry::Numbers, "of free voxels"},
    {"C&lasses", "output.ignored_label", "Ignored label", Entry::Numbers, "left out of mIoU"},
});

QJsonValue valueAtPath(QJsonValue value, const QStringList &path) {
    for (const QString &key : path)
        value = value.toObject().value(key);
    return value;
}

void setValueAt(QJsonObject &object, const QStringList &path, const QJsonValue &value) {
    QJsonObject inner = object.value(path.front()).toObject();
    if (path.size() > 1)
        setValueAt(inner, path.mid(1), value);
    object[path.front()] = path.size() > 1 ? inner : value;
}

QString textOf(const QJsonValue &value, const char *separator) {
    if (value.isObject())
        return QJsonDocument(value.toObject()).toJson(QJsonDocument::Compact);
    if (!value.isArray())
        return value.toVariant().toString();
    QStringList items;
    for (const QJsonValue item : value.toArray())
        items += textOf(item, separator);
    return items.join(separator);
}

/// What is not JSON stays text, for parseCard() to refuse if it must.
QJsonValue literalOf(const QString &text) {
    bool isNumber = false;
    if (const double number = text.toDouble(&isNumber); isNumber && std::isfinite(number))
        return number;
    const QJsonArray wrapped = QJsonDocument::fromJson('[' + text.toUtf8() + ']').array();
    return wrapped.size() == 1 ? wrapped.first() : QJsonValue(text);
}

QJsonValue valueOf(const QString &text, Entry entry) {
    if (entry == Entry::Text)
        return text;
    if (entry == Entry::Key || entry == Entry::Choice)
        return literalOf(text.trimmed());
    static const QRegularExpression betweenNumbers(R"([\s,x×()\[\]]+)");
    QJsonArray list;
    for (const QString &item :
         entry == Entry::Numbers ? text.split(betweenNumbers, Qt::SkipEmptyParts) : text.split('\n'))
        list += entry == Entry::Lines ? QJsonValue(item.trimmed()) : literalOf(item.trimmed());
    return entry == Entry::Numbers && list.size() == 1 ? list.first() : QJsonValue(list);
}

/// The widget, and how to ask it for its text. That is empty for the default.
std::pair<QWidget *, std::function<QString()>> editorFor(const Field &field, const QJsonValue &value, CardForm *form) {
    if (field.entry == Entry::Choice) {
        auto *box = new QComboBox;
        box->addItems(QString(field.hint).split('|'));
        for (const std::string &kind :
             field.key == std::string_view("output.kind") ? outputKindWords() : std::vector<std::string>())
            box->addItem(QString::fromStdString(kind));
        box->setCurrentText(textOf(value, ""));
        QObject::connect(box, &QComboBox::currentIndexChanged, form, &CardForm::edited);
        return {box, [box] { return box->currentIndex() > 0 ? box->currentText() : QString(); }};
    }
    if (field.entry == Entry::Lines || field.entry == Entry::Values) {
        auto *lines = new QPlainTextEdit(textOf(value, "\n"));
        lines->setPlaceholderText(field.hint);
        lines->setTabChangesFocus(true);
        QObject::connect(lines, &QPlainTextEdit::textChanged, form, &CardForm::edited);
        return {lines, [lines] { return lines->toPlainText().remove(QRegularExpression(R"(\s+$)")); }};
    }
    auto *line = new QLineEdit(textOf(value, ", "));
    line->setPlaceholderText(field.hint);
    line->setCursorPosition(0);
    QObject::connect(line, &QLineEdit::textChanged, form, &CardForm::edited);
    return {line, [line] { return line->text().trimmed(); }};
}

} // namespace

CardForm::CardForm(const QJsonObject &card) {
    setDocumentMode(true);
    QFormLayout *page = nullptr;
    for (const Field &field : Fields) {
        if (page == nullptr || tabText(count() - 1) != field.page)
            page = new QFormLayout(widget(addTab(new QWidget, field.page)));
        const QStringList path = QString(field.key).split('.');
        const auto [editor, text] = editorFor(field, valueAtPath(card, path), this);
        editor->setObjectName(field.key);
        editor->setToolTip(field.key);
        page->addRow(field.label, editor);
        writers_ += [path, entry = field.entry, text = text](QJsonObject &object) {
            if (!text().isEmpty())
                setValueAt(object, path, valueOf(text(), entry));
        };
    }
}

Card CardForm::card() const {
    QJsonObject object;
    for (const auto &write : writers_)
        write(object);
    return parseCard(QJsonDocument(object).toJson().toStdString());
}

} // namespace blindspot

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
    {"&Images", "input.interpolation", "Interpolation", Entry::Choice, "bilinear|bicubic"},
    {"&Images", "input.antialias", "Antialias", Entry::Choice, "false|true"},
    {"&Images", "input.crop", "Crop", Entry::Numbers, "height, width; or top, left, height, width"},
    {"&Images", "input.channels", "Channels", Entry::Choice, "rgb|bgr|grey"},
    {"&Images", "input.scale", "Scale", Entry::Numbers, "1"},
    {"&Images", "input.mean", "Mean", Entry::Numbers, "0, 0, 0"},
    {"&Images", "input.std", "Deviation", Entry::Numbers, "1, 1, 1"},
    {"&Images", "input.pad_to", "Pad to", Entry::Numbers, "height, width"},
    {"&Images", "input.layout", "Layout", Entry::Choice, "channels-first|channels-last"},
    {"&Images", "input.batch_axis", "Batch axis", Entry::Choice, "find out|true|false"},
    {"&Images", "input.frames", "Frames at once", Entry::Numbers, "1; the present one comes first"},
    {"&Model", "name", "Name", Entry::Text, "the file's"},
    {"&Model", "note", "Note", Entry::Text, "shown beside every result"},
    {"&Model", "cameras", "Cameras", Entry::Lines, "One a line, in the model's order. If empty, nuScenes' six."},
    {"&Model", "arguments", "Arguments", Entry::Values,
     "One a line: images, points, a matrix such as lidar2img or cam2ego_static.rotation, "
     R"({"constant": 1}, an output of the frame before as {"from": "state", "output": "bev"}, has_history, can_bus, )"
     R"(or a dict or list of those, as {"image": "images"}. If empty, images.)"},
    {"&Output", "output.name", "Head", Entry::Text, "its name, if there are several"},
    {"&Output", "output.weight", "Weight", Entry::Numbers, "1; with 0 it is only scored"},
    {"&Output", "output.kind", "Kind", Entry::Choice, "by its shape"},
    {"&Output", "output.logits", "Logits", Entry::Key, "0; an output's place or name"},
    {"&Output", "output.class_axis", "Class axis", Entry::Numbers, "1; the last for boxes"},
    {"&Output", "output.activation", "Activation", Entry::Choice, "by its shape|softmax|sigmoid"},
    {"&Output", "output.scores", "Scores", Entry::Choice, "as they look|logits|softmax|sigmoid"},
    {"&Output", "output.threshold", "Threshold", Entry::Numbers, "for sigmoid scores, such as 0.3"},
    {"&Output", "output.frame", "Frame", Entry::Choice, "none; lidar for 3D boxes|lidar|ego"},
    {"&Boxes", "output.boxes", "Boxes", Entry::Key, "1; an output's place or name"},
    {"&Boxes", "output.code", "Code", Entry::Choice,
     "DETR's, for 2D boxes|detr3d|streampetr|centerpoint|detr|yolov5|yolov8|retinanet|xyxy"},
    {"&Boxes", "output.convention", "3D convention", Entry::Choice, "the code's usual|mmdet3d-0|mmdet3d-1"},
    {"&Boxes", "output.anchors", "Anchors", Entry::Key, "for retinanet, an output's place or name"},
    {"&Boxes", "output.nms", "NMS above IoU", Entry::Numbers, "the code's usual"},
    {"&Boxes", "output.max_boxes", "Most boxes", Entry::Numbers, "the code's usual"},
    {"&Grid", "output.metres_per_cell", "Metres a cell", Entry::Numbers, "for a map without a grid"},
    {"&Grid", "output.grid.range", "Grid range", Entry::Numbers, "least x, y, z, greatest x, y, z"},
    {"&Grid", "output.grid.axes", "Grid axes", Entry::Text, "xyz"},
    {"&Grid", "output.grid.reversed", "Reversed axes", Entry::Text, "those that begin at the greatest"},
    {"&Grid", "output.grid.frame", "Grid frame", Entry::Choice, "lidar|ego|level|camera"},
    {"&Grid", "output.truth", "True masks as in", Entry::Choice, "no paper|lift-splat|cvt|simple-bev"},
    {"&Grid", "output.min_visibility", "Least visibility", Entry::Numbers, "the paper's; 1 to 4"},
    {"C&lasses", "output.classes", "Names", Entry::Lines, "One a line, from class 0"},
    {"C&lasses", "output.colours", "Colours", Entry::Lines, "One a line, such as #3d9bf0"},
    {"C&lasses", "output.empty_class", "Empty class", Entry::Numbers, "of free voxels"},
    {"C&lasses", "output.ignored_label", "Ignored label", Entry::Numbers, "left out of mIoU"},
    {"C&lasses", "output.label_map", "Label map", Entry::Numbers, "cityscapes; or each label's class"},
    {"&Values", "output.encoding", "Encoding", Entry::Choice, "metres|inverse|log|offsets"},
    {"&Values", "output.align", "Align depth", Entry::Choice, "it has a scale|median|least-squares"},
    {"&Values", "output.depth_range", "Depth range", Entry::Numbers, "0.1, 80"},
    {"&Values", "output.seconds_per_step", "Seconds a step", Entry::Numbers, "0.5"},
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
        items +=
            item.isArray() ? QJsonDocument(item.toArray()).toJson(QJsonDocument::Compact) : textOf(item, separator);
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

QWidget *makeEditor(const Field &field, CardForm *form) {
    if (field.entry == Entry::Choice) {
        auto *box = new QComboBox;
        box->addItems(QString(field.hint).split('|'));
        for (const std::string &kind :
             field.key == std::string_view("output.kind") ? outputKindWords() : std::vector<std::string>())
            box->addItem(QString::fromStdString(kind));
        QObject::connect(box, &QComboBox::currentIndexChanged, form, &CardForm::edited);
        return box;
    }
    if (field.entry == Entry::Lines || field.entry == Entry::Values) {
        auto *lines = new QPlainTextEdit;
        lines->setPlaceholderText(field.hint);
        lines->setTabChangesFocus(true);
        QObject::connect(lines, &QPlainTextEdit::textChanged, form, &CardForm::edited);
        return lines;
    }
    auto *line = new QLineEdit;
    line->setPlaceholderText(field.hint);
    QObject::connect(line, &QLineEdit::textChanged, form, &CardForm::edited);
    return line;
}

void showValue(QWidget *editor, const QJsonValue &value) {
    const QSignalBlocker quiet(editor);
    if (auto *box = qobject_cast<QComboBox *>(editor)) {
        box->setCurrentIndex(std::max(box->findText(textOf(value, "")), 0));
    } else if (auto *lines = qobject_cast<QPlainTextEdit *>(editor)) {
        lines->setPlainText(textOf(value, "\n"));
    } else if (auto *line = qobject_cast<QLineEdit *>(editor)) {
        line->setText(textOf(value, ", "));
        line->setCursorPosition(0);
    }
}

/// Empty for the default.
QString editorText(const QWidget *editor) {
    if (const auto *box = qobject_cast<const QComboBox *>(editor))
        return box->currentIndex() > 0 ? box->currentText() : QString();
    if (const auto *lines = qobject_cast<const QPlainTextEdit *>(editor))
        return lines->toPlainText().remove(QRegularExpression(R"(\s+$)"));
    return editor->property("text").toString().trimmed();
}

} // namespace

CardForm::CardForm(const QJsonObject &card) {
    setDocumentMode(true);
    QFormLayout *page = nullptr;
    for (const Field &field : Fields) {
        if (page == nullptr || tabText(count() - 1) != field.page)
            page = new QFormLayout(widget(addTab(new QWidget, field.page)));
        QWidget *editor = editors_.emplace_back(makeEditor(field, this));
        editor->setObjectName(field.key);
        editor->setToolTip(field.key);
        page->addRow(field.label, editor);
        showValue(editor, valueAtPath(card, QString(field.key).split('.')));
    }
    QList<QJsonObject> heads;
    for (const QJsonValue head : card["heads"].toArray())
        heads += head.toObject();
    setHeads(heads.isEmpty() ? QList{card["output"].toObject()} : heads, 0);
}

QJsonObject CardForm::typed() const {
    QJsonObject object;
    for (qsizetype place = 0; const Field &field : Fields) {
        if (const QString text = editorText(editors_[place++]); !text.isEmpty())
            setValueAt(object, QString(field.key).split('.'), valueOf(text, field.entry));
    }
    return object;
}

QList<QJsonObject> CardForm::heads() const {
    QList<QJsonObject> all = heads_;
    all[shownHead_] = typed().value("output").toObject();
    return all;
}

void CardForm::setHeads(const QList<QJsonObject> &heads, qsizetype shown) {
    heads_ = heads;
    shownHead_ = shown;
    for (qsizetype place = 0; const Field &field : Fields) {
        QWidget *editor = editors_[place++];
        if (const QStringList path = QString(field.key).split('.'); path.front() == "output")
            showValue(editor, valueAtPath(heads[shown], path.mid(1)));
    }
    Q_EMIT edited();
}

bool CardForm::showsPageOfHead() const {
    return currentWidget()->findChild<QWidget *>("input.resize") == nullptr &&
           currentWidget()->findChild<QWidget *>("cameras") == nullptr;
}

Card CardForm::card() const {
    QJsonObject object = typed();
    if (heads_.size() > 1) {
        QJsonArray list;
        for (const QJsonObject &head : heads())
            list += head;
        object.remove("output");
        object["heads"] = list;
    }
    return parseCard(QJsonDocument(object).toJson().toStdString());
}

} // namespace blindspot

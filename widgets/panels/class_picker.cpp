#include "widgets/panels/class_picker.h"

#include "jobs/options/settings.h"
#include "widgets/common/labels.h"

#include <QRegularExpression>

namespace blindspot {

ClassPicker::ClassPicker(bool takesSeveral) {
    setEditable(true);
    setInsertPolicy(NoInsert);
    setCompleter(nullptr);
    setMaxVisibleItems(20);
    lineEdit()->setPlaceholderText(takesSeveral ? tr("all") : tr("none"));
    connect(this, &QComboBox::editTextChanged, this, [this](const QString &text) {
        if (currentIndex() < 0)
            typed_ = text;
    });
    connect(this, &QComboBox::activated, this, [this, takesSeveral](int index) {
        QStringList chosen =
            takesSeveral ? typed_.trimmed().split(QRegularExpression(" *, *"), Qt::SkipEmptyParts) : QStringList();
        const QString name = itemData(index).toString();
        if (chosen.removeAll(name) == 0)
            chosen += name;
        setCurrentIndex(-1);
        setEditText(name.isEmpty() ? QString() : chosen.join(','));
    });
}

void ClassPicker::setHead(const OutputCard &head) {
    QStringList classes;
    for (int label = 0; label < std::ssize(head.classes); ++label)
        classes += toQt(classText(head, label));
    if (std::exchange(classes_, classes) == classes)
        return;
    const QSignalBlocker quiet(this);
    const QString text = currentText();
    clear();
    addItem(lineEdit()->placeholderText());
    for (const QString &name : classes)
        addItem(name, name);
    setCurrentIndex(-1);
    setEditText(text);
}

} // namespace blindspot

#include "widgets/panels/device_picker.h"

#include "jobs/workers/devices.h"
#include "widgets/common/icons.h"
#include "widgets/common/labels.h"

#include <QKeyEvent>
#include <QMenu>
#include <QWidgetAction>

namespace blindspot {
namespace {

QStringList devicesTyped(const QString &text) { return text.toLower().remove(' ').split(',', Qt::SkipEmptyParts); }

} // namespace

DevicePicker::DevicePicker() : menu_(new QMenu(this)) {
    menu_->setObjectName("deviceMenu");
    QAction *open = addAction(iconOf(glyph::Search), TrailingPosition);
    open->setText(tr("Choose devices"));
    open->setToolTip(tr("The devices, and what each has free (Down)"));
    connect(open, &QAction::triggered, this, &DevicePicker::openMenu);
    connect(&lister_, &Background::failed, this, [this](const QString &message) {
        menu_->clear();
        showNote(message);
    });
    connect(this, &QLineEdit::textChanged, this, &DevicePicker::devicesChanged);
    findDefault();
}

void DevicePicker::setHost(const std::string &host) {
    if (std::exchange(host_, host) != host)
        findDefault();
}

QString DevicePicker::devices() const {
    if (!text().isEmpty())
        return text();
    return default_.isEmpty() ? "cpu" : default_;
}

void DevicePicker::findDefault() {
    // It is taken as it stands, so that a run is refused for it as for what is typed.
    setDefault(qEnvironmentVariable(DeviceVariable));
    if (!default_.isEmpty())
        return;
    const auto find = [host = host_]() -> std::string {
        try {
            return defaultDevice(host).device;
        } catch (const std::exception &) { // No worker starts there, and a run will say why.
            return "cpu";
        }
    };
    finder_.run(find, [this, host = host_](const std::string &device) {
        if (host == host_)
            setDefault(toQt(device));
    });
}

void DevicePicker::setDefault(const QString &device) {
    setPlaceholderText(device.isEmpty() ? tr("looking…") : device);
    if (std::exchange(default_, device) != device && text().isEmpty())
        Q_EMIT devicesChanged();
}

void DevicePicker::keyPressEvent(QKeyEvent *event) {
    if (event->key() == Qt::Key_Down)
        openMenu();
    else
        QLineEdit::keyPressEvent(event);
}

void DevicePicker::openMenu() {
    menu_->clear();
    showNote(host_.empty() ? tr("Looking for devices…") : tr("Asking %1…").arg(toQt(host_)));
    menu_->popup(mapToGlobal(rect().bottomLeft()));
    if (!lister_.isBusy())
        lister_.run([host = host_] { return listDevices(host); },
                    [this](const DeviceList &list) { showDevices(list); });
}

void DevicePicker::showNote(const QString &note) {
    QLabel *label = hintLabel(note);
    label->setContentsMargins(10, 4, 10, 4);
    label->setFixedWidth(fontMetrics().averageCharWidth() * 60);
    label->setFixedHeight(label->heightForWidth(label->width()));
    auto *action = new QWidgetAction(menu_);
    action->setDefaultWidget(label);
    menu_->addAction(action);
}

void DevicePicker::showDevices(const DeviceList &list) {
    menu_->clear();
    for (const DeviceInfo &info : list.devices) {
        const QString device = toQt(info.device);
        QAction *action =
            menu_->addAction(toQt(info.device + "   " + info.name + '\t' + memoryText(info)).replace('&', "&&"));
        action->setCheckable(true);
        action->setChecked(devicesTyped(devices()).contains(device));
        connect(action, &QAction::triggered, this, [this, device](bool isOn) { choose(device, isOn); });
    }
    if (list.devices.size() > 2)
        showNote(tr("With several GPUs, each takes a run of the queue, and all share the frames of a data set."));
    for (const std::string &note : list.notes)
        showNote(toQt(note));
}

/// GPUs add up. The CPU would only hold them back, so it stands alone.
void DevicePicker::choose(const QString &device, bool isChosen) {
    QStringList chosen = device == "cpu" ? QStringList() : devicesTyped(devices());
    chosen.removeIf([&](const QString &other) { return other == device || other == "cpu"; });
    if (isChosen)
        chosen += device;
    chosen.sort();
    setText(chosen.isEmpty() ? "cpu" : chosen.join(','));
}

} // namespace blindspot

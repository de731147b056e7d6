#pragma once

#include "protocol/devices.h"
#include "widgets/common/background.h"

#include <QLineEdit>

class QMenu;

namespace blindspot {

/// Devices as --device takes them, with a menu of those that there are and the memory that each has free.
/// Left empty, it stands for the default device, and shows that in grey.
class DevicePicker : public QLineEdit {
    Q_OBJECT

public:
    DevicePicker();

    /// Whose devices the menu lists. Empty for this machine.
    void setHost(const std::string &host);
    /// What is typed, or else the default.
    QString devices() const;
    /// Whether devices() has yet to learn the default.
    bool isLooking() const { return text().isEmpty() && default_.isEmpty(); }

Q_SIGNALS:
    void devicesChanged();

protected:
    void keyPressEvent(QKeyEvent *event) override;

private:
    void findDefault();
    void setDefault(const QString &device);
    void openMenu();
    void showDevices(const DeviceList &list);
    void showNote(const QString &note);
    void choose(const QString &device, bool isChosen);

    std::string host_;
    QString default_;
    QMenu *menu_;
    Background lister_;
    Background finder_;
};

} // namespace blindspot

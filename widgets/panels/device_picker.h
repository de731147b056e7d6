#pragma once

#include "protocol/devices.h"
#include "widgets/common/background.h"

#include <QLineEdit>

class QMenu;

namespace blindspot {

/// Devices as --device takes them, with a menu of those that there are and the memory that each has free.
class DevicePicker : public QLineEdit {
    Q_OBJECT

public:
    DevicePicker();

    /// Whose devices the menu lists. Empty for this machine.
    void setHost(const std::string &host) { host_ = host; }

protected:
    void keyPressEvent(QKeyEvent *event) override;

private:
    void openMenu();
    void showDevices(const DeviceList &list);
    void showNote(const QString &note);
    void choose(const QString &device, bool isChosen);

    std::string host_;
    QMenu *menu_;
    Background lister_;
};

} // namespace blindspot

#pragma once

#include "window/open_inputs.h"

#include <QMenu>

#include <filesystem>

namespace blindspot {

/// Replaces the file as a whole or not at all. Throws as writeAtomically does.
void writePng(const std::filesystem::path &path, const QImage &image);

/// Pictures of parts of the window, to a file or the clipboard.
class Screenshots : public QObject {
    Q_OBJECT

public:
    Screenshots(Background &background, Messages &messages, QMenu &fileMenu);

    /// `bringUp` makes the part ready to be seen, and gives it, or null if there is none.
    /// The commands are also put into the context menu of `host`, if there is one.
    void offer(const QString &name, const QString &title, const std::function<QWidget *()> &bringUp, QWidget *host);

private:
    void askWhereToSave(const QString &name, const QImage &image);

    Background &background_;
    Messages &messages_;
    QWidget *window_;
    QMenu *save_;
    QMenu *copy_;
};

} // namespace blindspot

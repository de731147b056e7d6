#include "window/screenshots.h"

#include "project/output_file.h"
#include "widgets/common/labels.h"
#include "widgets/common/path_dialog.h"

#include <QBuffer>
#include <QClipboard>
#include <QGuiApplication>

namespace blindspot {

void writePng(const std::filesystem::path &path, const QImage &image) {
    QBuffer png;
    if (!image.save(&png, "PNG"))
        throw std::runtime_error("The screenshot could not be encoded as a PNG.");
    writeAtomically(path, png.data().toStdString());
}

Screenshots::Screenshots(Background &background, Messages &messages, QMenu &fileMenu)
    : QObject(&fileMenu), background_(background), messages_(messages), window_(fileMenu.parentWidget()),
      save_(fileMenu.addMenu(tr("Save a screensho&t of"))), copy_(fileMenu.addMenu(tr("&Copy a screenshot of"))) {}

void Screenshots::offer(const QString &name, const QString &title, const std::function<QWidget *()> &bringUp,
                        QWidget *host) {
    const auto save = [this, name, bringUp] {
        if (QWidget *part = bringUp())
            askWhereToSave(name, part->grab().toImage());
    };
    const auto copy = [bringUp] {
        if (QWidget *part = bringUp())
            QGuiApplication::clipboard()->setImage(part->grab().toImage());
    };
    save_->addAction(title + u'…', this, save)->setObjectName("save-" + name);
    copy_->addAction(title, this, copy)->setObjectName("copy-" + name);
    if (host == nullptr)
        return;
    host->setContextMenuPolicy(Qt::ActionsContextMenu);
    for (const auto &[text, inMenu] :
         {std::pair(tr("Copy a screenshot"), copy_), std::pair(tr("Save a screenshot…"), save_)}) {
        auto *action = new QAction(text, host);
        connect(action, &QAction::triggered, inMenu->actions().constLast(), &QAction::trigger);
        host->addAction(action);
    }
}

void Screenshots::askWhereToSave(const QString &name, const QImage &image) {
    const auto save = [this, image](const std::string &path) {
        background_.run(
            [path, image] {
                writePng(path, image);
                return tr("Saved the screenshot as '%1'.").arg(toQt(path));
            },
            [this](const QString &message) { Q_EMIT messages_.notice(message); });
    };
    QFileDialog *dialog = pathDialog(window_, tr("Save the screenshot"), save);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilter(tr("PNG images (*.png)"));
    dialog->setDefaultSuffix("png");
    dialog->selectFile(name + ".png");
    dialog->open();
}

} // namespace blindspot

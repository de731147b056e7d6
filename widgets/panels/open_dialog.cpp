#include "widgets/panels/open_dialog.h"

#include "core/model_name.h"
#include "jobs/remote/hosts.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/common/path_dialog.h"
#include "widgets/panels/host_dialog.h"
#include "widgets/panels/live_model_dialog.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QGridLayout>
#include <QLineEdit>
#include <QPushButton>

namespace blindspot {
namespace {

std::string pathIn(const QLineEdit *field, bool isHere) {
    const QString text = field->text().trimmed();
    return (isHere && text.startsWith("~/") ? QDir::homePath() + text.mid(1) : text).toStdString();
}

} // namespace

OpenDialog::OpenDialog(const InputPaths &current, QWidget *parent)
    : QDialog(parent), host_(new QComboBox), model_(new QLineEdit(QString::fromStdString(current.model))),
      scene_(new QLineEdit(QString::fromStdString(current.scene))), python_(new QLineEdit(toQt(current.python))) {
    setWindowTitle(tr("Open a model and a scene"));
    setMinimumWidth(640);
    auto *layout = new QGridLayout(this);
    describe(*host_, "host", tr("Where"), tr("The machine that has the model and the scene, and does the work."));
    auto *editServer = new QPushButton(tr("Server…"));
    describe(*editServer, "editHost", tr("Add or edit a server"), tr("Edits the chosen server, or adds one."));
    editServer->setAutoDefault(false);
    connect(editServer, &QPushButton::clicked, this, &OpenDialog::editHost);
    layout->addWidget(plainLabel(tr("Where")), 0, 0);
    layout->addWidget(host_, 0, 1);
    layout->addWidget(editServer, 0, 2);
    const auto addRow = [&](const QString &label, QLineEdit *field, const QString &hint) {
        field->setAccessibleName(label);
        field->setPlaceholderText(tr("the demo's"));
        const int row = layout->rowCount();
        layout->addWidget(plainLabel(label), row, 0);
        layout->addWidget(field, row, 1);
        layout->addWidget(hintLabel(hint), row + 1, 1, 1, 3);
    };
    // To the row that was added last.
    const auto addButton = [&](const QString &text, int column, QLineEdit *field,
                               const std::function<QString()> &browse) {
        auto *button = new QPushButton(text);
        button->setAutoDefault(false);
        connect(button, &QPushButton::clicked, this, [field, browse] {
            if (const QString path = browse(); !path.isEmpty())
                field->setText(path);
        });
        connect(host_, &QComboBox::currentIndexChanged, button,
                [button](int place) { button->setEnabled(place == 0); });
        layout->addWidget(button, layout->rowCount() - 2, column);
    };
    model_->setObjectName("model");
    scene_->setObjectName("scene");
    addRow(tr("Model"), model_,
           tr("A torch.export archive, TorchScript, or file.py:function. Its card says how to feed it."));
    addButton(tr("Browse…"), 2, model_, [this] {
        const QString path =
            QFileDialog::getOpenFileName(this, tr("Model"), toQt(modelFileOf(model_->text().toStdString())),
                                         tr("Models (*.pt2 *.pt *.pth *.ts *.torchscript *.py);;All files (*)"));
        return path.endsWith(".py") ? path + ":build" : path;
    });
    addButton(tr("Card…"), 3, model_, [this] {
        Q_EMIT cardRequested();
        reject();
        return QString();
    });
    const int pythonRow = layout->rowCount();
    addRow(tr("Python"), python_, LiveModelDialog::rightsText());
    python_->setObjectName("python");
    python_->setPlaceholderText(DefaultPython);
    const auto offerPython = [this, layout, pythonRow] {
        for (const auto &[row, column] : {std::pair(0, 0), std::pair(0, 1), std::pair(1, 1)})
            layout->itemAtPosition(pythonRow + row, column)->widget()->setVisible(isLiveModel(pathIn(model_, false)));
    };
    connect(model_, &QLineEdit::textChanged, this, offerPython);
    offerPython();
    addRow(tr("Scene"), scene_,
           tr("A nuScenes data root; a folder of images, loose, by camera or by class; or a single image."));
    addButton(tr("Folder…"), 2, scene_,
              [this] { return QFileDialog::getExistingDirectory(this, tr("Scene"), scene_->text()); });
    addButton(tr("Image…"), 3, scene_,
              [this] { return QFileDialog::getOpenFileName(this, tr("Image"), scene_->text(), imageFilter()); });

    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Open | QDialogButtonBox::Cancel);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    layout->addWidget(buttons, layout->rowCount(), 0, 1, 4);
    // Left empty, they stand for the demo on a server too.
    for (const auto &[field, demo] : {std::pair(model_, demoPaths().model), std::pair(scene_, demoPaths().scene)}) {
        if (field->text() == toQt(demo))
            field->clear();
    }
    listHosts(current.host);
    model_->setFocus();
}

void OpenDialog::listHosts(const std::string &chosen) {
    host_->clear();
    host_->addItem(tr("This computer"));
    for (const Host &known : knownHosts())
        host_->addItem(toQt(known.name), toQt(known.name));
    host_->setCurrentIndex(std::max(host_->findData(toQt(chosen)), 0));
}

void OpenDialog::editHost() {
    auto *dialog = new HostDialog(host(), this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] { listHosts(dialog->name()); });
    dialog->open();
}

std::string OpenDialog::host() const { return host_->currentData().toString().toStdString(); }

InputPaths OpenDialog::paths() const {
    const bool isHere = host().empty();
    const std::string model = pathIn(model_, isHere);
    return asGiven({model, pathIn(scene_, isHere), 0, host(), isLiveModel(model) ? pathIn(python_, isHere) : ""});
}

} // namespace blindspot

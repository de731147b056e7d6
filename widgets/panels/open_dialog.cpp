#include "widgets/panels/open_dialog.h"

#include "widgets/common/labels.h"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QGridLayout>
#include <QLineEdit>
#include <QPushButton>

namespace blindspot {
namespace {

std::string pathIn(const QLineEdit *field) {
    const QString text = field->text().trimmed();
    return (text.startsWith("~/") ? QDir::homePath() + text.mid(1) : text).toStdString();
}

} // namespace

OpenDialog::OpenDialog(const InputPaths &current, QWidget *parent)
    : QDialog(parent), model_(new QLineEdit(QString::fromStdString(current.model))),
      scene_(new QLineEdit(QString::fromStdString(current.scene))) {
    setWindowTitle(tr("Open a model and a scene"));
    setMinimumWidth(640);
    auto *layout = new QGridLayout(this);
    const auto addRow = [&](const QString &label, QLineEdit *field, const QString &hint,
                            const std::function<QString()> &browse) {
        auto *button = new QPushButton(tr("Browse…"));
        button->setAutoDefault(false);
        connect(button, &QPushButton::clicked, this, [field, browse] {
            if (const QString path = browse(); !path.isEmpty())
                field->setText(path);
        });
        field->setAccessibleName(label);
        field->setPlaceholderText(tr("the demo's"));
        const int row = layout->rowCount();
        layout->addWidget(plainLabel(label), row, 0);
        layout->addWidget(field, row, 1);
        layout->addWidget(button, row, 2);
        layout->addWidget(hintLabel(hint), row + 1, 1, 1, 2);
    };
    model_->setObjectName("model");
    scene_->setObjectName("scene");
    addRow(tr("Model"), model_, tr("A file from torch.export.save, exported for the scene's image size."), [this] {
        return QFileDialog::getOpenFileName(this, tr("Model"), model_->text(),
                                            tr("Exported models (*.pt2);;All files (*)"));
    });
    addRow(tr("Scene"), scene_, tr("A folder of images named by camera, such as CAM_FRONT.jpg."),
           [this] { return QFileDialog::getExistingDirectory(this, tr("Scene"), scene_->text()); });

    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Open | QDialogButtonBox::Cancel);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    layout->addWidget(buttons, layout->rowCount(), 0, 1, 3);
}

InputPaths OpenDialog::paths() const { return {pathIn(model_), pathIn(scene_)}; }

} // namespace blindspot

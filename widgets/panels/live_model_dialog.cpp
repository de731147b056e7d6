#include "widgets/panels/live_model_dialog.h"

#include "core/model_name.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"

#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>

namespace blindspot {

LiveModelDialog::LiveModelDialog(const std::string &model, const std::string &python, QWidget *parent)
    : QDialog(parent), model_(new QLineEdit(toQt(model))), python_(new QLineEdit(toQt(python))) {
    setWindowTitle(tr("Give the live model again"));
    setMinimumWidth(640);
    describe(*model_, "model", tr("Model"), tr("file.py:function, with the file and the weights that the runs had."));
    describe(*python_, "python", tr("Python"), tr("The interpreter of the model's own environment."));
    python_->setPlaceholderText(DefaultPython);
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    QPushButton *allow = buttons->button(QDialogButtonBox::Ok);
    allow->setText(tr("Let it run"));
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(model_, &QLineEdit::textChanged, allow, [this, allow] { allow->setEnabled(isLiveModel(this->model())); });
    auto *layout = new QFormLayout(this);
    layout->addRow(tr("Model"), model_);
    layout->addRow(tr("Python"), python_);
    layout->addRow(hintLabel(rightsText()));
    layout->addRow(buttons);
}

std::string LiveModelDialog::model() const { return model_->text().trimmed().toStdString(); }

std::string LiveModelDialog::python() const { return python_->text().trimmed().toStdString(); }

QString LiveModelDialog::rightsText() {
    return tr("A live model is a program. It runs with your own rights, so give only code that you trust.");
}

} // namespace blindspot

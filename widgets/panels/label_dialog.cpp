#include "widgets/panels/label_dialog.h"

#include "widgets/common/actions.h"
#include "widgets/common/labels.h"

#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPlainTextEdit>

namespace blindspot {

LabelDialog::LabelDialog(RunId id, const RunLabel &label, QWidget *parent)
    : QDialog(parent), name_(new QLineEdit(toQt(label.name))), notes_(new QPlainTextEdit(toQt(label.notes))) {
    setWindowTitle(tr("Run %1").arg(id));
    setMinimumWidth(fontMetrics().averageCharWidth() * 70);
    describe(*name_, "runName", tr("Name"), tr("Shown in the list, and the title of the run's report."));
    describe(*notes_, "runNotes", tr("Notes"), tr("Shown in the run's report."));
    notes_->setTabChangesFocus(true);
    name_->selectAll();
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    auto *layout = new QFormLayout(this);
    layout->addRow(tr("&Name"), name_);
    layout->addRow(tr("No&tes"), notes_);
    layout->addRow(buttons);
}

std::string LabelDialog::name() const { return name_->text().trimmed().toStdString(); }

std::string LabelDialog::notes() const { return notes_->toPlainText().toStdString(); }

} // namespace blindspot

#include "widgets/panels/series_dialog.h"

#include "core/errors.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QLineEdit>
#include <QPushButton>
#include <QRadioButton>

namespace blindspot {

SeriesDialog::SeriesDialog(const Job &job, QWidget *parent) : QDialog(parent) {
    setWindowTitle(tr("Series"));
    setMinimumWidth(fontMetrics().averageCharWidth() * 62);
    auto *byEps = new QRadioButton(tr("Attack at each of these &eps"));
    auto *byCamera = new QRadioButton(tr("Attack each selected &camera alone"));
    auto *list =
        new QLineEdit(job.spec.attack.norm == Norm::L2 ? "1, 2, 4, 8, 16" : "1/255, 2/255, 4/255, 8/255, 16/255");
    QLabel *problem = plainLabel();
    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    byCamera->setObjectName("byCamera");
    byEps->setChecked(true);
    describe(*list, "epsList", tr("Values of eps"));
    problem->setObjectName("problem");
    problem->setWordWrap(true);
    buttons->button(QDialogButtonBox::Ok)->setText(tr("Start"));

    auto *layout = new QVBoxLayout(this);
    layout->setSizeConstraint(QLayout::SetMinimumSize);
    for (QWidget *part : std::initializer_list<QWidget *>{
             byEps, list, hintLabel(tr("The step size keeps its ratio to eps. All other settings stay as they are.")),
             byCamera, problem, buttons})
        layout->addWidget(part);
    list->setMinimumWidth(minimumWidth());
    list->setFocus();

    connect(byEps, &QRadioButton::toggled, list, &QWidget::setEnabled);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, [this, job, byEps, list, problem] {
        try {
            jobs_ = byEps->isChecked() ? epsSeries(job, list->text().toStdString()) : cameraSeries(job);
            accept();
        } catch (const BadInput &error) {
            problem->setText(QString::fromUtf8(error.what()));
        }
    });
}

} // namespace blindspot

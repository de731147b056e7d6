#include "widgets/panels/host_dialog.h"

#include "core/errors.h"
#include "jobs/remote/hosts.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"

#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>

namespace blindspot {
namespace {

std::string textIn(const QLineEdit *field) { return field->text().trimmed().toStdString(); }

} // namespace

HostDialog::HostDialog(const std::string &name, QWidget *parent) : QDialog(parent), problem_(plainLabel()) {
    setWindowTitle(tr("A server"));
    setMinimumWidth(fontMetrics().averageCharWidth() * 80);
    const std::vector<Host> known = knownHosts();
    const auto found = std::ranges::find(known, name, &Host::name);
    const Host host = found != known.end() ? *found : Host();

    auto *layout = new QFormLayout(this);
    layout->addRow(hintLabel(tr("Blindspot reaches it with your own ssh, which must get there without a password. "
                                "The same version of Blindspot must be installed there.")));
    const auto addField = [&](const char *objectName, const QString &label, const std::string &text,
                              const QString &ifEmpty) {
        auto *field = new QLineEdit(toQt(text));
        describe(*field, objectName, QString(label).remove('&'));
        field->setPlaceholderText(ifEmpty);
        layout->addRow(label, field);
        return field;
    };
    name_ = addField("hostName", tr("&Name"), host.name, tr("as in your ssh config"));
    const QLineEdit *destination =
        addField("hostDestination", tr("ssh &to"), host.destination, tr("the name; or user@host"));
    const QLineEdit *program =
        addField("hostProgram", tr("&Program there"), host.program, tr("blindspot, on its PATH"));
    const QLineEdit *config = addField("hostConfig", tr("ssh con&fig"), host.sshConfig, tr("~/.ssh/config"));
    problem_->setObjectName("hostProblem");
    problem_->setWordWrap(true);
    problem_->hide();
    layout->addRow(problem_);

    auto *buttons = new QDialogButtonBox(QDialogButtonBox::Save | QDialogButtonBox::Cancel);
    if (found != known.end())
        connect(buttons->addButton(tr("&Remove"), QDialogButtonBox::ResetRole), &QPushButton::clicked, this,
                [this, name] { change([&] { removeHost(name); }); });
    connect(buttons, &QDialogButtonBox::accepted, this, [=, this] {
        change([&] { saveHost({textIn(name_), textIn(destination), textIn(program), textIn(config)}); });
    });
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    layout->addRow(buttons);
}

std::string HostDialog::name() const { return textIn(name_); }

void HostDialog::change(const std::function<void()> &settings) {
    try {
        settings();
        accept();
    } catch (const BadInput &refusal) {
        problem_->setText(refusal.what());
        problem_->show();
    }
}

} // namespace blindspot

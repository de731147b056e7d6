#include "widgets/panels/attack_panel.h"

#include "core/text.h"
#include "jobs/objects/object_jobs.h"
#include "jobs/options/options.h"
#include "jobs/wording/run_text.h"
#include "protocol/setting_table.h"
#include "widgets/common/actions.h"
#include "widgets/common/labels.h"
#include "widgets/panels/class_picker.h"
#include "widgets/panels/device_picker.h"
#include "widgets/panels/offered_losses.h"

#include <QCheckBox>
#include <QComboBox>
#include <QGridLayout>
#include <QLineEdit>
#include <QListView>
#include <QSpinBox>
#include <QStandardItemModel>
#include <QToolButton>

namespace blindspot {
namespace {

/// Those that are always in sight, two to a row.
constexpr auto Foremost = std::to_array<std::string_view>(
    {"--attack", "--norm", "--eps", "--step-size", "--steps", "--restarts", "--seed", "--no-random-start"});

constexpr auto ClassOptions = std::to_array<const char *>({"--target", "--vanish", "--classes"});

/// "stepSize" for "Step size".
QByteArray objectNameOf(const Setting &setting) {
    QString name;
    for (const QString &word : toQt(setting.option).split('-', Qt::SkipEmptyParts)) {
        if (word != "no")
            name += name.isEmpty() ? word : word.left(1).toUpper() + word.mid(1);
    }
    return (setting.kind == Setting::Kind::Choice ? name + "Choice" : name).toUtf8();
}

void place(QGridLayout &layout, int position, QWidget *field, bool hasCaption) {
    const int row = position / 2 * 2;
    if (hasCaption) {
        QLabel *caption = hintLabel(field->accessibleName());
        caption->setToolTip(field->toolTip());
        caption->setContentsMargins(0, 2, 0, 0);
        layout.addWidget(caption, row, position % 2);
    }
    field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed); // The columns stay equal, and narrow.
    layout.addWidget(field, row + 1, position % 2);
    layout.setColumnStretch(position % 2, 1);
}

/// What an empty field stands for. Empty while another makes no sense, or if the attack chooses its own.
QString usualStepText(SettingTexts typed) try {
    for (const Setting &setting : settings()) {
        if (setting.group == Setting::Group::Loss || setting.option == "--step-size")
            typed.erase(setting.option);
    }
    JobSpec spec;
    applySettings(spec, typed, Naming::ByLabel);
    const AttackSettings &attack = spec.attack;
    if (!infoOf(attack.method).hasStepSize())
        return {};
    return attack.norm == Norm::L2 ? toQt(formatNumber(attack.stepSize))
                                   : toQt(formatNumber(attack.stepSize * 255)) + "/255";
} catch (const BadInput &) {
    return {};
}

QGridLayout *gridIn(QWidget *widget) {
    auto *layout = new QGridLayout(widget);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setVerticalSpacing(2);
    return layout;
}

} // namespace

AttackPanel::AttackPanel()
    : device_(new DevicePicker), budget_(new QLineEdit), precision_(new QComboBox), showMore_(new QToolButton),
      more_(new QWidget) {
    QGridLayout *layout = gridIn(this);
    layout->addWidget(headingLabel(tr("Attack")), 0, 0, 1, 2); // Where the first two fields' captions would be.
    int position = 0;
    for (const std::string_view option : Foremost) {
        const Setting &setting = *std::ranges::find(settings(), option, &Setting::option);
        place(*layout, position++, makeField(setting), !setting.isFlag() && setting.kind != Setting::Kind::Choice);
    }
    describe(*device_, "device", tr("Device"),
             tr("cpu, or cuda:0 for the first GPU. With several, as in cuda:0,cuda:1, each has a worker. If it is "
                "empty, the GPU that had the most free memory, or else the CPU."));
    describe(*budget_, "budget", tr("Memory budget"),
             tr("The most memory that the worker may take, such as 3GiB. With less it recomputes more, and the "
                "gradient stays exact."));
    describe(*precision_, "precision", tr("Precision"),
             tr("float32 is exact. TF32 is faster on recent GPUs, and bfloat16 on recent processors too; their runs "
                "report how many of the gradient's signs agree with float32's."));
    for (const Precision precision : {Precision::Float32, Precision::Tf32, Precision::Bfloat16})
        precision_->addItem(toQt(precisionName(precision)), static_cast<int>(precision));
    describe(*showMore_, "moreSettings", tr("Loss and more"), tr("The loss, its goal, a patch, and more."));
    showMore_->setText(showMore_->accessibleName());
    showMore_->setCheckable(true);
    budget_->setPlaceholderText(tr("what is free"));
    for (QWidget *field : std::initializer_list<QWidget *>{device_, budget_, precision_, showMore_})
        place(*layout, position++, field, field == device_ || field == budget_);

    QGridLayout *more = gridIn(more_);
    position = 0;
    for (const Setting::Group group : {Setting::Group::Loss, Setting::Group::Attack}) {
        for (const Setting &setting : settings()) {
            if (setting.group == group && !fields_.contains(setting.option))
                place(*more, position++, makeField(setting), !setting.isFlag());
        }
    }
    layout->addWidget(more_, layout->rowCount(), 0, 1, 2);
    more_->hide();
    for (const char *option : {"--objects", "--box-parts"})
        fields_.at(option)->setProperty("placeholderText", tr("all"));
    toEdit_ = fields_.at("--eps");
    showSettings({.device = ""});

    connect(showMore_, &QToolButton::toggled, this, [this](bool isOn) {
        more_->setVisible(isOn);
        QMetaObject::invokeMethod(this, [this] { bringIntoSight(more_); }, Qt::QueuedConnection);
    });
    connect(this, &AttackPanel::changed, this, &AttackPanel::enableWhatApplies);
    connect(device_, &DevicePicker::devicesChanged, this, &AttackPanel::changed);
    connect(budget_, &QLineEdit::textChanged, this, &AttackPanel::changed);
    connect(precision_, &QComboBox::currentIndexChanged, this, &AttackPanel::changed);
}

void AttackPanel::setHost(const std::string &host) { device_->setHost(host); }

void AttackPanel::setCard(const Card &card) {
    card_ = card;
    enableWhatApplies();
}

bool AttackPanel::isLookingForDevice() const { return device_->isLooking(); }

bool AttackPanel::hasDefaultDevice() const { return device_->text().isEmpty(); }

QWidget *AttackPanel::makeField(const Setting &setting) {
    QWidget *&field = fields_[setting.option];
    if (setting.kind == Setting::Kind::Choice) {
        auto *box = new QComboBox;
        for (const auto &[word, label] : setting.choices)
            box->addItem(toQt(label), toQt(word));
        connect(box, &QComboBox::currentIndexChanged, this, &AttackPanel::changed);
        field = box;
    } else if (setting.kind == Setting::Kind::Count) {
        auto *box = new QSpinBox;
        box->setRange(1, 1000000);
        connect(box, &QSpinBox::valueChanged, this, &AttackPanel::changed);
        field = box;
    } else if (setting.isFlag()) {
        auto *box = new QCheckBox(toQt(setting.label));
        connect(box, &QCheckBox::toggled, this, &AttackPanel::changed);
        field = box;
    } else if (std::ranges::count(ClassOptions, setting.option) > 0) {
        auto *picker = new ClassPicker(/*takesSeveral=*/setting.option == "--classes");
        connect(picker, &QComboBox::editTextChanged, this, &AttackPanel::changed);
        field = picker;
    } else {
        auto *line = new QLineEdit;
        connect(line, &QLineEdit::textChanged, this, &AttackPanel::changed);
        field = line;
    }
    describe(*field, objectNameOf(setting).constData(), toQt(setting.label), toQt(setting.help));
    return field;
}

SettingTexts AttackPanel::texts() const {
    SettingTexts typed;
    for (const Setting &setting : settings()) {
        const QWidget *field = fields_.at(setting.option);
        if (setting.isFlag())
            typed[setting.option] =
                field->property("checked").toBool() == (setting.kind == Setting::Kind::Flag) ? "yes" : "";
        else
            typed[setting.option] = field->property(setting.kind == Setting::Kind::Choice ? "currentData" : "text")
                                        .toString()
                                        .trimmed()
                                        .toStdString();
    }
    if (typed["--step-size"].empty())
        typed.erase("--step-size");
    return typed;
}

void AttackPanel::enableWhatApplies() {
    const SettingTexts typed = texts();
    JobSpec chosen{.card = card_};
    for (const OutputCard &head : card_.heads()) { // What is typed need not make sense yet.
        if (toQt(typed.at("--heads")).section(',', 0, 0).section('=', 0, 0).trimmed() == toQt(head.name))
            chosen.loss.heads = {{head.name}};
    }
    for (const Setting &setting : settings()) {
        fields_.at(setting.option)->setEnabled(setting.appliesTo(chosen));
        if (setting.appliesTo(chosen) && (setting.isFlag() || setting.kind == Setting::Kind::Choice))
            setting.set(chosen, {}, typed.at(setting.option));
    }
    fields_.at("--step-size")->setProperty("placeholderText", usualStepText(typed));
    offerLosses(chosen);
    for (const char *option : ClassOptions)
        qobject_cast<ClassPicker *>(fields_.at(option))->setHead(chosen.leadHead());
    if (std::exchange(leadHead_, chosen.leadHead().name) != chosen.leadHead().name)
        Q_EMIT leadHeadChanged(leadHead_);
    chosen.loss.heads.clear();
    fields_.at("--heads")->setProperty("placeholderText",
                                       card_.otherHeads.empty() ? QString() : toQt(headsText(chosen.attackedHeads())));
}

/// The one that is chosen stays, so that no setting changes unseen when another model is opened.
void AttackPanel::offerLosses(const JobSpec &chosen) {
    auto *box = qobject_cast<QComboBox *>(fields_.at("--loss"));
    for (uint8_t kind = 0; const Choice &choice : choicesOf(LossKind{})) {
        const int row = box->findData(toQt(std::string(choice.word)));
        const bool isOffered = isLossOffered(static_cast<LossKind>(kind++), chosen) || row == box->currentIndex();
        qobject_cast<QStandardItemModel *>(box->model())->item(row)->setEnabled(isOffered);
        qobject_cast<QListView *>(box->view())->setRowHidden(row, !isOffered);
    }
}

void AttackPanel::showSettings(const JobSpec &ofRun) {
    const JobSpec spec = asSetUp(ofRun);
    for (const Setting &setting : settings()) {
        const std::string text = setting.get(setting.appliesTo(spec) ? spec : JobSpec());
        QWidget *field = fields_.at(setting.option);
        if (auto *box = qobject_cast<QComboBox *>(field); setting.kind == Setting::Kind::Choice)
            box->setCurrentIndex(box->findData(toQt(text)));
        else if (setting.isFlag())
            field->setProperty("checked", text.empty() == (setting.kind == Setting::Kind::NegatedFlag));
        else
            field->setProperty(setting.kind == Setting::Kind::Count ? "value" : "text", toQt(text));
        if (more_->isAncestorOf(field) && text != setting.get({}))
            showMore_->setChecked(true);
    }
    if (spec.attack.stepSize == usualStepSize(spec.attack) ||
        !used::inFixedSteps(spec)) // It then follows eps and the steps.
        fields_.at("--step-size")->setProperty("text", QString());
    precision_->setCurrentIndex(precision_->findData(static_cast<int>(spec.precision)));
    device_->setText(toQt(spec.device));
    budget_->setText(spec.budgetBytes ? QString::number(static_cast<double>(*spec.budgetBytes) / MiB, 'g', 12) + "MiB"
                                      : QString());
    enableWhatApplies();
}

void AttackPanel::readSettings(JobSpec &spec) {
    try {
        applySettings(spec, texts(), Naming::ByLabel);
    } catch (const BadSetting &refusal) {
        toEdit_ = fields_.at(refusal.option);
        throw;
    }
    spec.precision = static_cast<Precision>(precision_->currentData().toInt());
    toEdit_ = device_;
    spec.device = parseDevice("Device", device_->devices().trimmed().toStdString());
    toEdit_ = budget_;
    const std::string budget = budget_->text().trimmed().toStdString();
    spec.budgetBytes = budget.empty() ? std::nullopt : std::optional(parseBytes("Budget", budget));
    toEdit_ = fields_.at("--eps");
}

void AttackPanel::chooseWorstCase() {
    for (const auto &[option, word] : {std::pair("--corruption", choiceOf(Corruption::None).word),
                                       std::pair("--attack", infoOf(Method::WorstCase).word)}) {
        auto *box = qobject_cast<QComboBox *>(fields_.at(option));
        box->setCurrentIndex(box->findData(toQt(std::string(word))));
    }
}

void AttackPanel::edit() {
    if (more_->isAncestorOf(toEdit_))
        showMore_->setChecked(true);
    toEdit_->setFocus();
    QMetaObject::invokeMethod(toEdit_, "selectAll");
    bringIntoSight(toEdit_);
}

} // namespace blindspot

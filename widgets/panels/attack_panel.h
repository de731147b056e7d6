#pragma once

#include "jobs/options/settings.h"

#include <QWidget>

class QComboBox;
class QLineEdit;
class QToolButton;

namespace blindspot {

class DevicePicker;

/// The settings of the next run.
class AttackPanel : public QWidget {
    Q_OBJECT

public:
    AttackPanel();

    /// Of a search or an attack on an object, those that the user had set up.
    void showSettings(const JobSpec &ofRun);
    /// Classes are looked up in the spec's card. Throws BadInput, naming the field, if one makes no sense.
    void readSettings(JobSpec &spec);
    /// Makes the attack the worst case, and leaves all else.
    void chooseWorstCase();
    /// Puts the cursor into the field that was last refused, or else into eps.
    void edit();
    /// Its heads decide which of the loss's settings apply.
    void setCard(const Card &card);
    /// Whose devices can be picked. Empty for this machine.
    void setHost(const std::string &host);
    /// Whether the user has named none.
    bool hasDefaultDevice() const;
    /// Whether it is not yet known which that is. readSettings() gives the CPU meanwhile.
    bool isLookingForDevice() const;

Q_SIGNALS:
    void changed();
    /// Another of the model's heads would now be attacked first.
    void leadHeadChanged(const std::string &name);

private:
    QWidget *makeField(const Setting &setting);
    SettingTexts texts() const;
    void enableWhatApplies();
    void offerLosses(const JobSpec &chosen);

    std::map<std::string, QWidget *> fields_; ///< By option.
    Card card_;
    std::string leadHead_;
    DevicePicker *device_;
    QLineEdit *budget_;
    QComboBox *precision_;
    QToolButton *showMore_;
    QWidget *more_;
    QWidget *toEdit_ = nullptr;
};

} // namespace blindspot

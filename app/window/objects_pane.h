#pragma once

#include "window/object_menu.h"

class QCheckBox;
class QLabel;
class QSettings;

namespace blindspot {

class Captioned;
class TextTable;

/// The shown moment's objects and their fates, with what can be asked about the chosen one.
class ObjectsPane : public QWidget {
    Q_OBJECT

public:
    /// `settings` remembers that the first hint has been followed.
    ObjectsPane(OpenInputs &open, RunViewer &viewer, PlaceLinks &links, ObjectMenu &commands, QSettings &settings);

    /// Also one that has been followed.
    void showHint();

Q_SIGNALS:
    /// In a picture, where the table may be out of sight.
    void objectClicked();

private:
    QLayout *commandRows();
    void showMoment();
    void showRows();
    void choose(const std::string &name);
    void step(int rows);

    RunViewer &viewer_;
    PlaceLinks &links_;
    ObjectMenu &commands_;
    QSettings &settings_;
    QLabel *hint_;
    QCheckBox *broken_;
    TextTable *table_;
    Captioned *captioned_;
    RunId shown_ = 0;
    bool hadEnded_ = false;
};

} // namespace blindspot

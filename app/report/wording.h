#pragma once

#include "jobs/run/run.h"

#include <QString>

// The figures and phrases that several parts of a report share.
namespace blindspot::report {

constexpr QChar Unknown = u'–';

QString number(double value);
QString percent(double share);
QString fixed(std::optional<double> value, int digits);
/// On one line, since a row of a table cannot break across pages.
QString shortened(const std::string &text);

QString classLabel(const OutputCard &card, int index);
QString shortModelName(const JobSpec &spec);
QString epsText(const AttackSettings &attack);
/// What the model gives a class to: "boxes", "images", "points" or "cells".
std::string unitsOf(const Run &run);

/// Whether the spec's first head has one of the losses that only detectors have.
bool hasLossOfBoxes(const JobSpec &spec);

bool isAttacked(const Job &job, size_t view);
/// "all pixels" or "20% of all pixels".
QString selectedPixelsText(const Job &job);

/// For a universal perturbation, a sentence after a space: whether the frame that is pictured was held out.
QString shownFrameText(const Run &run);

/// "CAM_FRONT", or "the output from 10% to 70% across and 0% to 33% down".
QString aimText(const Run &run, const Aim &aim);

} // namespace blindspot::report

#pragma once

#include "jobs/wording/figure_table.h"

namespace blindspot {

/// RoboBEV's scores of a sweep over corruptions.
struct Resilience {
    struct Row {
        Corruption corruption = Corruption::None;
        std::map<Severity, double> bySeverity;
        double mean = NAN;
        double rate = NAN;  ///< That, over the clean figure.
        double error = NAN; ///< 1 less that, over the same of the baseline.
    };

    const Figure *figure = nullptr; ///< Null without labels, or without corruptions.
    double clean = NAN;
    std::vector<Row> rows;
    double meanRate = NAN;
    double meanError = NAN;

    /// Whether the means are over all eight at all three severities, as the published ones are.
    bool isWhole() const;
};

/// Of the lead head. The run must have its figures by class.
Resilience resilienceOf(const Run &run);

/// With the errors. Throws BadInput unless both have finished the same corruptions of the same frames.
Resilience resilienceOf(const Run &run, const Run &baseline);

FigureTable resilienceTable(const Resilience &resilience);

} // namespace blindspot

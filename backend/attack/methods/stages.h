#pragma once

#include "attack/model/model.h"

namespace blindspot {

/// One of the attacks that the worst case is taken over.
struct Stage {
    /// A fresh APGD, in a ball of that many times eps. It starts where the one before did most harm.
    struct Leg {
        double radius = 1;
        int steps = 0;
    };

    std::string name; ///< Neighbours of one name are one row of the table.
    LossSettings loss;
    std::vector<Leg> legs;
    int queries = 0; ///< Unless it is 0, the attack is Square.

    StageCost cost() const;
};

/// Whether the one attacked head gives each image one class.
bool classifiesImages(const JobSpec &spec, const Model::Info &model);

/// Those of the job's preset that suit the model. None unless its method is the worst case.
std::vector<Stage> stagesFor(const JobSpec &spec, const Model::Info &model);

/// The job's, unless the worst case finds a randomised model and the user has named no number.
int passesFor(const JobSpec &spec, const Model::Info &model);

} // namespace blindspot

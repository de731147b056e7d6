#pragma once

#include "attack/model/model.h"
#include "core/head_proposal.h"

namespace blindspot {

/// For `file.py:function`. Throws as makeModel() does.
std::unique_ptr<Model> makeLiveModel(const JobContext &context, const Model::Options &options);

/// All that the job's live model returns, whatever the card says of it.
std::vector<OutputInfo> listLiveOutputs(const JobContext &context);

} // namespace blindspot

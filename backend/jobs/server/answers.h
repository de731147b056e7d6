#pragma once

#include "protocol/channel.h"

namespace blindspot {

/// Answers one of the questions in remote/questions.h.
void answerQuestion(Channel &channel);

} // namespace blindspot

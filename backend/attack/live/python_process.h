#pragma once

#include "attack/live/descriptor.h"

#include <string>

namespace blindspot {

/// The user's interpreter, serving `file.py:function`. It and all that it starts end with this object, or with the
/// worker, however that ends.
class PythonProcess {
public:
    /// `connection` becomes its descriptor 3. Throws BadInput if it cannot be started.
    PythonProcess(const std::string &python, const std::string &model, const Descriptor &connection);
    PythonProcess(const PythonProcess &) = delete;
    PythonProcess &operator=(const PythonProcess &) = delete;
    ~PythonProcess();

    /// Once it has closed the connection: how it ended and what it said last, as in "died of signal 11 (…)".
    std::string describeEnd();
    /// So that a model that prints does not fill the memory.
    void forgetOutput() const;

private:
    Descriptor output_;
    Descriptor lifeline_;
    pid_t guard_ = 0; ///< Leads the process group, and kills it when the lifeline closes.
    pid_t python_ = 0;
};

} // namespace blindspot

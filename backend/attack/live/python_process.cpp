#include "attack/live/python_process.h"

#include "core/errors.h"
#include "core/model_name.h"
#include "core/text.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <vector>

namespace blindspot {
namespace {

std::vector<char *> pointersTo(std::vector<std::string> &texts) {
    std::vector<char *> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](std::string &text) { return text.data(); });
    return pointers;
}

/// Without the worker's LibTorch, which leads its library path and would take the place of the interpreter's own.
std::vector<std::string> environmentForPython() {
    const std::string path = "LD_LIBRARY_PATH=";
    std::vector<std::string> variables;
    for (const char *const *entry = environ; *entry != nullptr; ++entry) {
        const std::string variable = *entry;
        if (!variable.starts_with(path))
            variables.push_back(variable);
        else if (const size_t colon = variable.find(':'); colon != std::string::npos)
            variables.push_back(path + variable.substr(colon + 1));
    }
    // Huge pages spare each large tensor thousands of page faults.
    if (std::ranges::none_of(variables,
                             [](const std::string &own) { return own.starts_with("THP_MEM_ALLOC_ENABLE="); }))
        variables.emplace_back("THP_MEM_ALLOC_ENABLE=1");
    return variables;
}

/// `files` become its descriptors from 0 on. With a `group` of 0 it leads a new one.
pid_t spawnInGroup(pid_t group, std::vector<std::string> words, const std::vector<int> &files) {
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawnattr_setpgroup(&attributes, group);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int number = 0; const int file : files)
        posix_spawn_file_actions_adddup2(&actions, file, number++);
    std::vector<std::string> environment = environmentForPython();
    pid_t child = 0;
    const int error = posix_spawnp(&child, words.front().c_str(), &actions, &attributes, pointersTo(words).data(),
                                   pointersTo(environment).data());
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (error != 0)
        throw BadInput("The interpreter " + inQuotes(words.front()) + " cannot be started (" +
                       std::generic_category().message(error) + "); name the Python that runs the model.");
    return child;
}

} // namespace

PythonProcess::PythonProcess(const std::string &python, const std::string &model, const Descriptor &connection)
    : output_(memfd_create("python-output", MFD_CLOEXEC)) {
    fcntl(output_.get(), F_SETFL, O_APPEND);
    std::array ends{-1, -1};
    const Descriptor watched(pipe2(ends.data(), O_CLOEXEC) == 0 ? ends[0] : -1);
    lifeline_ = Descriptor(ends[1]);
    const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
    guard_ = spawnInGroup(0, {"/bin/sh", "-c", "read line; kill -9 0"}, {watched.get(), nothing.get(), nothing.get()});
    std::vector<std::string> words = pythonArguments("main", model);
    words.insert(words.begin(), python);
    try {
        python_ = spawnInGroup(guard_, words, {nothing.get(), output_.get(), output_.get(), connection.get()});
    } catch (const BadInput &) {
        kill(guard_, SIGKILL);
        waitpid(guard_, nullptr, 0);
        throw;
    }
}

PythonProcess::~PythonProcess() {
    kill(-guard_, SIGKILL);
    waitpid(guard_, nullptr, 0);
    if (python_ != 0) {
        kill(python_, SIGKILL); // It may have left the group.
        waitpid(python_, nullptr, 0);
    }
}

std::string PythonProcess::describeEnd() {
    constexpr int MostWaits = 500;
    int status = 0;
    for (int waits = 0; python_ != 0 && waits < MostWaits; ++waits) {
        if (waitpid(python_, &status, WNOHANG) != 0)
            python_ = 0;
        else
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return "was killed (signal 9), which is usually the system running out of memory; try a lower memory budget.";
    const off_t end = lseek(output_.get(), 0, SEEK_END);
    std::string said(static_cast<size_t>(std::clamp<off_t>(end, 0, 8 * KiB)), '\0');
    said.resize(static_cast<size_t>(
        std::max<ssize_t>(pread(output_.get(), said.data(), said.size(), end - std::ssize(said)), 0)));
    said.erase(said.find_last_not_of(" \n") + 1);
    const std::string how = WIFSIGNALED(status) ? "died of signal " + std::to_string(WTERMSIG(status)) + " (" +
                                                      strsignal(WTERMSIG(status)) + ")"
                                                : "stopped with exit status " + std::to_string(WEXITSTATUS(status));
    return how + (said.empty() ? "." : " after saying:\n" + said);
}

void PythonProcess::forgetOutput() const { [[maybe_unused]] const int status = ftruncate(output_.get(), 0); }

} // namespace blindspot

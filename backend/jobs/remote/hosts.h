#pragma once

#include <string>
#include <vector>

// The servers in the user's settings. Nothing else says where to connect, or what to run there.
namespace blindspot {

struct Host {
    std::string name;
    std::string destination; ///< As ssh takes it. Empty stands for the name.
    std::string program;     ///< Blindspot on the server. Empty stands for the one on its PATH.
    std::string sshConfig;   ///< In place of ~/.ssh/config.
    std::string problem;     ///< With one of its lines in the file, which keeps it from being used.

    std::string sshDestination() const { return destination.empty() ? name : destination; }
    std::string programThere() const { return program.empty() ? "blindspot" : program; }
};

std::vector<Host> knownHosts();
bool isKnownHost(const std::string &name);
std::string unchosenHostText(const std::string &name);

/// These throw BadInput.
Host hostNamed(const std::string &name);
/// Takes the place of one with the same name.
void saveHost(Host host);
void removeHost(const std::string &name);

} // namespace blindspot

#pragma once

#include "jobs/remote/hosts.h"

#include <QString>

// The text of hosts.conf, which people edit too:
//
//     [big]                          # A comment begins with ; or with # after a space.
//     destination = me@big.example
//     program = "/opt/build #2/blindspot"
//
// QSettings is no use here: it keeps such comments in values, takes a value with a comma for a list, and drops all
// comments when it writes.
namespace blindspot {

/// In the order of their names. `fileName` is for their problems.
std::vector<Host> hostsIn(const QString &text, const std::string &fileName);
/// These leave the other servers' lines, and lines of comment, as they are.
QString withHost(const QString &text, const Host &host);
QString withoutHost(const QString &text, const std::string &name);

} // namespace blindspot

#pragma once

#include "jobs/remote/hosts.h"

#include <QProcess>

#include <chrono>

// How `blindspot serve` is reached through the user's own ssh.
namespace blindspot {

/// A server that hears nothing for its patience frees its GPU. That is sooner than we give up, and come back.
constexpr std::chrono::seconds HeartbeatInterval{5};
constexpr std::chrono::seconds ServerPatience{25};
/// ssh itself does not notice silence on a link that it shares with a master.
constexpr std::chrono::seconds ClientPatience{40};
constexpr int ServerHeardNothing = 75;

enum class Service : uint8_t { Jobs, Answers };

void connectTo(const Host &host, Service service, QProcess &ssh);

/// The line that a server begins with. It names the version, and a digest of the backend's sources.
std::string greeting();
/// Reads past whatever the login prints. Returns true once the greeting has come, and messages follow.
/// Throws BadInput if it is that of another version.
bool takeGreeting(const std::string &host, QProcess &ssh);

/// Whether ssh ended for want of a link, and not because the server did.
bool isLinkFailure(int exitCode, QProcess::ExitStatus status);
/// For an ssh that has ended unasked or fallen silent, with what it said on standard error.
std::string linkEndText(const std::string &host, const QProcess &ssh, const QByteArray &diagnostics);

/// The last line, cut to a length that a message can hold.
std::string lastWordsIn(const QByteArray &diagnostics);

} // namespace blindspot

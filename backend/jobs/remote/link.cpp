#include "jobs/remote/link.h"

#include "core/errors.h"
#include "core/text.h"
#include "sources_digest.h"

#include <csignal>

namespace blindspot {
namespace {

constexpr std::string_view Hello = "blindspot-serve ";
constexpr int SshFailed = 255;
constexpr int NotExecutable = 126;
constexpr int NotFound = 127;

} // namespace

void connectTo(const Host &host, Service service, QProcess &ssh) {
    QStringList words{"-T", "-x"};
    if (!host.sshConfig.empty())
        words += {"-F", QString::fromStdString(host.sshConfig)};
    // Nobody is there to type a password when a link is made again. A master that is open is used, but
    // this ssh must not become one, since it is killed when its worker is done.
    for (const char *option : {"BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=10", "ServerAliveCountMax=4",
                               "ClearAllForwardings=yes", "RemoteCommand=none", "ControlMaster=no"})
        words += {"-o", option};
    // The server's shell sees only these fixed words. Even the program's path comes as data.
    words += {"--", QString::fromStdString(host.sshDestination()),
              QString(R"(sh -c 'IFS= read -r program && exec "$program" serve %1')")
                  .arg(service == Service::Jobs ? "jobs" : "answers")};
    // Ctrl-C reaches the whole process group, and we answer it by cancelling.
    ssh.setChildProcessModifier([] { (void)std::signal(SIGINT, SIG_IGN); });
    ssh.start("ssh", words);
    const std::string program = host.programThere();
    if (ssh.isWritable()) // A login begins in the home folder.
        ssh.write(QByteArray::fromStdString(program.starts_with("~/") ? '.' + program.substr(1) : program) + '\n');
}

std::string greeting() { return std::string(Hello) + BLINDSPOT_VERSION " (sources " BLINDSPOT_SOURCES_DIGEST ")"; }

bool takeGreeting(const std::string &host, QProcess &ssh) {
    while (ssh.canReadLine()) {
        const std::string line = ssh.readLine().trimmed().left(200).toStdString();
        if (line == greeting())
            return true;
        if (line.starts_with(Hello))
            throw BadInput("The server " + inQuotes(host) + " has Blindspot " + line.substr(Hello.size()) +
                           ", and this is " + greeting().substr(Hello.size()) + "; install the same on both.");
    }
    return false;
}

bool isLinkFailure(int exitCode, QProcess::ExitStatus status) {
    return status == QProcess::CrashExit || exitCode == SshFailed || exitCode == ServerHeardNothing;
}

std::string lastWordsIn(const QByteArray &diagnostics) {
    return diagnostics.trimmed().split('\n').last().trimmed().left(300).toStdString();
}

std::string linkEndText(const std::string &host, const QProcess &ssh, const QByteArray &diagnostics) {
    const std::string server = "the server " + inQuotes(host);
    if (ssh.error() == QProcess::FailedToStart)
        return "ssh cannot be started to reach " + server + "; install OpenSSH's client.";
    if (ssh.state() == QProcess::Running)
        return "There is no answer from " + server + ".";
    const std::string words = lastWordsIn(diagnostics);
    const std::string cause = words.empty() ? "" : " (" + words + ")";
    if (isLinkFailure(ssh.exitCode(), ssh.exitStatus()))
        return "There is no link to " + server + cause + ". ssh must get there without asking anything.";
    if (ssh.exitCode() == NotFound || ssh.exitCode() == NotExecutable)
        return "Blindspot does not start on " + server + cause + "; say where it is with 'blindspot hosts --add " +
               host + " --program PATH'.";
    return "Blindspot stopped on " + server + " with exit status " + std::to_string(ssh.exitCode()) + cause + ".";
}

} // namespace blindspot

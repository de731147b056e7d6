#include "jobs/remote/hosts.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"
#include "jobs/remote/hosts_file.h"

#include <QDir>
#include <QLockFile>
#include <QRegularExpression>
#include <QSaveFile>
#include <QSettings>
#include <QTextStream>

namespace blindspot {
namespace {

bool matches(const char *pattern, const std::string &text) {
    return QRegularExpression(QRegularExpression::anchoredPattern(pattern))
        .match(QString::fromStdString(text))
        .hasMatch();
}

void requireSound(const Host &host) {
    if (!host.problem.empty())
        throw BadInput(host.problem);
    if (!matches(R"([A-Za-z0-9_][\w.@-]*)", host.name))
        throw BadInput("A server's name takes letters, digits and . _ - @, and " + inQuotes(host.name) + " does not.");
    if (!matches(R"(([\w\[][\w.@:/%\[\]+-]*)?)", host.destination))
        throw BadInput("The destination " + inQuotes(host.destination) +
                       " must be a host of your ssh config, user@host or ssh://user@host:port.");
    if ((host.program + host.sshConfig).find_first_of("\r\n") != std::string::npos)
        throw BadInput("The paths of Blindspot on the server and of the ssh config cannot have a line break.");
}

QString filePath() { return QSettings("blindspot", "hosts").fileName(); }

/// Throws BadInput if the file is there and cannot be read.
QString fileText() {
    if (!QFileInfo::exists(filePath()))
        return {};
    return QTextStream(QByteArray::fromStdString(readFile(filePath().toStdString(), "list of servers"))).readAll();
}

void editFile(const std::function<QString(const QString &)> &change) {
    const QString path = filePath();
    QLockFile lock(path + ".lock");
    const bool isLocked = QFileInfo(path).dir().mkpath(".") && lock.lock();
    const QByteArray bytes = change(fileText()).toUtf8();
    QSaveFile file(path);
    if (!isLocked || !file.open(QIODevice::WriteOnly) || file.write(bytes) != bytes.size() || !file.commit())
        throw BadInput("The settings " + inQuotes(path.toStdString()) + " cannot be written.");
}

} // namespace

std::vector<Host> knownHosts() {
    try {
        return hostsIn(fileText(), filePath().toStdString());
    } catch (const BadInput &) {
        return {}; // Whoever names a server, or changes one, is told why.
    }
}

bool isKnownHost(const std::string &name) { return std::ranges::count(knownHosts(), name, &Host::name) > 0; }

std::string unchosenHostText(const std::string &name) {
    return "The model and the scene are on the server " + inQuotes(name) +
           ", and a project does not connect to one by itself.";
}

Host hostNamed(const std::string &name) {
    const std::vector<Host> hosts = hostsIn(fileText(), filePath().toStdString());
    const auto found = std::ranges::find(hosts, name, &Host::name);
    if (found == hosts.end())
        throw BadInput("There is no server " + inQuotes(name) +
                       " in your settings; 'blindspot hosts' lists and adds them.");
    requireSound(*found);
    return *found;
}

void saveHost(Host host) {
    requireSound(host);
    if (!host.sshConfig.empty()) {
        requireReadableFile(host.sshConfig, "ssh config");
        host.sshConfig = std::filesystem::absolute(host.sshConfig);
    }
    editFile([&](const QString &text) { return withHost(text, host); });
}

void removeHost(const std::string &name) {
    editFile([&](const QString &text) {
        if (!isKnownHost(name))
            throw BadInput("There is no server " + inQuotes(name) + " in your settings.");
        return withoutHost(text, name);
    });
}

} // namespace blindspot

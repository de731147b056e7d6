#include "jobs/remote/hosts.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"

#include <QRegularExpression>
#include <QSettings>

namespace blindspot {
namespace {

constexpr std::array Members{std::pair("destination", &Host::destination), std::pair("program", &Host::program),
                             std::pair("ssh_config", &Host::sshConfig)};

bool matches(const char *pattern, const std::string &text) {
    return QRegularExpression(QRegularExpression::anchoredPattern(pattern))
        .match(QString::fromStdString(text))
        .hasMatch();
}

void requireSound(const Host &host) {
    if (!matches(R"([A-Za-z0-9_][\w.@-]*)", host.name))
        throw BadInput("A server's name takes letters, digits and . _ - @, and " + inQuotes(host.name) + " does not.");
    if (!matches(R"(([\w\[][\w.@:/%\[\]+-]*)?)", host.destination))
        throw BadInput("The destination " + inQuotes(host.destination) +
                       " must be a host of your ssh config, user@host or ssh://user@host:port.");
    if (host.program.find('\n') != std::string::npos)
        throw BadInput("The path of Blindspot on the server cannot have a line break.");
}

void store(QSettings &settings) {
    settings.sync();
    if (settings.status() != QSettings::NoError)
        throw BadInput("The settings " + inQuotes(settings.fileName().toStdString()) + " cannot be written.");
}

} // namespace

std::vector<Host> knownHosts() {
    QSettings settings("blindspot", "hosts");
    std::vector<Host> hosts;
    for (const QString &name : settings.childGroups()) {
        hosts.push_back({name.toStdString()});
        settings.beginGroup(name);
        for (const QString &stored : settings.childKeys()) {
            for (const auto &[key, member] : Members) {
                if (stored.toLower() == key) // The file may have been edited by hand.
                    hosts.back().*member = settings.value(stored).toString().toStdString();
            }
        }
        settings.endGroup();
    }
    return hosts;
}

bool isKnownHost(const std::string &name) { return std::ranges::count(knownHosts(), name, &Host::name) > 0; }

std::string unchosenHostText(const std::string &name) {
    return "The model and the scene are on the server " + inQuotes(name) +
           ", and a project does not connect to one by itself.";
}

Host hostNamed(const std::string &name) {
    const std::vector<Host> hosts = knownHosts();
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
    QSettings settings("blindspot", "hosts");
    settings.remove(QString::fromStdString(host.name));
    for (const auto &[key, member] : Members)
        settings.setValue(QString::fromStdString(host.name) + '/' + key, QString::fromStdString(host.*member));
    store(settings);
}

void removeHost(const std::string &name) {
    if (!isKnownHost(name))
        throw BadInput("There is no server " + inQuotes(name) + " in your settings.");
    QSettings settings("blindspot", "hosts");
    settings.remove(QString::fromStdString(name));
    store(settings);
}

} // namespace blindspot

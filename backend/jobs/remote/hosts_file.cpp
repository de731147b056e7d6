#include "jobs/remote/hosts_file.h"

#include "core/text.h"

#include <QRegularExpression>
#include <QUrl>

#include <map>

namespace blindspot {
namespace {

constexpr std::array Members{std::pair("destination", &Host::destination), std::pair("program", &Host::program),
                             std::pair("ssh_config", &Host::sshConfig)};

struct Line {
    QString text;
    std::optional<std::string> host; ///< None for a comment, and above the first header.
    std::string Host::*member = nullptr;
    std::string value;
    QString comment; ///< After the header or the value.
    std::string problem;
};

QRegularExpressionMatch matchLine(const QString &pattern, const QString &text) {
    return QRegularExpression(QRegularExpression::anchoredPattern(pattern),
                              QRegularExpression::UseUnicodePropertiesOption)
        .match(text);
}

void readHeader(Line &line) {
    const auto match = matchLine(R"(\s*\[\s*([^\]]*?)\s*(?:(\])(\s*[#;].*)?\s*|(?:\].*)?))", line.text);
    // QSettings, which wrote these files, spells @ as %40 and General as %General.
    const QString name = match.captured(1);
    line.host = name.startsWith("%G", Qt::CaseInsensitive) ? name.mid(1).toStdString()
                                                           : QUrl::fromPercentEncoding(name.toUtf8()).toStdString();
    line.comment = match.captured(3);
    if (match.captured(2).isEmpty())
        line.problem = "must be a server's name in brackets, as in [big]";
}

void readSetting(Line &line) {
    const auto setting = matchLine(R"(\s*([^=]*?)\s*=\s*(.*))", line.text);
    const auto *const known =
        std::ranges::find_if(Members, [&](const auto &of) { return setting.captured(1).toLower() == of.first; });
    if (known == Members.end()) {
        line.problem = "must begin with destination=, program= or ssh_config=, or with # if it is a comment";
        return;
    }
    const auto value = matchLine(R"x((?|"((?:[^"\\]|\\[\\"])*)"|'([^'\\]*)'|((?:[^"\\;]|\\[\\" ])*?)))x"
                                 R"x((\s*;.*|(?:^|\s+|(?<="))#.*)?\s*)x",
                                 setting.captured(2));
    if (!value.hasMatch()) {
        line.problem = R"(has a stray quote or backslash; write \" and \\ for those that are part of the value)";
        return;
    }
    line.member = known->second;
    line.value = value.captured(1).replace(QRegularExpression(R"(\\(.))"), R"(\1)").toStdString();
    line.comment = value.captured(2);
}

std::vector<Line> linesOf(const QString &text) {
    std::vector<Line> lines;
    std::optional<std::string> host;
    for (const QString &one : text.split(QRegularExpression("\r\n?|\n"))) {
        Line &line = lines.emplace_back(Line{one});
        if (one.trimmed().startsWith('[')) {
            readHeader(line);
            host = line.host;
        } else if (host && !matchLine(R"(\s*([#;].*)?)", one).hasMatch()) {
            line.host = host;
            readSetting(line);
        }
    }
    return lines;
}

QString spelled(const std::string &value) {
    QString text = QString::fromStdString(value);
    if (matchLine(R"([\w.@:/~%+-]*)", text).hasMatch())
        return text;
    return '"' + text.replace('\\', R"(\\)").replace('"', R"(\")") + '"';
}

} // namespace

std::vector<Host> hostsIn(const QString &text, const std::string &fileName) {
    std::map<std::string, Host> byName;
    for (int number = 0; Line &line : linesOf(text)) {
        ++number;
        if (!line.host)
            continue;
        Host &host = byName.try_emplace(*line.host, Host{*line.host}).first->second;
        if (line.member != nullptr) {
            const std::string earlier = std::exchange(host.*line.member, line.value);
            if (!earlier.empty() && earlier != line.value)
                line.problem = "contradicts an earlier one, which gives " + inQuotes(earlier);
        }
        if (host.problem.empty() && !line.problem.empty())
            host.problem = "Line " + std::to_string(number) + " of " + inQuotes(fileName) + ", " +
                           inQuotes(line.text.trimmed().left(200).toStdString()) + ", " + line.problem + ".";
    }
    std::vector<Host> hosts;
    hosts.reserve(byName.size());
    for (const auto &[name, host] : byName)
        hosts.push_back(host);
    return hosts;
}

QString withHost(const QString &text, const Host &host) {
    const std::vector<Line> lines = linesOf(text);
    const auto commentOn = [&](std::string Host::*member) {
        const auto found =
            std::ranges::find_if(lines, [&](const Line &of) { return of.host == host.name && of.member == member; });
        return found == lines.end() || found->comment.isEmpty() ? QString() : QString(' ' + found->comment.trimmed());
    };
    QStringList section{'[' + QString::fromStdString(host.name) + ']' + commentOn(nullptr)};
    for (const auto &[key, member] : Members)
        section += QString(key) + '=' + spelled(host.*member) + commentOn(member);

    QStringList kept;
    for (const Line &line : lines)
        kept += line.host == host.name ? std::exchange(section, {}) : QStringList{line.text};
    return (kept + section).join('\n').trimmed() + '\n';
}

QString withoutHost(const QString &text, const std::string &name) {
    QStringList kept;
    for (const Line &line : linesOf(text)) {
        if (line.host != name)
            kept += line.text;
    }
    return kept.join('\n');
}

} // namespace blindspot

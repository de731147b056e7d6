#include "cli/manual.h"

#include "core/text.h"

#include <CLI/CLI.hpp>

namespace blindspot {
namespace {

std::vector<const CLI::App *> commandsOf(const CLI::App &program) {
    return program.get_subcommands([](const CLI::App *command) { return !command->get_group().empty(); });
}

std::vector<const CLI::Option *> optionsOf(const CLI::App &command) {
    return command.get_options([](const CLI::Option *option) { return !option->get_group().empty(); });
}

std::string roff(const std::string &text) {
    std::string escaped = "\\&";
    for (const char letter : text) {
        escaped += letter == '\\' ? "\\e" : (letter == '-' ? "\\-" : std::string(1, letter));
        escaped += letter == '|' ? "\\:" : ""; // A long list of choices may be broken there.
    }
    return escaped;
}

std::string optionList(const CLI::App &command) {
    std::string text;
    for (const CLI::Option *option : optionsOf(command)) {
        const std::string value =
            option->get_expected_min() > 0 && !option->get_positional() ? option->get_type_name() : "";
        const std::string usual = option->get_default_str();
        text += ".TP\n\\fB" + roff(option->get_name()) + "\\fR " + roff(value) + '\n' +
                roff(option->get_description() + (usual.empty() ? "" : " (default: " + usual + ")")) + '\n';
    }
    return text;
}

/// The arms of a `case` on "COMMAND,PREVIOUS WORD".
std::string completionArms(const CLI::App &command, const std::string &name, std::vector<std::string> words) {
    std::string arms;
    for (const CLI::Option *option : optionsOf(command)) {
        if (option->get_positional())
            continue;
        words.push_back(option->get_name());
        if (option->get_expected_min() == 0)
            continue;
        std::string choices = option->get_type_name();
        const bool hasChoices =
            choices.find('|') != std::string::npos && choices.find_first_of(".N") == std::string::npos;
        std::ranges::replace(choices, '|', ' ');
        arms += "    " + name + ',' + option->get_name() + ") words='" + (hasChoices ? choices : "") + "' ;;\n";
    }
    return arms + "    " + name + ",*) words='" + joined(words, " ") + "' ;;\n";
}

} // namespace

std::string manPage(const CLI::App &program) {
    std::string page = R"(.TH BLINDSPOT 1 "" ")" + program.version() + "\"\n" + R"(.SH NAME
blindspot \- find out how robust a multi-camera perception model is
.ad l
.SH SYNOPSIS
\fBblindspot\fR [\fIPROJECT\fR] [\fIOPTION\fR]...
.br
\fBblindspot\fR \fICOMMAND\fR [\fIOPTION\fR]...
.SH DESCRIPTION
)" + roff(program.get_description()) +
                       '\n' + optionList(program) + ".SH COMMANDS\n";
    for (const CLI::App *command : commandsOf(program))
        page +=
            ".SS " + roff(command->get_name()) + '\n' + roff(command->get_description()) + ".\n" + optionList(*command);
    return page + R"(.SH ENVIRONMENT
.TP
.B BLINDSPOT_PYTHON
A Python whose PyTorch runs the models.
.TP
.B BLINDSPOT_ATEN_ONLY
On a GPU, use PyTorch's operators in place of Blindspot's kernels.
.SH EXIT STATUS
0 done, 1 failed, 2 bad input, 3 no plan fits the budget, 130 interrupted.
.SH SEE ALSO
The manual in share/doc/blindspot.
)";
}

std::string bashCompletion(const CLI::App &program) {
    std::vector<std::string> names;
    std::string arms;
    for (const CLI::App *command : commandsOf(program))
        arms += completionArms(*command, names.emplace_back(command->get_name()), {});
    return R"(# Where no word fits, the shell completes a path.
_blindspot() {
    local command=${COMP_WORDS[1]} words
    ((COMP_CWORD > 1)) && [[ $command =~ ^()" +
           joined(names, "|") + R"()$ ]] || command=
    case $command,${COMP_WORDS[COMP_CWORD - 1]} in
)" + arms + completionArms(program, "", names) +
           R"(    esac
    [[ ${COMP_WORDS[COMP_CWORD]} == -* || $words != -* ]] || words=
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}")
}
complete -o default -F _blindspot blindspot
)";
}

} // namespace blindspot

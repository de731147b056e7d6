#pragma once

#include "core/errors.h"
#include "protocol/setting_table.h"

#include <map>

// The settings of protocol/setting_table.h as texts, which the command line, the panel and copied commands share.
namespace blindspot {

struct Setting {
    enum class Kind : uint8_t { Text, Count, Flag, NegatedFlag, Choice };
    enum class Group : uint8_t { Attack, Loss };

    std::string option; ///< As in "--step-size".
    std::string label;  ///< For a NegatedFlag, what holds without the option.
    Kind kind = Kind::Text;
    Group group = Group::Attack;
    std::string help;
    /// A flag's text is empty unless its option is given.
    std::function<std::string(const JobSpec &)> get;
    /// Throws BadInput with a sentence that begins with `subject`.
    std::function<void(JobSpec &, const std::string &subject, const std::string &text)> set;
    /// Whether it has any effect, given those before it. Null if it always has.
    std::function<bool(const JobSpec &)> isUsed;
    std::vector<std::pair<std::string, std::string>> choices; ///< Each one's word, and its label.

    bool isFlag() const { return kind == Kind::Flag || kind == Kind::NegatedFlag; }
    bool appliesTo(const JobSpec &spec) const;
};

const std::vector<Setting> &settings();

/// By option. Those that are left out have their defaults.
using SettingTexts = std::map<std::string, std::string>;

enum class Naming : uint8_t { ByOption, ByLabel };

/// A setting whose text makes no sense.
class BadSetting : public BadInput {
public:
    BadSetting(const std::string &message, std::string ofOption) : BadInput(message), option(std::move(ofOption)) {}

    std::string option;
};

/// Sets the spec's attack and loss, looking classes up in its card. Returns the options that had no effect.
std::vector<std::string> applySettings(JobSpec &spec, const SettingTexts &texts, Naming naming);

/// What it is if it is left out.
double usualStepSize(const AttackSettings &attack);

/// As AttackSettings::withEps(), but from an eps of 0, to which a step has no ratio, with the usual step.
AttackSettings sweptTo(const AttackSettings &attack, double eps);

/// Up to 1 for L-infinity, and any length for L2. Throws BadInput.
double parseEps(const std::string &subject, const std::string &text, Norm norm);
/// "8/255", or "3" for L2.
std::string formatEps(double eps, Norm norm);
/// "ε 8/255", or "fog, moderate".
std::string amountLabel(const AttackSettings &attack);

/// "at ε 8/255", or "under fog, moderate".
std::string atAmountText(const AttackSettings &attack);

AttackSettings corruptionSettings(CorruptionLevel level, int64_t seed);

/// With as few digits as give the same bits again.
std::string shortestText(double value);

/// "L∞ PGD", "PGD patch" or "Overlay".
std::string methodName(const AttackSettings &attack);
Choice lossOfLeadHead(const JobSpec &spec);
/// "cross-entropy".
std::string lossName(const JobSpec &spec);
/// "map=1,depth=0.5".
std::string headsText(const std::vector<HeadWeight> &heads);
/// Classes, objects or parts of a box, as they are typed.
std::string listText(const std::vector<int> &list, Scale scale, const JobSpec &spec, const std::string &between);
/// Its name in the card if that is its alone, or else its number.
std::string classText(const OutputCard &card, int index);

} // namespace blindspot

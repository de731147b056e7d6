#include "jobs/settings.h"

#include "core/text.h"
#include "jobs/options.h"

#include <QLocale>

#include <climits>

namespace blindspot {
namespace {

using Kind = Setting::Kind;
using Group = Setting::Group;
using Choices = std::vector<std::pair<std::string, std::string>>;
using Condition = std::function<bool(const JobSpec &)>;
using Text = const std::string &;

const Choices &lossChoices() {
    static const Choices all{{"ce", "cross-entropy"},   {"margin", "margin"},           {"dlr", "DLR"},
                             {"segpgd", "SegPGD"},      {"cospgd", "CosPGD"},           {"lovasz", "Lovász-softmax"},
                             {"topk", "hardest cells"}, {"feature", "feature distance"}};
    return all;
}

const Choices &methodChoices() {
    static const Choices all{{"pgd", "PGD"}, {"fgsm", "FGSM"}, {"mifgsm", "MI-FGSM"}, {"apgd", "APGD"}};
    return all;
}

bool isWholeNumber(const std::string &text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
}

double parseLength(Text subject, Text text, double most, const char *example) {
    const QStringList parts = QString::fromStdString(text).split('/');
    bool isNumber = false;
    const double length = parts[0].toDouble(&isNumber) / (parts.size() == 2 ? parts[1].toDouble() : 1);
    if (!isNumber || parts.size() > 2 || std::isnan(length) || length < 0 || length > most)
        throw BadInput(subject + " " + inQuotes(text) + " must be a number from 0 to " + shortestText(most) +
                       ", such as " + example + ".");
    return length;
}

int parseClass(Text subject, Text text, const OutputCard &card) {
    if (isWholeNumber(text))
        return static_cast<int>(parseWhole(subject, text, 0, INT_MAX));
    auto found = std::ranges::find(card.classes, text);
    if (found == card.classes.end())
        found = std::ranges::find(card.classes, lowerCase(text), lowerCase);
    if (found != card.classes.end())
        return static_cast<int>(found - card.classes.begin());
    constexpr size_t MostListed = 20;
    throw BadInput(
        subject + " " + inQuotes(text) + " must be a class's number, from 0, or its name in the model's card" +
        (card.classes.empty() || card.classes.size() > MostListed ? "." : ": " + joined(card.classes) + "."));
}

/// Makes the settings that are members of one part of a spec.
template <class Part> struct Maker {
    Part JobSpec::*part;
    Group group;

    template <class Value, class Format, class Parse>
    Setting make(Text option, Text label, Kind kind, Value Part::*member, Text help, const Condition &isUsed,
                 const Format &format, const Parse &parse) const {
        return {option,
                label,
                kind,
                group,
                help,
                [part = part, member, format](const JobSpec &spec) { return format(spec.*part.*member, spec); },
                [part = part, member, parse](JobSpec &spec, Text subject, Text text) {
                    spec.*part.*member = static_cast<Value>(parse(subject, text, spec));
                },
                isUsed};
    }

    template <class Enum>
    Setting choice(Text option, Text label, Enum Part::*member, const Choices &choices, Text help,
                   const Condition &isUsed = {}) const {
        const auto parse = [choices](Text subject, Text text, const JobSpec &) {
            std::vector<std::string> words;
            std::ranges::transform(choices, std::back_inserter(words), &Choices::value_type::first);
            const auto found = std::ranges::find(words, lowerCase(text));
            if (found == words.end())
                throw BadInput(subject + " " + inQuotes(text) + " must be one of " + joined(words) + ".");
            return found - words.begin();
        };
        const auto format = [choices](Enum value, const JobSpec &) {
            return choices.at(static_cast<size_t>(value)).first;
        };
        Setting setting = make(option, label, Kind::Choice, member, help, isUsed, format, parse);
        setting.choices = choices;
        return setting;
    }

    Setting flag(Text option, Text label, bool Part::*member, Text help, const Condition &isUsed = {}) const {
        const bool isNegated = option.starts_with("--no-");
        return make(
            option, label, isNegated ? Kind::NegatedFlag : Kind::Flag, member, help, isUsed,
            [isNegated](bool value, const JobSpec &) { return std::string(value != isNegated ? "yes" : ""); },
            [isNegated](Text, Text text, const JobSpec &) { return text.empty() == isNegated; });
    }

    template <class Whole>
    Setting whole(Text option, Text label, Whole Part::*member, Whole least, Text help,
                  const Condition &isUsed = {}) const {
        return make(
            option, label, least > 0 ? Kind::Count : Kind::Text, member, help, isUsed,
            [](Whole value, const JobSpec &) { return std::to_string(value); },
            [least](Text subject, Text text, const JobSpec &) {
                return parseWhole(subject, text, least, std::numeric_limits<Whole>::max());
            });
    }

    Setting amount(Text option, Text label, double Part::*member, Text help, const Condition &isUsed) const {
        return make(
            option, label, Kind::Text, member, help, isUsed,
            [](double value, const JobSpec &spec) { return formatEps(value, spec.attack.norm); },
            [](Text subject, Text text, const JobSpec &spec) { return parseEps(subject, text, spec.attack.norm); });
    }

    Setting oneClass(Text option, Text label, std::optional<int> Part::*member, Text help,
                     const Condition &isUsed) const {
        return make(
            option, label, Kind::Text, member, help, isUsed,
            [](std::optional<int> value, const JobSpec &spec) {
                return value ? classText(spec.card.output, *value) : "";
            },
            [](Text subject, Text text, const JobSpec &spec) {
                return text.empty() ? std::nullopt : std::optional(parseClass(subject, text, spec.card.output));
            });
    }
};

Condition isAmong(const std::vector<Method> &methods) {
    return [methods](const JobSpec &spec) { return std::ranges::count(methods, spec.attack.method) > 0; };
}

std::vector<Setting> attackSettings() {
    using A = AttackSettings;
    const Maker<A> of{&JobSpec::attack, Group::Attack};
    const auto isBounded = [](const JobSpec &spec) { return !spec.attack.isPatch; };
    const Condition isIterative = isAmong({Method::Pgd, Method::Mifgsm, Method::Apgd});
    const Condition mayStartRandomly = isAmong({Method::Pgd, Method::Apgd});
    const auto restarts = [=](const JobSpec &spec) { return mayStartRandomly(spec) && spec.attack.randomStart; };
    return {
        of.choice("--attack", "Attack", &A::method, methodChoices(),
                  "FGSM is one step, MI-FGSM has momentum, and APGD chooses its own step sizes."),
        of.flag("--patch", "Patch", &A::isPatch, "The selected pixels may take any colour. Select a region for it."),
        of.choice("--norm", "Norm", &A::norm, {{"linf", "L∞"}, {"l2", "L2"}},
                  "Eps bounds each colour value, or the length of all selected values' change together.", isBounded),
        of.amount("--eps", "Eps", &A::eps,
                  "The largest change. Colour values run from 0 to 1, so 8/255 is eight grey levels.", isBounded),
        of.amount("--step-size", "Step size", &A::stepSize,
                  "The change in one step. If left out, 2/255; for L2 a quarter of eps, and for a patch 16/255.",
                  isAmong({Method::Pgd, Method::Mifgsm})),
        of.whole("--steps", "Steps", &A::steps, 1, "How many steps to take in each start.", isIterative),
        of.flag("--no-random-start", "Random start", &A::randomStart,
                "Without a random start within eps, the attack starts from the clean frame.", mayStartRandomly),
        of.whole("--restarts", "Restarts", &A::restarts, 1,
                 "How many random starts to make. The best is kept, and what is fooled is not attacked again.",
                 restarts),
        of.whole("--seed", "Seed", &A::seed, int64_t{0}, "The same seed gives the same result."),
        of.make(
            "--momentum", "Momentum", Kind::Text, &A::momentum, "How much of MI-FGSM's earlier gradients stays.",
            isAmong({Method::Mifgsm}), [](double value, const JobSpec &) { return shortestText(value); },
            [](Text subject, Text text, const JobSpec &) { return parseLength(subject, text, 1, "0.9"); }),
        of.flag("--early-stop", "Stop early", &A::stopsEarly,
                "Leave a sample as it is once every cell that counts is fooled.", isIterative)};
}

std::vector<Setting> lossSettings() {
    using L = LossSettings;
    const Maker<L> of{&JobSpec::loss, Group::Loss};
    const auto parseHardest = [](Text subject, Text text, const JobSpec &) {
        const double share = parseShare(subject, text);
        if (share == 0)
            throw BadInput(subject + " must be more than 0.");
        return share;
    };
    return {
        of.choice("--loss", "Loss", &L::kind, lossChoices(), "What the attack raises."),
        of.make(
            "--hardest", "Hardest cells", Kind::Text, &L::hardestShare,
            "The share of cells, those with the highest cross-entropy, that the loss topk is taken over.",
            [](const JobSpec &spec) { return spec.loss.kind == LossKind::Hardest; },
            [](double value, const JobSpec &) { return shortestText(value); }, parseHardest),
        of.oneClass("--target", "Target class", &L::target, "Lead the cells to this class: its name or number.", {}),
        of.oneClass("--vanish", "Vanishing class", &L::vanishing, "Attack only the cells of this class.", {}),
        of.choice("--against", "Against", &L::against, {{"clean", "prediction"}, {"truth", "true labels"}},
                  "Whose classes the loss leads away from."),
        of.whole("--passes", "Passes", &L::passes, 1,
                 "For a randomised model: how many passes the loss and its gradient are averaged over.")};
}

/// Fills in what follows from the settings that were chosen.
void complete(AttackSettings &attack, bool hasStepSize) {
    if (attack.isPatch)
        attack.eps = 1;
    if (!hasStepSize && (attack.isPatch || attack.norm == Norm::L2))
        attack.stepSize = attack.isPatch ? 16.0 / 255 : attack.eps / 4;
    if (attack.method == Method::Fgsm) {
        attack.steps = 1;
        attack.stepSize = attack.eps;
    }
    attack.randomStart = attack.randomStart && (attack.method == Method::Pgd || attack.method == Method::Apgd);
}

} // namespace

bool Setting::appliesTo(const JobSpec &spec) const {
    if (spec.attack.method == Method::Overlay && group == Group::Attack)
        return option == "--seed";
    return !isUsed || isUsed(spec);
}

const std::vector<Setting> &settings() {
    static const std::vector<Setting> all = [] {
        std::vector<Setting> both = attackSettings();
        std::ranges::move(lossSettings(), std::back_inserter(both));
        return both;
    }();
    return all;
}

std::vector<std::string> applySettings(JobSpec &spec, const SettingTexts &texts, Naming naming) {
    spec.attack = {};
    spec.loss = {};
    std::vector<std::string> unused;
    for (const Setting &setting : settings()) {
        const auto given = texts.find(setting.option);
        if (given == texts.end())
            continue;
        JobSpec discarded = spec;
        const bool applies = setting.appliesTo(spec);
        try {
            if (applies || naming == Naming::ByOption)
                setting.set(applies ? spec : discarded, naming == Naming::ByOption ? setting.option : setting.label,
                            given->second);
        } catch (const BadInput &refusal) {
            throw BadSetting(refusal.what(), setting.option);
        }
        if (!applies)
            unused.push_back(setting.option);
    }
    complete(spec.attack, texts.contains("--step-size"));
    if (spec.loss.target && spec.loss.vanishing)
        throw BadSetting("An attack has a target class or a vanishing class, not both.", "--vanish");
    if (spec.attack.steps > INT_MAX / spec.attack.restarts)
        throw BadSetting(naming == Naming::ByOption ? "--steps times --restarts is more steps than can be counted."
                                                    : "Steps times restarts is more steps than can be counted.",
                         "--steps");
    return unused;
}

double parseEps(const std::string &subject, const std::string &text, Norm norm) {
    return norm == Norm::Linf ? parsePixelAmount(subject, text) : parseLength(subject, text, 99999, "3 or 0.5");
}

std::string formatEps(double eps, Norm norm) {
    const std::string fraction = shortestText(std::round(eps * 255e3) / 1e3) + "/255";
    const bool isExact = eps > 0 && eps <= 1 && parsePixelAmount({}, fraction) == eps;
    const bool isHalfLevels = std::abs(eps * 510 - std::round(eps * 510)) < 1e-9;
    return isExact && (fraction.size() < shortestText(eps).size() || (isHalfLevels && norm == Norm::Linf))
               ? fraction
               : shortestText(eps);
}

std::string shortestText(double value) {
    return QString::number(value, 'g', QLocale::FloatingPointShortest).toStdString();
}

std::string methodName(const AttackSettings &attack) {
    if (attack.method == Method::Overlay)
        return "Overlay";
    const std::string &name = methodChoices().at(static_cast<size_t>(attack.method)).second;
    return attack.isPatch ? name + " patch" : (attack.norm == Norm::L2 ? "L2 " : "L∞ ") + name;
}

std::string lossName(const JobSpec &spec) {
    const LossKind kind = spec.card.output.isFeatures() ? LossKind::Feature : spec.loss.kind;
    return lossChoices().at(static_cast<size_t>(kind)).second;
}

std::string classText(const OutputCard &card, int index) {
    const std::string name =
        index >= 0 && index < std::ssize(card.classes) ? card.classes[static_cast<size_t>(index)] : "";
    const bool isUsable = !name.empty() && !isWholeNumber(name) && std::ranges::count(card.classes, name) == 1;
    return isUsable ? name : std::to_string(index);
}

} // namespace blindspot

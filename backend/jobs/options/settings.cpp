#include "jobs/options/settings.h"

#include "core/text.h"
#include "jobs/options/options.h"
#include "protocol/setting_table.h"

#include <QLocale>

#include <climits>
#include <set>

namespace blindspot {
namespace {

using Kind = Setting::Kind;
using Group = Setting::Group;
using Text = const std::string &;

bool isWholeNumber(const std::string &text) { return !text.empty() && hasOnlyDigits(text); }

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

/// "map" or "depth=0.5". Without a weight it has the card's, or 1 if that is 0.
HeadWeight parseHead(Text subject, const QString &text, const Card &card) {
    const std::string name = text.section('=', 0, 0).trimmed().toStdString();
    std::vector<std::string> names;
    std::ranges::transform(card.heads(), std::back_inserter(names), &OutputCard::name);
    if (card.otherHeads.empty())
        throw BadInput(subject + R"( chooses among a model's heads, and this one's card lists no "heads".)");
    if (std::ranges::count(names, name) == 0)
        throw BadInput(subject + " names " + inQuotes(name) + ", but the card's heads are " + joined(names) + ".");
    if (!text.contains('='))
        return {name, card.head(name).weight > 0 ? card.head(name).weight : 1};
    const double weight = text.section('=', 1).toDouble();
    if (!std::isfinite(weight) || weight <= 0)
        throw BadInput(subject + " " + inQuotes(text.toStdString()) + " must have a weight above 0, as in " + name +
                       "=0.5; leave out a head that is only to be scored.");
    return {name, weight};
}

/// How a value of each type is written and read. `setting` has its option.
template <class Value> struct Form {
    std::function<std::string(Value, const JobSpec &)> format;
    std::function<Value(Text subject, Text text, const JobSpec &)> parse;
};

template <class Enum>
    requires std::is_enum_v<Enum>
Form<Enum> formOf(Enum usual, Scale /*scale*/, Setting &setting) {
    setting.kind = Kind::Choice;
    std::vector<std::string> words;
    for (const Choice &choice : choicesOf(usual)) {
        if (choice.isOffered)
            setting.choices.emplace_back(words.emplace_back(choice.word), choice.label);
    }
    return {[](Enum value, const JobSpec &) { return std::string(choiceOf(value).word); },
            [words](Text subject, Text text, const JobSpec &) {
                constexpr auto All = choicesOf(Enum{});
                if (std::ranges::count(words, lowerCase(text)) == 0)
                    throw BadInput(subject + " " + inQuotes(text) + " must be one of " + joined(words) + ".");
                return static_cast<Enum>(std::ranges::find(All, lowerCase(text), &Choice::word) - All.begin());
            }};
}

LossKind usualLoss(const JobSpec &spec) {
    const JobSpec plain{.card = spec.card, .loss = {.heads = spec.loss.heads}};
    return plain.leadHead().isDetector() ? LossKind::Detection : LossKind::CrossEntropy;
}

/// "auto" is never stored, so that a run keeps its loss if the usual one changes.
Form<LossKind> formOf(LossKind usual, Scale scale, Setting &setting) {
    const Form<LossKind> named = formOf<LossKind>(usual, scale, setting);
    setting.choices.emplace(setting.choices.begin(), "auto", "the model's usual");
    return {[named](LossKind kind, const JobSpec &spec) {
                return kind == usualLoss(spec) ? "auto" : named.format(kind, spec);
            },
            [named](Text subject, Text text, const JobSpec &spec) {
                return lowerCase(text) == "auto" ? usualLoss(spec) : named.parse(subject, text, spec);
            }};
}

Form<bool> formOf(bool /*usual*/, Scale /*scale*/, Setting &setting) {
    const bool isNegated = setting.option.starts_with("--no-");
    setting.kind = isNegated ? Kind::NegatedFlag : Kind::Flag;
    return {[isNegated](bool value, const JobSpec &) { return value != isNegated ? "yes" : ""; },
            [isNegated](Text, Text text, const JobSpec &) { return text.empty() == isNegated; }};
}

template <std::signed_integral Whole> Form<Whole> formOf(Whole /*usual*/, Scale /*scale*/, Setting &setting) {
    constexpr bool IsCount = std::is_same_v<Whole, int>;
    setting.kind = IsCount ? Kind::Count : Kind::Text;
    return {[](Whole value, const JobSpec &) { return std::to_string(value); },
            [](Text subject, Text text, const JobSpec &) {
                return static_cast<Whole>(
                    parseWhole(subject, text, IsCount ? 1 : 0, std::numeric_limits<Whole>::max()));
            }};
}

Form<double> formOf(double /*usual*/, Scale scale, Setting & /*setting*/) {
    return {[scale](double value, const JobSpec &spec) {
                return scale == Scale::Amount ? formatEps(value, spec.attack.norm) : shortestText(value);
            },
            [scale](Text subject, Text text, const JobSpec &spec) {
                if (scale == Scale::Amount)
                    return parseEps(subject, text, spec.attack.norm);
                if (scale == Scale::Factor)
                    return parseLength(subject, text, 1, "0.9");
                if (const double share = parseShare(subject, text); share > 0)
                    return share;
                throw BadInput(subject + " must be more than 0.");
            }};
}

Form<std::optional<int>> formOf(std::optional<int> /*usual*/, Scale /*scale*/, Setting & /*setting*/) {
    return {
        [](std::optional<int> value, const JobSpec &spec) { return value ? classText(spec.leadHead(), *value) : ""; },
        [](Text subject, Text text, const JobSpec &spec) {
            return text.empty() ? std::nullopt : std::optional(parseClass(subject, text, spec.leadHead()));
        }};
}

int parseListed(Text subject, Text word, Scale scale, const JobSpec &spec) {
    if (scale == Scale::Classes)
        return parseClass(subject, word, spec.leadHead());
    if (scale == Scale::Numbers)
        return static_cast<int>(parseWhole(subject, word, 0, INT_MAX));
    const auto *part = std::ranges::find(BoxParts, lowerCase(word) == "center" ? "centre" : lowerCase(word));
    if (part == BoxParts.end())
        throw BadInput(subject + " " + inQuotes(word) + " must be one of " +
                       joined({BoxParts.begin(), BoxParts.end()}) + ".");
    return static_cast<int>(part - BoxParts.begin());
}

Form<std::vector<int>> formOf(const std::vector<int> & /*usual*/, Scale scale, Setting & /*setting*/) {
    return {[scale](const std::vector<int> &list, const JobSpec &spec) { return listText(list, scale, spec, ","); },
            [scale](Text subject, Text text, const JobSpec &spec) {
                std::set<int> list;
                for (const QString &word : QString::fromStdString(text).trimmed().split(',', Qt::SkipEmptyParts))
                    list.insert(parseListed(subject, word.trimmed().toStdString(), scale, spec));
                return std::vector(list.begin(), list.end());
            }};
}

Form<std::vector<HeadWeight>> formOf(const std::vector<HeadWeight> & /*usual*/, Scale /*scale*/,
                                     Setting & /*setting*/) {
    return {[](const std::vector<HeadWeight> &heads, const JobSpec &) { return headsText(heads); },
            [](Text subject, Text text, const JobSpec &spec) {
                std::vector<HeadWeight> heads;
                for (const QString &part : QString::fromStdString(text).split(',', Qt::SkipEmptyParts)) {
                    const HeadWeight next = parseHead(subject, part, spec.card);
                    if (std::ranges::count(heads, next.head, &HeadWeight::head) > 0)
                        throw BadInput(subject + " names " + inQuotes(next.head) + " twice.");
                    heads.push_back(next);
                }
                return heads;
            }};
}

template <class Part> void appendSettings(std::vector<Setting> &all, Part JobSpec::*part, Group group) {
    const Part usual;
    forEachDeclared(usual, [&](const auto &declared) {
        Setting setting{.option = declared.option,
                        .label = declared.label,
                        .group = group,
                        .help = declared.help,
                        .isUsed = declared.isUsed};
        const auto member = declared.member;
        const auto form = formOf(usual.*member, declared.scale, setting);
        setting.get = [=](const JobSpec &spec) { return form.format(spec.*part.*member, spec); };
        setting.set = [=](JobSpec &spec, Text subject, Text text) {
            spec.*part.*member = form.parse(subject, text, spec);
        };
        all.push_back(setting);
    });
}

/// Fills in what follows from the settings that were chosen.
void complete(AttackSettings &attack, bool hasStepSize) {
    if (attack.corruption != Corruption::None) {
        attack = corruptionSettings({attack.corruption, attack.severity}, attack.seed);
        return;
    }
    if (attack.isPatch)
        attack.eps = 1;
    if (!hasStepSize)
        attack.stepSize = usualStepSize(attack);
    if (!infoOf(attack.method).isIterative) {
        attack.steps = attack.isWorstCase() ? MostStages : 1;
        attack.stepSize = attack.eps;
    }
    attack.randomStart = attack.randomStart && infoOf(attack.method).startsRandomly;
}

} // namespace

bool Setting::appliesTo(const JobSpec &spec) const {
    if (spec.attack.method == Method::Adam && group == Group::Attack)
        return option == "--seed" || option == "--steps";
    if (spec.attack.method == Method::Overlay && group == Group::Attack)
        return option == "--seed";
    if (spec.attack.corruption != Corruption::None && group == Group::Attack)
        return option == "--seed" || option == "--corruption" || option == "--severity";
    return !isUsed || isUsed(spec);
}

const std::vector<Setting> &settings() {
    static const std::vector<Setting> all = [] {
        std::vector<Setting> both;
        appendSettings(both, &JobSpec::attack, Group::Attack);
        appendSettings(both, &JobSpec::loss, Group::Loss);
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
        if (setting.option == "--loss") // It follows from the heads, and later settings follow from it.
            spec.loss.kind = usualLoss(spec);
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

double usualStepSize(const AttackSettings &attack) {
    return std::max(attack.isPatch ? 16.0 / 255 : attack.eps / 4, attack.eps / attack.steps);
}

AttackSettings sweptTo(const AttackSettings &attack, double eps) {
    AttackSettings swept = attack.withEps(eps);
    if (attack.eps == 0 && eps > 0)
        swept.stepSize = usualStepSize(swept);
    return swept;
}

double parseEps(const std::string &subject, const std::string &text, Norm norm) {
    return norm == Norm::Linf ? parsePixelAmount(subject, text) : parseLength(subject, text, 99999, "3 or 0.5");
}

std::string formatEps(double eps, Norm norm) {
    const std::string fraction = shortestText(std::round(eps * 255e5) / 1e5) + "/255";
    const bool isExact = eps > 0 && eps <= 1 && parsePixelAmount({}, fraction) == eps;
    const bool isHalfLevels = std::abs(eps * 510 - std::round(eps * 510)) < 1e-9;
    return isExact && (fraction.size() < shortestText(eps).size() || (isHalfLevels && norm == Norm::Linf))
               ? fraction
               : shortestText(eps);
}

std::string amountLabel(const AttackSettings &attack) {
    if (!attack.isCorruption())
        return "ε " + formatEps(attack.eps, attack.norm);
    return std::string(choiceOf(attack.corruption).label) + ", " + std::string(choiceOf(attack.severity).label);
}

std::string atAmountText(const AttackSettings &attack) {
    return (attack.isCorruption() ? "under " : "at ") + amountLabel(attack);
}

AttackSettings corruptionSettings(CorruptionLevel level, int64_t seed) {
    return {.eps = 1,
            .stepSize = 0,
            .steps = 1,
            .randomStart = false,
            .seed = seed,
            .method = Method::Corruption,
            .corruption = level.kind,
            .severity = level.severity};
}

std::string shortestText(double value) {
    return QString::number(value, 'g', QLocale::FloatingPointShortest).toStdString();
}

std::string methodName(const AttackSettings &attack) {
    std::string name(choiceOf(attack.method).label);
    if (!infoOf(attack.method).searches)
        return attack.isPatch ? "Laid patch" : name;
    if (attack.isWorstCase() && !attack.isPatch)
        name = lowerCase(name);
    return attack.isPatch ? name + " patch" : (attack.norm == Norm::L2 ? "L2 " : "L∞ ") + name;
}

Choice lossOfLeadHead(const JobSpec &spec) {
    const OutputCard &head = spec.leadHead();
    if (spec.loss.push != Push::None)
        return {"push", head.isDepth() ? "logarithm of the depth's ratio" : "shift of the waypoints"};
    const bool hasClassLosses = head.isBoxes() && (head.code.empty() || head.code == "detr");
    if (head.isDetector() && !hasClassLosses && spec.loss.kind == LossKind::CrossEntropy)
        return choiceOf(LossKind::Detection);
    if (!head.hasClasses())
        return {head.kindInfo().lossWord, head.kindInfo().lossLabel};
    return choiceOf(head.isMasks() && spec.loss.kind == LossKind::CrossEntropy ? LossKind::Bce : spec.loss.kind);
}

std::string lossName(const JobSpec &spec) { return std::string(lossOfLeadHead(spec).label); }

std::string headsText(const std::vector<HeadWeight> &heads) {
    std::vector<std::string> parts;
    parts.reserve(heads.size());
    for (const auto &[name, weight] : heads)
        parts.push_back(name + '=' + shortestText(weight));
    return joined(parts, ",");
}

std::string listText(const std::vector<int> &list, Scale scale, const JobSpec &spec, const std::string &between) {
    std::vector<std::string> words;
    for (const int item : list) {
        if (scale == Scale::Parts && item >= 0 && item < std::ssize(BoxParts))
            words.emplace_back(BoxParts.at(static_cast<size_t>(item)));
        else
            words.push_back(scale == Scale::Classes ? classText(spec.leadHead(), item) : std::to_string(item));
    }
    return joined(words, between);
}

std::string classText(const OutputCard &card, int index) {
    const std::string name =
        index >= 0 && index < std::ssize(card.classes) ? card.classes[static_cast<size_t>(index)] : "";
    const bool isUsable = !name.empty() && !isWholeNumber(name) && std::ranges::count(card.classes, name) == 1;
    return isUsable ? name : std::to_string(index);
}

} // namespace blindspot

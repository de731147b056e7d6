#include "attack/heads/head.h"
#include "core/errors.h"
#include "core/text.h"

namespace blindspot {
namespace {

/// Those of one head, under its own keys.
template <class Value>
std::map<std::string, Value> partOf(const std::map<std::string, Value> &all, const std::string &prefix) {
    std::map<std::string, Value> part;
    for (const auto &[key, value] : all) {
        if (key.starts_with(prefix))
            part[key.substr(prefix.size())] = value;
    }
    return part;
}

template <class Work> auto namingHead(const std::string &name, const Work &work) try {
    return work();
} catch (const BadDataSet &problem) {
    throw BadDataSet("Head " + inQuotes(name) + ": " + problem.what());
} catch (const BadInput &problem) {
    throw BadInput("Head " + inQuotes(name) + ": " + problem.what());
}

/// Raises the weighted sum of the attacked heads' losses, and scores all. It is fooled once all that are attacked are.
class SeveralHeads : public Head {
public:
    SeveralHeads(const Setup &setup, const std::vector<HeadOutput> &heads) {
        const std::vector<HeadWeight> attacked = setup.spec.attackedHeads();
        for (const HeadOutput &head : heads) {
            const OutputCard &card = head.card;
            const auto chosen = std::ranges::find(attacked, card.name, &HeadWeight::head);
            JobSpec spec = setup.spec.ofHead(card.name);
            spec.card.output = card;
            const std::string prefix = keyPrefix(members_.size());
            const Setup own{spec,         setup.frame,      partOf(setup.shapes, prefix),
                            setup.report, setup.valueBytes, head.taskClasses};
            members_.push_back({card.name, prefix, chosen != attacked.end() ? chosen->weight : 0,
                                own.shapes.at(Logits).at(0), namingHead(card.name, [&] { return makeHead(own); })});
        }
        const auto lead = std::ranges::find(members_, setup.spec.leadHead().name, &Member::name);
        std::rotate(members_.begin(), lead, lead + 1);
        outputBytes_ = setup.outputBytes();
    }

    Score evaluate(const Outputs &outputs, Outputs *gradients, double progress) override {
        const auto rows = static_cast<size_t>(haveSameRows() ? members_.front().rows : 1);
        std::vector<double> losses(rows);
        std::vector<bool> isFooled(rows, true);
        std::vector<Score> scores;
        for (const Member &member : members_) {
            Outputs own;
            Score &score = scores.emplace_back(namingHead(member.name, [&] {
                return member.head->evaluate(partOf(outputs, member.prefix),
                                             gradients != nullptr && member.weight > 0 ? &own : nullptr, progress);
            }));
            for (const auto &[key, gradient] : gradients != nullptr ? own : Outputs())
                (*gradients)[member.prefix + key] = gradient.mul_(member.weight);
            score.prediction.head = score.tally.head = member.name;
            for (size_t row = 0; row < score.rowLosses.size() && member.weight > 0; ++row) {
                losses[row % rows] += member.weight * score.rowLosses[row];
                isFooled[row % rows] = isFooled[row % rows] && score.isRowFooled[row];
            }
        }
        Score all = scores.front();
        for (Score &other : std::span(scores).subspan(1)) {
            other.prediction.setFigures(other.tally);
            all.prediction.otherHeads.push_back(std::move(other.prediction));
            all.tally.otherHeads.push_back(std::move(other.tally));
        }
        all.tally.totals[total::HeadLossSum] = all.tally[total::LossSum];
        all.tally.totals[total::HeadLossCells] = all.tally[total::LossCells];
        all.setLosses(std::move(losses), 1);
        all.isRowFooled = std::move(isFooled);
        if (std::ranges::count_if(members_, [](const Member &member) { return member.weight > 0; }) > 1)
            all.rowRightCells.clear(); // Only the loss speaks for them all.
        return all;
    }

    at::Tensor recordedLoss(const Outputs &outputs) const override {
        at::Tensor sum;
        for (const Member &member : members_) {
            if (member.weight == 0)
                continue;
            const at::Tensor own = member.head->recordedLoss(partOf(outputs, member.prefix)).mul(member.weight);
            sum = sum.defined() ? sum.add(own) : own;
        }
        return sum;
    }

    /// Their gradients are held apart before they are packed.
    Memory memory() const override {
        Memory all;
        for (const Member &member : members_) {
            const Memory own = member.head->memory();
            all = {all.heldBytes + own.heldBytes, std::max(all.workingBytes, own.workingBytes)};
        }
        return {all.heldBytes, all.workingBytes + outputBytes_};
    }

    bool isSumOverRows() const override {
        return haveSameRows() &&
               std::ranges::all_of(members_, [](const Member &member) { return member.head->isSumOverRows(); });
    }

private:
    struct Member {
        std::string name;
        std::string prefix;
        double weight = 0; ///< 0 for one that is only scored.
        int64_t rows = 0;
        std::unique_ptr<Head> head;
    };

    bool haveSameRows() const {
        return std::ranges::count(members_, members_.front().rows, &Member::rows) == std::ssize(members_);
    }

    std::vector<Member> members_; ///< The lead first, and then in the card's order.
};

} // namespace

std::unique_ptr<Head> makeHeads(const Head::Setup &setup, const std::vector<HeadOutput> &heads) {
    if (heads.size() > 1)
        return std::make_unique<SeveralHeads>(setup, heads);
    JobSpec spec = setup.spec;
    spec.card.output = heads.at(0).card;
    return makeHead({spec, setup.frame, setup.shapes, setup.report, setup.valueBytes, heads[0].taskClasses});
}

} // namespace blindspot

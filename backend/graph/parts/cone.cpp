#include "graph/parts/cone.h"

#include "graph/operators.h"
#include "graph/parts/reach.h"
#include "graph/trace/call_site.h"

#include <algorithm>
#include <map>

namespace blindspot {
namespace {

/// Of a map. Beyond it, copying the halos costs about what leaving the rest out saves.
constexpr double MostChangedShare = 0.75;

/// A value that differs from the clean frame's only in some rectangles.
struct Changed {
    std::array<MapAxis, 2> axes;
    Reach reach;
    size_t view = 0;
    ValueId clean = NoValue;
    std::vector<ValueId> parts; ///< One for each rectangle.
    bool isWhole = false;       ///< A call makes the value itself too.

    MapAxes optionalAxes() const { return {axes[0], axes[1]}; }
    bool isMostlyChanged() const {
        return static_cast<double>(areaOf(reach.rects)) >
               MostChangedShare * static_cast<double>(axes[0].cells * axes[1].cells);
    }
};

/// How a call's rectangles are made.
struct ConeRule {
    Changed output;
    std::vector<MapAxes> inputAxes; ///< An input without any is read whole.
    std::optional<Stencil> stencil;
    bool runsWhole = false;
};

std::array<MapAxis, 2> imageAxesOf(const Value &image) { return {{{2, image.size(2)}, {3, image.size(3)}}}; }

class ConeBuilder {
public:
    ConeBuilder(Graph &graph, const CleanValues &clean)
        : graph_(graph), cleanValues_(clean), nodes_(std::exchange(graph.nodes, {})), varies_(graph.values.size()) {}

    std::vector<ConeEnd> run(const std::vector<Rects> &changed) {
        module_ = CardModule;
        graph_.cleanInputs.assign(graph_.inputs.size(), NoValue);
        for (size_t view = 0; view < changed.size(); ++view)
            begin(view, changed[view]);
        for (const Node &node : nodes_)
            follow(node);
        whole(graph_.output);
        graph_.removeDeadCode();
        return std::move(ends_);
    }

private:
    void begin(size_t view, const Rects &rects) {
        const ValueId pixels = graph_.inputs[view];
        varies_[pixels] = !rects.empty();
        Changed selected{imageAxesOf(graph_[pixels]), {rects}, view};
        if (rects.empty() || selected.isMostlyChanged() || graph_[pixels].size(2) < 2 || graph_[pixels].size(3) < 2)
            return;
        selected.clean = graph_.cleanInputs[view] = graph_.addValueLike(pixels);
        takePartsOf(pixels, changed_[pixels] = selected);
    }

    void takePartsOf(ValueId image, Changed &value) {
        value.isWhole = true;
        for (const auto &[rows, columns] : value.reach.rects)
            value.parts.push_back(addNarrow(graph_, addNarrow(graph_, image, 2, rows, module_), 3, columns, module_));
    }

    void follow(const Node &node) {
        module_ = node.module;
        const std::vector<ValueId> inputs = node.inputs();
        const auto isChanged = [&](ValueId input) { return changed_.contains(input); };
        const auto lead = static_cast<size_t>(std::ranges::find_if(inputs, isChanged) - inputs.begin());
        for (const ValueId output : node.outputs)
            varies_[output] = node.isRandom() || std::ranges::any_of(inputs, [&](ValueId in) { return varies_[in]; });
        if (lead == inputs.size()) {
            graph_.nodes.push_back(node);
            return;
        }
        const bool meetsWhole = std::ranges::any_of(inputs, [&](ValueId in) { return varies_[in] && !isChanged(in); });
        std::optional<ConeRule> rule = meetsWhole || node.isRandom() ? std::nullopt : ruleFor(node, lead);
        if (rule && !rule->output.isMostlyChanged()) {
            apply(node, std::move(*rule));
            return;
        }
        const Changed &first = changed_.at(inputs[lead]);
        ends_.push_back({node, inputs[lead], first.view, first.reach.inView(), rule.has_value()});
        addWholeCall(node);
    }

    void addWholeCall(const Node &node) {
        for (const ValueId input : node.inputs())
            whole(input);
        graph_.nodes.push_back(node);
    }

    std::optional<ConeRule> ruleFor(const Node &node, size_t lead) {
        if (graph_[node.output()].elements() == 0)
            return {};
        if (node.is({"reshape"}))
            return reshapeRule(node);
        if (node.is({"sample_sum"}) && lead == 0)
            return samplingRule(node);
        if (std::optional<ConeRule> rule = cellRule(node, lead))
            return rule;
        const std::vector<ValueId> inputs = node.inputs();
        const bool hasOne = std::ranges::count_if(inputs, [&](ValueId in) { return changed_.contains(in); }) == 1;
        return lead == 0 && hasOne && seeAsImage(node.input()) ? imageRule(node) : std::nullopt;
    }

    std::optional<ConeRule> reshapeRule(const Node &node) const {
        const Changed &input = changed_.at(node.input());
        ConeRule rule{{{}, input.reach, input.view}, {input.optionalAxes()}};
        for (size_t side = 0; side < 2; ++side) {
            const auto moved = input.axes[side].afterReshape(graph_[node.input()].sizes, graph_[node.output()].sizes);
            if (!moved)
                return {};
            rule.output.axes[side] = *moved;
        }
        return rule;
    }

    /// For calls that treat each cell by itself. Inputs before `lead` are read whole.
    std::optional<ConeRule> cellRule(const Node &node, size_t lead) const {
        const std::vector<ValueId> inputs = node.inputs();
        const Changed &first = changed_.at(inputs[lead]);
        ConeRule rule{{first.axes, {{}, first.reach.scales}, first.view}, std::vector<MapAxes>(inputs.size())};
        for (size_t side = 0; side < 2; ++side) {
            const MapAxis &own = first.axes[side];
            const std::optional<Separation> separation = placeByPlace(graph_, node, lead, own.axis);
            if (!separation)
                return {};
            rule.output.axes[side].axis = separation->outputAxis;
            for (size_t position = 0; position < inputs.size(); ++position) {
                if (const ViewAxis axis = separation->inputAxes[position])
                    rule.inputAxes[position][side] = MapAxis{*axis, own.cells, own.inner};
            }
        }
        Rects &rects = rule.output.reach.rects;
        for (size_t position = lead; position < inputs.size(); ++position) {
            const auto found = changed_.find(inputs[position]);
            if (found == changed_.end())
                continue;
            if (found->second.optionalAxes() != rule.inputAxes[position])
                return {};
            std::ranges::copy(found->second.reach.rects, std::back_inserter(rects));
        }
        rects = merged(rects);
        return rule;
    }

    /// Deformable convolution: the cells whose offsets change, and those whose clean samples land in the change.
    std::optional<ConeRule> samplingRule(const Node &node) {
        const ValueId grid = node.tensor("grid");
        if (!changed_.contains(grid) || !seeAsImage(node.input()))
            return {};
        std::optional<ConeRule> rule = cellRule(node, 1);
        if (!rule || rule->output.isMostlyChanged())
            return rule;
        Rects rects = queriesThatRead(graph_, node, changed_.at(node.input()).reach.rects, cleanValues_(grid),
                                      rule->inputAxes[1]);
        std::ranges::copy(rule->output.reach.rects, std::back_inserter(rects));
        rule->output.reach.rects = merged(rects);
        return rule;
    }

    std::optional<ConeRule> imageRule(const Node &node) const {
        const Changed &input = changed_.at(node.input());
        const Value &output = graph_[node.output()];
        ConeRule rule{.inputAxes = std::vector<MapAxes>(node.inputs().size()), .stencil = Stencil::of(graph_, node)};
        rule.inputAxes[0] = input.optionalAxes();
        rule.runsWhole = !rule.stencil;
        const std::optional<Reach> reach =
            rule.stencil ? reachThrough(*rule.stencil, output, input.reach) : reachByTrial(graph_, node, input.reach);
        if (!reach || output.size(2) < 2 || output.size(3) < 2)
            return {};
        rule.output = {imageAxesOf(output), *reach, input.view};
        if (rule.output.reach.rects.empty()) // A stride or a crop has left the change out.
            rule.output.reach.rects = {{{{0, 1}, {0, 1}}}};
        return rule;
    }

    /// Whether the map fills the last two of four axes. Cells that span several places of those are split.
    bool seeAsImage(ValueId id) {
        Changed &value = changed_.at(id);
        const Value &image = graph_[id];
        const auto fills = [&](const MapAxis &own, int64_t axis) {
            return own.axis == axis && own.cells * own.inner == image.size(axis);
        };
        if (image.rank() != 4 || !at::isFloatingType(image.dtype) || !fills(value.axes[0], 2) ||
            !fills(value.axes[1], 3))
            return false;
        for (size_t side = 0; side < 2; ++side) {
            const int64_t inner = value.axes[side].inner;
            for (Rect &rect : value.reach.rects)
                rect[side] = {rect[side].begin * inner, rect[side].end * inner};
            value.reach.scales[side] = value.reach.scales[side].resized(1 / static_cast<double>(inner));
        }
        value.axes = imageAxesOf(image);
        return true;
    }

    void apply(const Node &node, ConeRule rule) {
        Node twin = node;
        twin.replaceInputs([&](ValueId input) { return cleanOf(input); });
        for (ValueId &output : twin.outputs) {
            const ValueId original = std::exchange(output, graph_.addValueLike(output));
            rule.output.clean = output;
            changed_[original] = rule.output;
        }
        graph_.nodes.push_back(std::move(twin));
        if (rule.runsWhole) {
            addWholeCall(node);
            takePartsOf(node.output(), changed_.at(node.output()));
            return;
        }
        for (const Rect &rect : rule.output.reach.rects)
            addCallOnRect(node, rule, rect);
    }

    void addCallOnRect(const Node &node, const ConeRule &rule, const Rect &rect) {
        Node call = rule.stencil ? withPadding(node, {0, 0}) : node;
        Rect read = rect;
        for (size_t side = 0; rule.stencil && side < 2; ++side)
            read[side] = rule.stencil->slides[side].reads(rect[side]);
        size_t position = 0;
        call.replaceInputs([&](ValueId input) {
            const MapAxes &axes = rule.inputAxes[position++];
            return axes[0] || axes[1] ? window(input, axes, read, rule.stencil ? rule.stencil->fill : 0) : whole(input);
        });
        for (ValueId &output : call.outputs) {
            const Value &value = graph_[output];
            output = changed_.at(output).parts.emplace_back(
                graph_.addValue(value.dtype, sizesOfRect(value.sizes, rule.output.optionalAxes(), rect)));
        }
        addCallOnParts(graph_, std::move(call));
    }

    ValueId cleanOf(ValueId value) const { return changed_.contains(value) ? changed_.at(value).clean : value; }

    ValueId reshaped(ValueId value, const Shape &sizes) {
        return graph_[value].sizes == sizes ? value : graph_.addReshape(value, sizes, module_);
    }

    /// That rectangle of a value, with `fill` outside the map.
    ValueId window(ValueId id, const MapAxes &axes, const Rect &wanted, double fill) {
        if (const auto found = changed_.find(id); found != changed_.end()) {
            const Rects &rects = found->second.reach.rects;
            if (const auto same = std::ranges::find(rects, wanted); same != rects.end())
                return found->second.parts[static_cast<size_t>(same - rects.begin())];
        }
        const SpreadShape spread(graph_[id].sizes, axes);
        const ValueId clean = reshaped(cleanOf(id), spread.sizes);
        std::vector<Span> places = allPlacesOf(graph_[clean]);
        for (size_t side = 0; side < 2; ++side) {
            if (const std::optional<size_t> axis = spread.axes[side])
                places[*axis] = wanted[side];
        }
        const ValueId around = cropped(clean, places, fill);
        return reshaped(changed_.contains(id) ? pastedOn(around, changed_.at(id), spread, wanted) : around,
                        sizesOfRect(graph_[id].sizes, axes, wanted));
    }

    /// A window may lie wholly in the padding, where ATen refuses to crop.
    ValueId cropped(ValueId value, const std::vector<Span> &places, double fill) {
        std::vector<Span> touching = places;
        for (size_t axis = 0; axis < places.size(); ++axis)
            touching[axis] = {std::min(places[axis].begin, graph_[value].sizes[axis] - 1),
                              std::max<int64_t>(places[axis].end, 1)};
        ValueId crop = addCrop(graph_, value, touching, fill, module_);
        for (size_t axis = 0; axis < places.size(); ++axis)
            crop =
                addNarrow(graph_, crop, static_cast<int64_t>(axis), places[axis].from(touching[axis].begin), module_);
        return crop;
    }

    /// `clean` has the map's rectangle `at`, in the spread shape.
    ValueId pastedOn(ValueId clean, const Changed &value, const SpreadShape &spread, const Rect &at) {
        std::vector<ValueId> parts;
        Shape corners;
        for (size_t index = 0; index < value.parts.size(); ++index) {
            const Rect &rect = value.reach.rects[index];
            const Rect shared = overlapOf(rect, at);
            if (areaOf(shared) == 0)
                continue;
            const std::array axes{spread.axes[0].value_or(0), spread.axes[1].value_or(0)};
            Shape sizes = spread.sizes;
            Shape corner(sizes.size());
            for (size_t side = 0; side < 2; ++side) {
                sizes[axes[side]] = rect[side].size();
                corner[axes[side]] = shared[side].begin - at[side].begin;
            }
            ValueId part = reshaped(value.parts[index], sizes);
            for (size_t side = 0; side < 2; ++side)
                part = addNarrow(graph_, part, static_cast<int64_t>(axes[side]), shared[side].from(rect[side].begin),
                                 module_);
            parts.push_back(part);
            std::ranges::copy(corner, std::back_inserter(corners));
        }
        return graph_.addCall("blindspot::paste",
                              {Argument::tensor(clean), Argument::list(parts), Argument::of(corners)},
                              graph_.addValueLike(clean), module_);
    }

    /// Has a call make the value itself, unless one does.
    ValueId whole(ValueId id) {
        const auto found = changed_.find(id);
        if (found == changed_.end() || std::exchange(found->second.isWhole, true))
            return id;
        const Changed &value = found->second;
        const SpreadShape spread(graph_[id].sizes, value.optionalAxes());
        const ValueId pasted = pastedOn(reshaped(value.clean, spread.sizes), value, spread,
                                        {{{0, value.axes[0].cells}, {0, value.axes[1].cells}}});
        reshaped(pasted, graph_[id].sizes);
        graph_.nodes.back().outputs = {id};
        return id;
    }

    Graph &graph_;
    const CleanValues &cleanValues_;
    std::vector<Node> nodes_;
    std::vector<bool> varies_;
    std::map<ValueId, Changed> changed_;
    std::vector<ConeEnd> ends_;
    std::string module_;
};

} // namespace

std::vector<ConeEnd> keepToCone(Graph &graph, const std::vector<Rects> &changed, const CleanValues &clean) {
    registerOperators();
    return ConeBuilder(graph, clean).run(changed);
}

} // namespace blindspot

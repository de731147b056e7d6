#include "graph/view_axis.h"

#include "graph/convolution.h"

#include <algorithm>
#include <sstream>

namespace blindspot {
namespace {

using Answer = std::optional<Separation>;

/// One call, one of whose inputs is known to be cut along `axis`.
class Question {
public:
    Question(const Graph &graph, const Node &node, size_t lead, int64_t axis, int64_t views)
        : graph_(graph), node_(node), inputs_(node.inputs()), in_(graph[inputs_[lead]]), out_(graph[node.output()]),
          lead_(lead), axis_(axis), views_(views) {}

    Answer answer() const {
        if (node_.isRandom())
            return {};
        if (node_.isPointwise() || node_.is({"expand", "copy_", "fill_", "zero_"}))
            return broadcast(0);
        if (node_.is({"matmul", "bmm"}))
            return matrixProduct();
        if (node_.is({"scaled_dot_product_attention"}))
            return attention();
        if (node_.is({"cat", "concat", "stack"}))
            return joining();
        if (node_.is({"grid_sampler", "grid_sampler_2d", "grid_sampler_3d"}))
            return axis_ == 0 ? Separation{{0, 0}, 0} : Answer();
        if (node_.is({"sample_sum"}))
            return byQueries();
        if (node_.is({"einsum"}))
            return byEquation();
        if (node_.is({"write_view"}))
            return writingWithinViews();
        if (node_.is({"gather"})) {
            const bool isAligned =
                graph_[inputs_[0]].rank() == out_.rank() && graph_[inputs_[0]].size(axis_) == out_.size(axis_);
            return isAligned && keptUnlessAmong(node_.integers("dim")) ? Separation{{axis_, axis_}, axis_} : Answer();
        }
        const ViewAxis result = lead_ == 0 ? outputAxisOfFirstInput() : std::nullopt;
        if (!result)
            return {};
        Separation separation{std::vector<ViewAxis>(inputs_.size()), *result};
        separation.inputAxes[0] = axis_;
        return separation;
    }

private:
    /// Shapes are aligned at their ends. The last `mixedAxes` axes are not independent.
    Answer broadcast(int64_t mixedAxes) const {
        const int64_t fromEnd = in_.rank() - axis_;
        if (fromEnd <= mixedAxes)
            return {};
        Separation separation{{}, out_.rank() - fromEnd};
        for (const ValueId input : inputs_) {
            const int64_t axis = graph_[input].rank() - fromEnd;
            const bool isRepeated = axis < 0 || graph_[input].size(axis) == 1;
            separation.inputAxes.push_back(isRepeated ? ViewAxis() : axis);
        }
        return separation;
    }

    Answer matrixProduct() const {
        if (inputs_.size() < 2 || graph_[inputs_[0]].rank() < 2 || graph_[inputs_[1]].rank() < 2)
            return {};
        if (lead_ == 0 && axis_ == in_.rank() - 2)
            return Separation{{axis_, {}}, out_.rank() - 2};
        return broadcast(2);
    }

    Answer attention() const {
        if (lead_ != 0 || axis_ != in_.rank() - 2 || node_.literal("is_causal").toBool())
            return axis_ == 0 && in_.rank() == out_.rank() && out_.rank() > 3 ? broadcast(2) : Answer();
        Answer byQuery = broadcast(0);
        if (byQuery)
            byQuery->inputAxes[1] = byQuery->inputAxes[2] = ViewAxis();
        return byQuery;
    }

    Answer byQueries() const {
        Separation separation{std::vector<ViewAxis>(inputs_.size(), 1), 1};
        separation.inputAxes[0].reset();
        return lead_ > 0 && axis_ == 1 ? separation : Answer();
    }

    Answer joining() const {
        const int64_t along = node_.literal("dim").toInt() + (node_.literal("dim").toInt() < 0 ? out_.rank() : 0);
        const bool isStack = node_.is({"stack"});
        const auto hasSameRank = [&](ValueId input) { return graph_[input].rank() == in_.rank(); };
        if ((!isStack && along == axis_) || !std::ranges::all_of(inputs_, hasSameRank))
            return {};
        return Separation{std::vector<ViewAxis>(inputs_.size(), axis_), axis_ + (isStack && along <= axis_ ? 1 : 0)};
    }

    /// The axis's letter must reach the output, and no operand may have it twice.
    Answer byEquation() const {
        std::string equation = node_.literal("equation").toStringRef();
        std::erase(equation, ' ');
        const size_t arrow = equation.find("->");
        if (arrow == std::string::npos || equation.find('.') != std::string::npos)
            return {};
        std::vector<std::string> operands;
        std::istringstream list(equation.substr(0, arrow) + ",");
        for (std::string letters; std::getline(list, letters, ',');)
            operands.push_back(letters);
        const char letter = operands.at(lead_).at(static_cast<size_t>(axis_));
        const size_t inOutput = equation.substr(arrow + 2).find(letter);
        if (inOutput == std::string::npos)
            return {};
        Separation separation{{}, static_cast<int64_t>(inOutput)};
        for (size_t index = 0; index < inputs_.size(); ++index) {
            const size_t place = operands.at(index).find(letter);
            if (place != operands[index].rfind(letter))
                return {};
            const auto axis = static_cast<int64_t>(place);
            const bool isRepeated = place == std::string::npos || graph_[inputs_[index]].size(axis) == 1;
            separation.inputAxes.push_back(isRepeated ? ViewAxis() : axis);
        }
        return separation;
    }

    /// The base's outermost axis in memory must be an axis of the values too, whose others stay within one step of it.
    Answer writingWithinViews() const {
        const Shape baseStrides = node_.integers("base_strides");
        const Shape strides = node_.integers("strides");
        const int64_t step = (lead_ == 0 ? baseStrides : strides).at(static_cast<size_t>(axis_));
        const auto outermost = [&](const Value &value, const Shape &steps, int64_t reach) {
            ViewAxis found;
            for (size_t axis = 0; axis < steps.size(); ++axis) {
                if (!found && steps[axis] == step && value.sizes[axis] == in_.size(axis_))
                    found = static_cast<int64_t>(axis);
                else
                    reach += (value.sizes[axis] - 1) * steps[axis];
            }
            return reach < step ? found : ViewAxis();
        };
        const ViewAxis ofBase = outermost(out_, baseStrides, 0);
        const ViewAxis ofValues = outermost(graph_[inputs_[1]], strides, node_.literal("offset").toInt());
        return ofBase && ofValues ? Separation{{ofBase, ofValues}, *ofBase} : Answer();
    }

    /// For operators whose other inputs, if any, are shared by all views.
    ViewAxis outputAxisOfFirstInput() const {
        if (node_.is({"reshape"}))
            return afterReshape();
        if (node_.is({"permute"})) {
            const Shape order = node_.integers("dims");
            return std::ranges::find(order, axis_) - order.begin();
        }
        if (node_.is({"sum", "mean", "amax", "amin", "max", "min", "argmax", "argmin", "var", "std", "var_mean",
                      "logsumexp", "linalg_vector_norm", "select", "unbind"}))
            return afterRemoving(node_.integers("dim"));
        if (node_.is({"softmax", "_softmax", "log_softmax", "_log_softmax", "cumsum", "slice", "narrow", "split",
                      "split_with_sizes", "chunk", "index_select", "glu"}))
            return keptUnlessAmong(node_.integers("dim"));
        if (node_.is({"flip", "roll"}))
            return keptUnlessAmong(node_.integers("dims"));
        if (node_.is({"unfold"}))
            return keptUnlessAmong(node_.integers("dimension"));
        if (node_.is({"repeat"})) {
            const int64_t axis = axis_ + out_.rank() - in_.rank();
            return out_.size(axis) == in_.size(axis_) ? axis : ViewAxis();
        }
        if (node_.is({"prelu"}))
            return axis_ != 1 ? axis_ : ViewAxis();
        return axis_ < independentLeadingAxes() ? axis_ : ViewAxis();
    }

    int64_t independentLeadingAxes() const {
        if (node_.is({"index"}))
            return axesBeforeIndices();
        if (node_.is({"linear"}))
            return in_.rank() - 1;
        if (node_.is({"layer_norm", "rms_norm"}))
            return in_.rank() - std::ssize(node_.integers("normalized_shape"));
        if (node_.is({"pad", "constant_pad_nd"})) {
            // Modes other than constant take the axis before the padded ones for channels, which is still independent.
            return in_.rank() - std::ssize(node_.integers("pad")) / 2;
        }
        if (isPlainConvolution(node_))
            return in_.rank() == graph_[node_.tensor("weight")].rank() ? 1 : 0;
        if (node_.is({"batch_norm"}))
            return node_.literal("training").toBool() ? 0 : 1;
        if (node_.is({"instance_norm"}))
            return 1;
        if (node_.is({"group_norm", "_native_batch_norm_legit_no_training"}) || node_.isResizing())
            return 1;
        if (node_.is({"pixel_shuffle", "pixel_unshuffle", "im2col"}))
            return in_.rank() - 3;
        if (node_.is(
                {"max_pool2d", "max_pool2d_with_indices", "avg_pool2d", "adaptive_avg_pool2d", "adaptive_max_pool2d"}))
            return in_.rank() - 2;
        return 0;
    }

    /// Indices that are not side by side put their axes first, and so leave none in place.
    int64_t axesBeforeIndices() const {
        const std::vector<ValueId> &indices = node_.arguments.at(1).values;
        const auto isGiven = [](ValueId index) { return index != NoValue; };
        const auto first = std::ranges::find_if(indices, isGiven);
        return std::is_partitioned(first, indices.end(), isGiven) ? first - indices.begin() : 0;
    }

    /// Parts stay consecutive along the output axis that has as many elements before it as the input axis had.
    ViewAxis afterReshape() const {
        const int64_t before = elementCount(std::span(in_.sizes).first(static_cast<size_t>(axis_)));
        int64_t passed = 1;
        for (int64_t axis = 0; axis < out_.rank(); passed *= out_.size(axis++)) {
            if (passed == before && out_.size(axis) % views_ == 0)
                return axis;
        }
        return {};
    }

    /// An empty list stands for all axes.
    ViewAxis keptUnlessAmong(const Shape &axes) const {
        const auto isViewAxis = [&](int64_t axis) { return axis == axis_ || axis + in_.rank() == axis_; };
        return axes.empty() || std::ranges::any_of(axes, isViewAxis) ? ViewAxis() : axis_;
    }

    ViewAxis afterRemoving(const Shape &axes) const {
        if (!keptUnlessAmong(axes) || out_.rank() == in_.rank())
            return keptUnlessAmong(axes);
        return axis_ -
               std::ranges::count_if(axes, [&](int64_t axis) { return (axis < 0 ? axis + in_.rank() : axis) < axis_; });
    }

    const Graph &graph_;
    const Node &node_;
    std::vector<ValueId> inputs_;
    const Value &in_;
    const Value &out_;
    size_t lead_;
    int64_t axis_;
    int64_t views_;
};

} // namespace

std::optional<Separation> separate(const Graph &graph, const Node &node, size_t lead, int64_t axis, int64_t views) {
    const Answer answer = Question(graph, node, lead, axis, views).answer();
    if (!answer)
        return {};
    // Some operators return statistics or placeholders beside their result, and those have no such axis.
    const auto hasAxis = [&](ValueId output) {
        return answer->outputAxis >= 0 && answer->outputAxis < graph[output].rank() &&
               graph[output].size(answer->outputAxis) == graph[node.output()].size(answer->outputAxis) &&
               graph[output].size(answer->outputAxis) % views == 0;
    };
    return std::ranges::all_of(node.outputs, hasAxis) ? answer : Answer();
}

std::vector<size_t> sourceViews(const Graph &graph) {
    std::vector<size_t> views(graph.values.size(), NoValue);
    for (size_t view = 0; view + graph.weights.size() < graph.inputs.size(); ++view)
        views[graph.inputs[view]] = view;
    for (const Node &node : graph.nodes) {
        size_t own = NoValue;
        for (const ValueId input : node.inputs()) {
            if (views[input] != NoValue)
                own = own == NoValue || own == views[input] ? views[input] : SeveralViews;
        }
        for (const ValueId output : node.outputs)
            views[output] = own;
    }
    return views;
}

} // namespace blindspot

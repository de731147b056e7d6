// Takes gradients for `python -m tools.operator_table`, one for each line "PATH VIEWS HEIGHT WIDTH" of its input.
//
// PATH.pt is the model, and PATH.in holds its pixels and a gradient for its output, as doubles. PATH.out gets the
// output and the pixels' gradient. The answer is a line that starts with ran, unlike (PyTorch, on purpose), refused or
// failed.
#include "core/errors.h"
#include "core/text.h"
#include "engine/call_check.h"
#include "engine/device.h"
#include "engine/engine.h"
#include "graph/model.h"
#include "graph/unsupported.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>

#include <fstream>
#include <iomanip>
#include <iostream>

namespace blindspot {
namespace {

at::Tensor readDoubles(std::istream &file, const Value &value, at::Device device) {
    const at::Tensor doubles = at::empty(value.sizes, at::kDouble);
    if (!file.read(static_cast<char *>(doubles.data_ptr()), static_cast<std::streamsize>(doubles.nbytes())))
        throw std::runtime_error("the engine expects " + formatShape(value.sizes) + ", and was given less");
    return doubles.to(device, value.dtype);
}

void writeDoubles(std::ostream &file, const at::Tensor &tensor) {
    const at::Tensor doubles = tensor.cpu().to(at::kDouble).contiguous();
    file.write(static_cast<const char *>(doubles.const_data_ptr()), static_cast<std::streamsize>(doubles.nbytes()));
}

/// The engine never takes the plain route here for a call that is found wrong, since that would hide it.
std::string takeGradient(const std::string &path, const Shape &shape, at::Device device) {
    const auto viewCount = static_cast<size_t>(shape[0]);
    const Frame frame{std::vector<std::string>(viewCount),
                      {shape, std::vector<uint8_t>(static_cast<size_t>(elementCount(shape)))}};
    const Graph graph =
        loadModel(path + ".pt", {.input = {.hasBatchAxis = false}, .output = {.kind = "features"}}, frame);
    if (std::ranges::any_of(graph.nodes, [](const Node &node) { return node.isRandom() && !node.is({"run_plainly"}); }))
        return "unlike it draws random numbers";
    if (graph.wasWidened)
        return "unlike it rounds to half precision, which the engine widens to float32";
    std::ifstream given(path + ".in", std::ios::binary);
    Tensors views;
    for (const at::Tensor &view : readDoubles(given, graph[graph.inputs.front()], device).split(1))
        views.push_back(view.clone(at::MemoryFormat::ChannelsLast));
    const at::Tensor seed = readDoubles(given, graph[graph.output], device);

    const StopCheck never = [](Phase) {};
    Engine engine(graph, {std::vector<bool>(viewCount, true)}, {.device = device}, never);
    engine.makePlan({});
    engine.prepare([&](size_t view) { return views[view]; });
    std::ofstream found(path + ".out", std::ios::binary);
    const Tensors gradients = engine.gradient(views, 0, [&](const at::Tensor &output) {
        writeDoubles(found, output);
        return seed.clone();
    });
    writeDoubles(found, at::cat(gradients));

    static CallCheck check;
    const CallNames wrong = check.run(engine.program(), /*usesTf32=*/false, never).wrong;
    return "ran " + joined({wrong.begin(), wrong.end()});
}

void serve(const std::string &deviceName) {
    const std::unique_ptr<Device> device = Device::open(deviceName);
    std::string path;
    for (Shape shape{0, 0, 0, 3}; std::cin >> std::quoted(path) >> shape[0] >> shape[1] >> shape[2];) {
        try {
            std::cout << takeGradient(path, shape, device->torchDevice());
        } catch (const BadInput &refusal) {
            std::cout << "refused " << firstLine(refusal.what());
        } catch (const std::exception &error) {
            std::cout << "failed " << causeOf(error);
        }
        std::cout << '\n' << std::flush;
    }
}

} // namespace
} // namespace blindspot

int main(int count, char **words) {
    try {
        blindspot::serve(count > 1 ? words[1] : "cpu");
    } catch (const std::exception &error) {
        std::cerr << blindspot::firstLine(error.what()) << '\n';
        return 2;
    }
}

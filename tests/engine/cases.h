#pragma once

#include "engine/engine.h"
#include "graph/model.h"
#include "support.h"

#include <ATen/ops/from_blob.h>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

namespace blindspot {

/// A model of tests/models, with what PyTorch computed for it.
struct Case {
    Case(const QJsonObject &entry, const std::string &ending)
        : path(std::string(TEST_MODELS "/") + entry["name"].toString().toStdString()),
          graph(loadModel(path + ending,
                          {.input = {.hasBatchAxis = entry["batch_axis"].toBool()}, .output = {.classAxis = 1}},
                          blackFrame(entry["views"].toInt(), entry["height"].toInt(), entry["width"].toInt()))) {
        QByteArray bytes = contentsOf(path + ".bin");
        const Value &input = graph[graph.inputs.front()];
        const Value &output = graph[graph.output];
        const Tensors parts =
            at::from_blob(bytes.data(), {bytes.size() / 8}, at::kDouble)
                .to(input.dtype, false, /*copy=*/true)
                .split_with_sizes({input.elements(), output.elements(), output.elements(), input.elements()});
        pixels = parts[0].view(input.sizes);
        logits = parts[1].view(output.sizes);
        seed = parts[2].view(output.sizes);
        gradient = parts[3].view(input.sizes);
    }

    at::Tensor view(size_t index) const {
        return pixels.narrow(0, static_cast<int64_t>(index), 1).contiguous(at::MemoryFormat::ChannelsLast);
    }
    PixelChoice allViews() const { return {std::vector<bool>(static_cast<size_t>(pixels.size(0)), true)}; }
    double tolerance() const { return pixels.scalar_type() == at::kDouble ? 1e-10 : 1e-4; }

    std::string path;
    Graph graph;
    at::Tensor pixels, logits, seed, gradient;
};

inline double errorOf(const at::Tensor &actual, const at::Tensor &expected, const at::Tensor &scale) {
    return actual.cpu().sub(expected).norm().item<double>() / scale.norm().item<double>();
}

inline QJsonArray allCases() { return QJsonDocument::fromJson(contentsOf(TEST_MODELS "/cases.json")).array(); }

/// A row for each case, in the column "entry".
inline void addCaseRows() {
    QTest::addColumn<QJsonObject>("entry");
    const QJsonArray cases = allCases();
    QVERIFY(!cases.isEmpty());
    for (const QJsonValue entry : cases)
        QTest::newRow(qPrintable(entry["name"].toString())) << entry.toObject();
}

inline QJsonObject caseNamed(const QString &name) {
    for (const QJsonValue entry : allCases()) {
        if (entry["name"] == name)
            return entry.toObject();
    }
    throw std::logic_error("No case is called " + name.toStdString());
}

} // namespace blindspot

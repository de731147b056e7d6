#include "attack/model/row_gradients.h"

#include <ATen/ops/isclose.h>

namespace blindspot {

Tensors RowGradients::take(const Engine &engine, const Tensors &views, uint64_t seed, const OutputHandler &lossGradient,
                           PassOptions options) {
    const auto learn = [&](const at::Tensor &logits) {
        remember(logits);
        return lossGradient(logits);
    };
    if (!rows_.defined()) // A head takes the first logits that it sees for the clean ones.
        engine.predict(views, seed, learn, {options.knownRows});

    std::map<int64_t, at::Tensor> used;
    options.onRow = [&](size_t view, const at::Tensor &row) {
        const auto place = static_cast<int64_t>(view);
        rows_.narrow(0, place, 1).copy_(row);
        used[place] = lossGradient(rows_.clone()).narrow(0, place, 1).clone();
        return used[place].clone();
    };
    bool agrees = true;
    const auto check = [&](const at::Tensor &logits) {
        const at::Tensor gradient = learn(logits);
        for (const auto &[place, row] : used)
            agrees =
                agrees && at::isclose(row, gradient.narrow(0, place, 1), 0, 0, /*equal_nan=*/true).all().item<bool>();
        return at::Tensor();
    };
    if (Tensors gradients = engine.gradient(views, seed, check, options); agrees)
        return gradients;
    doRowsMix_ = true;
    return engine.gradient(views, seed, learn, options); // All rows are true now.
}

} // namespace blindspot

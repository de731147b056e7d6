#include "window/card_editor.h"

#include "core/card_text.h"
#include "core/errors.h"
#include "core/files.h"
#include "core/model_name.h"
#include "project/output_file.h"
#include "scene/card_file.h"
#include "widgets/card/card_dialog.h"
#include "widgets/common/labels.h"
#include "window/card_trial.h"

namespace blindspot {
namespace {

struct Subject {
    std::string text;
    Frame frame;
};

Frame frameFor(const InputPaths &paths, const Frame &otherwise) {
    try {
        return loadInputs(paths).job.frame;
    } catch (const BadInput &) {
        return otherwise; // The card is what is to be mended.
    }
}

} // namespace

void editCard(OpenInputs &open, Background &background, const InputPaths &paths, QWidget *window) {
    const std::string model = paths.model.empty() ? demoPaths().model : paths.model;
    const auto read = [model, paths, open = open.inputs().job.frame] {
        if (!paths.host.empty())
            throw BadInput("The model's card lies on the server, beside the model or inside it; edit it there.");
        requireReadableFile(modelFileOf(model), "model file");
        return Subject{readCardText(model).value_or("{}"), frameFor(paths, open)};
    };
    background.run(read, [&open, model, paths, window](const Subject &subject) {
        auto *dialog = new CardDialog(toQt(cardPathOf(model)), subject.text, subject.frame, window);
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        new CardTrial(dialog, paths);
        QObject::connect(dialog, &CardDialog::saveRequested, dialog, [&open, model, paths, dialog](const Card &card) {
            try {
                requireOutputPlace(cardPathOf(model));
                writeAtomically(cardPathOf(model), cardText(card));
            } catch (const std::exception &error) {
                dialog->showProblem(error.what());
                return;
            }
            dialog->accept();
            open.openInputs(paths);
        });
        dialog->open();
    });
}

} // namespace blindspot

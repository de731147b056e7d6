#include "cli/slurm_script.h"

#include "core/model_name.h"
#include "jobs/wording/command_text.h"

#include <QCoreApplication>
#include <ranges>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

constexpr const char *Body = R"(
shards=$out.shards
shard=$shards/${SLURM_ARRAY_TASK_ID:?give this script to sbatch}.blindspot
mkdir -p -- "$shards"

# Shards that are here from another sweep would be taken for this one's.
rm -f -- "$shard.sweep" # After a kill it may still be a link to the one that counts.
printf '%s\n' "$count" "${sweep[@]}" >"$shard.sweep"
ln -- "$shard.sweep" "$shards/sweep" 2>/dev/null || true
if ! cmp -s -- "$shard.sweep" "$shards/sweep"; then
    echo "'$shards' holds the shards of another sweep; remove it, or choose another --out." >&2
    exit 2
fi
rm -- "$shard.sweep"

# A task that is killed before it has stored its run leaves at most a header of 16 KiB. What it had half written may
# make the file larger, until resume has opened it and undone that.
has_run() { [[ -e $shard ]] && (($(stat -L -c %s -- "$shard") > 16384)); }
if has_run; then
    "$blindspot" resume "$shard" ${live[@]+"${live[@]}"} || { status=$? && ! has_run; } || exit "$status"
fi
has_run || "$blindspot" sweep "${sweep[@]}" --shard "$SLURM_ARRAY_TASK_ID/$count" --out "$shard"
touch -- "$shard.done"

# The last task to finish merges. The lock is for two that finish together; not every file system has one.
finished=("$shards"/*.done)
((${#finished[@]} == count)) || exit 0
exec 9>"$shards/lock"
flock 9 || true
[[ -e $shards/merged && -e $out ]] || "$blindspot" merge "$shards"/*.blindspot --out "$out"
touch -- "$shards/merged"
)";

} // namespace

std::string slurmScript(const Arguments &arguments, int shardCount) {
    // Slurm shows a task only its own GPUs, and they count from 0.
    std::vector<std::string> devices = devicesIn(arguments.spec.device);
    int gpus = 0;
    for (std::string &device : devices)
        device = namesGpu(device) ? "cuda:" + std::to_string(gpus++) : device;
    std::vector<std::string> words{"--device=" + joined(devices, ",")};
    for (const std::string &word : arguments.sweepWords)
        words.push_back(shellWord(word));

    std::vector<std::string> live; // A shard's project does not run these by itself.
    if (isLiveModel(arguments.inputs.model))
        live.push_back(shellWord("--model=" + arguments.inputs.model));
    if (!arguments.inputs.python.empty())
        live.push_back(shellWord("--python=" + arguments.inputs.python));
    for (const std::vector<std::string> &models : {arguments.transferModels, arguments.partnerModels}) {
        for (const std::string &model : models | std::views::filter(isLiveModel))
            live.push_back(shellWord("--transfer-to=" + model));
    }

    std::vector<std::string> lines{
        "#!/bin/bash",
        "# Give this to sbatch, with the partition, time, cores and memory that your cluster wants.",
        "# Given again, it resumes the shards that are unfinished.",
        "#SBATCH --job-name=blindspot",
        "#SBATCH --array=0-" + std::to_string(shardCount - 1),
        "#SBATCH --requeue",
        "#SBATCH --open-mode=append"};
    if (gpus > 0)
        lines.push_back("#SBATCH --gres=gpu:" + std::to_string(gpus));
    lines.insert(lines.end(), {"set -euo pipefail", ""});
    lines.insert(lines.end(),
                 {"cd -- " + shellWord(fs::current_path()),
                  "blindspot=" + shellWord(QCoreApplication::applicationFilePath().toStdString()),
                  "out=" + shellWord(fs::absolute(arguments.out)), "count=" + std::to_string(shardCount),
                  "live=(" + joined(live, " ") + ")", "sweep=(\n    " + joined(words, "\n    ") + "\n)", Body});
    return joined(lines, "\n");
}

} // namespace blindspot

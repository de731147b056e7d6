#!/usr/bin/env bash
# Installs what is missing of the given packages, or else of those that the build and all the tests use. It is the only
# part of the set-up that needs root, and the build does without it.
set -euo pipefail

wanted=("$@")
((${#wanted[@]} > 0)) || wanted=(
    g++ cmake ninja-build ccache python3-venv
    qt6-base-dev qt6-svg-dev qt6-qpa-plugins libgl-dev fonts-dejavu-core libqcustomplot-dev libqcustomplot2.1-qt6
    libopencv-core-dev libopencv-imgproc-dev libopencv-imgcodecs-dev
    libexif-dev libjpeg-dev libpng-dev libtiff-dev libwebp-dev
    nlohmann-json3-dev rapidjson-dev libcli11-dev libsqlite3-dev libsqlitecpp-dev libzip-dev libzstd-dev libssl-dev

    xvfb xauth procps poppler-utils openssh-client openssh-server slurmctld slurmd slurm-client munge
    git file dpkg-dev desktop-file-utils appstream shared-mime-info man-db
)

installed=$(dpkg-query --show --showformat '${Package} ${db:Status-Status}\n' "${wanted[@]}" 2>/dev/null || true)
missing=()
for package in "${wanted[@]}"; do
    grep -qxF "$package installed" <<<"$installed" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "run: installing with apt: ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq || echo "run: apt-get update failed; trying with the lists that are here" >&2
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"

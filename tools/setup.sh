# shellcheck shell=bash disable=SC2034,SC2154
# The steps behind ./run and .ci/run, which set $root. Each is quick when there is nothing to do.

BUILD_PACKAGES=(
    g++ cmake ninja-build ccache python3-venv
    qt6-base-dev qt6-svg-dev qt6-qpa-plugins libgl-dev fonts-dejavu-core libqcustomplot-dev libqcustomplot2.1-qt6
    libopencv-core-dev libopencv-imgproc-dev libopencv-imgcodecs-dev
    nlohmann-json3-dev rapidjson-dev libcli11-dev libsqlite3-dev libsqlitecpp-dev libzip-dev libzstd-dev libssl-dev
)
TEST_PACKAGES=(
    xvfb xauth procps poppler-utils openssh-client openssh-server slurmctld slurmd slurm-client munge
    git file dpkg-dev desktop-file-utils appstream shared-mime-info man-db
)
OLDEST_PYTORCH=2.11

say() { echo "run: $*" >&2; }

fail() {
    say "$@"
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || fail "there is no sudo; ask an administrator to run: $*"
        sudo "$@"
    fi
}

install_packages() {
    # Elsewhere the libraries are the user's to install, and CMake names those that are missing.
    command -v dpkg-query >/dev/null || return 0
    local installed package missing=()
    installed=$(dpkg-query --show --showformat '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
    for package in "$@"; do
        grep -qxF "$package installed" <<<"$installed" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    say "installing with apt: ${missing[*]}"
    as_root apt-get update -qq || say "apt-get update failed; trying with the lists that are here"
    as_root apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# install_requirements FILE [PIP OPTION]...: into .venv, unless that very list is there already.
install_requirements() {
    local stamp
    stamp=$root/.venv/installed-$(basename "$1")
    cmp -s "$1" "$stamp" && return 0
    [[ -x $root/.venv/bin/pip ]] || python3 -m venv "$root/.venv"
    say "installing into .venv with pip: $(grep -v '^#' "$1" | xargs)"
    "$root/.venv/bin/python" -m pip install --requirement "$@"
    cp "$1" "$stamp"
}

cached() { sed -n "s/^$1:[A-Z]*=//p" "$root/build/CMakeCache.txt" 2>/dev/null || true; }

chosen_python() {
    if [[ -n ${BLINDSPOT_PYTHON:-} && $BLINDSPOT_PYTHON != default ]]; then
        local found
        found=$(command -v "$BLINDSPOT_PYTHON") || fail "BLINDSPOT_PYTHON is '$BLINDSPOT_PYTHON', which is not a program"
        realpath --no-symlinks "$found"
    elif [[ -z ${BLINDSPOT_PYTHON:-} && -x $(cached BLINDSPOT_PYTHON) ]]; then
        cached BLINDSPOT_PYTHON
    else
        echo "$root/.venv/bin/python"
    fi
}

provide_pytorch() {
    if [[ $1 == "$root/.venv/bin/python" ]]; then
        [[ -f $root/.venv/installed-requirements.txt ]] ||
            say "PyTorch takes about 5 GB; to use one that you have, set BLINDSPOT_PYTHON to its Python"
        install_requirements "$root/tools/requirements.txt"
        return
    fi
    local version
    version=$("$1" -c 'from importlib.metadata import version; print(version("torch"))' 2>/dev/null) ||
        fail "'$1' has no PyTorch; set BLINDSPOT_PYTHON to a Python that has, or to 'default'"
    printf '%s\n' "$OLDEST_PYTORCH" "$version" | sort --version-sort --check=quiet ||
        fail "'$1' has PyTorch $version, and Blindspot needs $OLDEST_PYTORCH or newer"
}

configure() {
    local wanted="${BLINDSPOT_PRESET:-default} $1 $root" stamp=$root/build/configured-for
    [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return 0
    say "configuring"
    rm -f "$stamp"
    [[ $(cached CMAKE_HOME_DIRECTORY) == "$root" ]] || rm -f "$root/build/CMakeCache.txt" # The checkout has moved.
    cmake -S "$root" --preset "${BLINDSPOT_PRESET:-default}" --log-level=WARNING -D BLINDSPOT_PYTHON="$1"
    echo "$wanted" >"$stamp"
}

configure_sanitizers() {
    install_packages clang-22 libclang-rt-22-dev llvm-22
    cmake -S "$root" --preset sanitize --log-level=WARNING -D BLINDSPOT_PYTHON="$1"
}

# A compiler that is reading LibTorch's headers takes up to 1.5 GB.
compile_jobs() {
    awk -v cores="$(nproc)" '/^MemAvailable/ { n = int($2 / 1.5e6); print n < 1 ? 1 : n < cores ? n : cores }' /proc/meminfo
}

build() {
    # A line for each file that is compiled, and none if there is nothing to do.
    ninja -C "$root/build" -j "$(compile_jobs)" "$1" |
        sed --unbuffered -E '/^ninja: (Entering directory|no work to do)|Re-checking globbed directories/d'
}

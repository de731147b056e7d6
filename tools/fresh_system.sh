#!/usr/bin/env bash
# sudo tools/fresh_system.sh SUITE FOLDER [CTEST WORDS]: makes a bare Debian in FOLDER, such as bullseye or trixie. There a
# user without sudo clones this checkout's HEAD, attacks the demo, opens the window and runs the tests.
# It needs debootstrap and 15 GB. FOLDER is used again if it is there. The window's picture is left in its /home/user.
set -euo pipefail

as_user() {
    cd
    [[ -d blindspot ]] || git clone --quiet /tmp/blindspot.bundle blindspot
    cd blindspot
    git fetch --quiet /tmp/blindspot.bundle HEAD && git checkout --quiet --force FETCH_HEAD
    rm -f ../window.xwd
    touch /tmp/begun

    ./run attack --steps 3 --out demo.blindspot
    ./run doctor
    # shellcheck disable=SC2016
    xvfb-run --server-args='-screen 0 1680x980x24' bash -c '
        ./run demo.blindspot & trap "kill $!" EXIT
        until xwininfo -root -tree | grep -q demo.*Blindspot; do kill -0 $! && sleep 1 || exit 1; done
        sleep 10 && kill -0 $! && xwd -root -out /tmp/window.xwd'
    ./run test "$@"

    # The window keeps its settings and unsaved work where desktops do.
    strays=$(find ~ -type f -newer /tmp/begun -not -path ~/'blindspot/*' -not -path ~/'.cache/*' \
        -not -path ~/'.config/blindspot/*' -not -path ~/'.local/share/blindspot/*')
    [[ -z $strays ]] || { echo "Written outside the checkout and the cache: $strays" && exit 1; }
    mv /tmp/window.xwd ..
}

enter() {
    # Unlike chroot, this leaves user namespaces to the tests that need them.
    mount --bind "$1" "$1"
    for folder in dev proc sys; do mount --rbind "/$folder" "$1/$folder"; done
    cd "$1"
    pivot_root . mnt
    umount --lazy mnt
    id user &>/dev/null || useradd --create-home --password '*' --shell /bin/bash user
    # Only what says how to reach the network is passed on.
    mapfile -t network < <(env | grep -iE '^(https?_proxy|no_proxy|SSL_CERT_FILE|PIP_(CERT|INDEX_URL)|CONDA_CHANNEL_ALIAS)=')
    exec setpriv --reuid user --regid user --init-groups env -i HOME=/home/user USER=user LANG=C.UTF-8 PATH=/usr/bin:/bin \
        "${network[@]}" bash /tmp/fresh_system.sh --as-user "${@:2}"
}

case $1 in
--as-user) as_user "${@:2}" ;;
--enter) enter "${@:2}" ;;
*)
    script=$(readlink -f "${BASH_SOURCE[0]}")
    system=$(readlink -m "$2")
    if [[ ! -e $system/made ]]; then
        debootstrap --variant=minbase --include=ca-certificates,git,python3,python3-pip,xvfb,xauth,x11-apps,x11-utils "$1" "$system"
        touch "$system/made"
    fi
    cp --parents --dereference /etc/resolv.conf /etc/hosts /etc/ssl/certs/ca-certificates.crt "$system"
    cp "$script" "$system/tmp/fresh_system.sh"
    git -C "$(dirname "$script")" bundle create --quiet "$system/tmp/blindspot.bundle" HEAD
    unshare --mount "$script" --enter "$system" "${@:3}"
    echo "All is well on $1."
    ;;
esac

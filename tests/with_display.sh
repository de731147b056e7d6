#!/usr/bin/env bash
# with_display.sh WIDTHxHEIGHT COMMAND: runs it under Xvfb, which only an administrator can install.
if ! command -v xvfb-run >/dev/null; then
    echo "Skipped: there is no xvfb-run."
    exit 77
fi
exec xvfb-run --auto-servernum "--server-args=-screen 0 $1x24" "${@:2}"

#!/bin/sh
# Builds the demo and checks its PDFs against PDF/A-3a and PDF/UA-1 with veraPDF. Given PDFs, checks those instead.
set -eu

home="${XDG_CACHE_HOME:-$HOME/.cache}/model-report-verapdf"
if command -v verapdf >/dev/null; then
    verapdf=verapdf
elif command -v micromamba >/dev/null; then
    if [ ! -x "$home/bin/verapdf" ]; then
        echo "Installing veraPDF and Java (about 540 MB) in $home" >&2
        micromamba create --yes --quiet --prefix "$home" --channel conda-forge verapdf
    fi
    PATH="$home/bin:$PATH"
    export JAVA_HOME="$home/lib/jvm"
    verapdf="$home/bin/verapdf"
else
    echo "Put verapdf on the PATH, or install micromamba so that it can be fetched from conda-forge." >&2
    exit 1
fi

if [ $# -eq 0 ]; then
    output=$(mktemp -d)
    trap 'rm -rf "$output"' EXIT
    build=$(.venv/bin/model-report demo --output "$output" | tail -n 1)
    set -- "$build/report.pdf" "$build/summary.pdf"
fi
for flavour in 3a ua1; do
    "$verapdf" --flavour "$flavour" --format text --verbose "$@"
done

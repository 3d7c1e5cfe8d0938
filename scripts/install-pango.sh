#!/bin/sh
# Installs Pango and HarfBuzz-Subset, which WeasyPrint needs to write PDFs, with the system's package manager.
set -eu

root=$([ "$(id -u)" = 0 ] || echo sudo)
if command -v apt-get >/dev/null; then
    install="$root apt-get update && $root apt-get install -y libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"
elif command -v dnf >/dev/null; then
    install="$root dnf install -y pango"
elif command -v pacman >/dev/null; then
    install="$root pacman -S --needed --noconfirm pango"
elif command -v apk >/dev/null; then
    install="$root apk add pango harfbuzz-subset"
elif command -v brew >/dev/null; then
    install="brew install pango"
else
    echo "PDFs need Pango, and no known package manager is here. Install Pango, then run make again." >&2
    exit 1
fi
echo "PDFs need Pango and HarfBuzz-Subset, and one is missing. Installing with: $install" >&2
sh -c "$install"

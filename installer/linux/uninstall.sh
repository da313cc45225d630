#!/bin/sh
# Removes what install.sh made. Projects, recovery copies and the examples' data stay.
set -eu

target="$HOME/.local/lib/cytarium"
share="${XDG_DATA_HOME:-$HOME/.local/share}"
defaults="${XDG_CONFIG_HOME:-$HOME/.config}/mimeapps.list"

for program in cytarium cytarium-desktop; do
    if [ "$(readlink "$HOME/.local/bin/$program")" = "$target/$program" ]; then
        rm "$HOME/.local/bin/$program"
    fi
done
rm -f "$share/applications/cytarium.desktop" "$share/mime/packages/cytarium.xml" \
    "$share/icons/hicolor/scalable/apps/cytarium.svg"
if [ -f "$defaults" ]; then
    sed -i --follow-symlinks '\|^application/x-cytarium=|d' "$defaults"
fi
update-mime-database "$share/mime" >/dev/null 2>&1 || true
update-desktop-database "$share/applications" >/dev/null 2>&1 || true
rm -rf "$target" "$share/Cytarium/kernels" "$share/Cytarium/matplotlib" "$share/Cytarium/warmed-up"

echo "Cytarium has been removed. Your projects, and its data in $share/Cytarium, were kept."

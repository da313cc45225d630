#!/usr/bin/env bash
# Builds the Windows installer on Linux, under Wine, and tries it as a user would.
#
#   xvfb-run -a -s '-screen 0 1366x768x24' installer/windows/check.sh FOLDER [STAGE...]
#
# The stages are set_up, build and try; all three by default. Everything goes in FOLDER. It needs
# uv, micromamba, Python 3.14 and Debian's wine, wine64, nsis, gcc-mingw-w64-x86-64-win32, xvfb,
# xdotool and imagemagick.
set -euo pipefail

repository=$(realpath "$(dirname "$0")/../..")
version=$(cat "$repository/.python-version")
mkdir -p "${1:?name a folder to work in}"
work=$(realpath "$1")
packages="$work/python/Lib/site-packages"
system="$work/wine/drive_c/windows/system32"
profile="$work/wine/drive_c/users/$(id -un)"
export WINEPREFIX="$work/wine" WINEARCH=win64 WINEDEBUG=-all
export WINEDLLOVERRIDES='ucrtbase,mscms=n,b;mscoree,mshtml,winedbg.exe,winemenubuilder.exe=d'

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Python under Wine 8 takes only pipes for its standard streams.
windows() { : | timeout 3600 wine "$@" 2>&1 | cat; }

# Wine's desktop would hold open the pipe of the program that starts it, so this one does.
start_wine() { wine notepad >/dev/null 2>&1 & sleep 10; }

until_ended() {
    for _ in {1..100}; do
        [[ $(windows wmic process get name | tr -d '\0') =~ $1 ]] || return 0
        sleep 2
    done
    fail "$1 did not end"
}

# Makes a library whose functions all lead to one: its name, that function's C, and their names.
stand_in() {
    { echo EXPORTS; printf '%s = only\n' "${@:3}"; } >"$work/$1.def"
    x86_64-w64-mingw32-gcc -shared -o "$system/$1.dll" "$work/$1.def" -x c - <<<"$2"
}

install_packages() {
    uv pip install --quiet --python-version "$version" --python-platform windows \
        --target "$packages" --constraint "$repository/installer/pins.txt" "$@"
}

set_up() {
    micromamba create --quiet --yes --prefix "$work/python" --platform win-64 \
        --channel conda-forge "python=$version" ucrt
    install_packages -r "$repository/installer/build_pins.txt" -r "$repository/pyproject.toml"
    windows winecfg -v win10

    # What Windows 10 has and Wine 8 lacks goes into Wine, so that the bundle needs no change.
    mv "$work/python/ucrtbase.dll" "$system"
    find "$work/python" \( -name 'api-ms-win-*' -o -name ucrtbase.dll -o -name _wmi.pyd \) -delete
    echo 'import _winapi; vars(_winapi).pop("CopyFile2", None)' >"$packages/wine.pth"
    stand_in bcryptprimitives 'char SystemFunction036(void *, int);
        int only(void *bytes, int count) { return SystemFunction036(bytes, count); }' ProcessPrng
    stand_in mscms 'void *only(void) { return 0; }' \
        {Close,Open}ColorProfile{,W} GetColorProfileFromHandle WcsCreateIccProfile
    mapfile -t converters < <(grep -aoP 'ucnv_\w+' "$packages/PySide6/Qt6Core.dll" |
        sort -u | grep -vx ucnv_open)
    stand_in icuuc '__declspec(dllexport) void *ucnv_open(char *name, int *error) {
        *error = 1; return 0; } void *only(void) { return 0; }' "${converters[@]}"
}

build() {
    # A copy, so that build/ and dist/ stay those of Linux.
    rm -rf "$work/source"
    mkdir "$work/source"
    git -C "$repository" ls-files -z | tar -C "$repository" --null -cT - | tar -xC "$work/source"
    cd "$work/source"
    install_packages --no-deps --reinstall .
    start_wine
    WINEPATH="Z:$work/python;Z:$work/python/Library/bin" \
        windows "$work/python/python.exe" -m installer.bundling.freezing
    PYTHONPATH="$packages" "python$version" -c \
        'from installer.bundling.wrapping import wrap; wrap("win32", "amd64")'
}

try() {
    local setup=("$work"/source/dist/*-setup.exe) folder="$profile/AppData/Local/Programs/Cytarium"
    cd "$profile"
    start_wine
    echo "== Installing"
    windows "$setup" /S
    echo "Size: $(du -sm "$folder" | cut -f1) MiB, from an installer of $(du -m "$setup" | cut -f1) MiB"

    echo "== The self-test, and meanwhile a project in the window"
    windows "$folder/cytarium.exe" self-test &
    local self_test=$!
    rm -rf "Démo results"
    windows "$folder/cytarium.exe" demo --out "Démo results"
    local project=("Démo results"/time-course/*.cytarium)
    # Wine 8 opens no file by a type that is one user's own, so the entry is only looked at.
    windows reg query 'HKCU\Software\Classes\Cytarium.Project\shell\open\command'
    wine "$folder/cytarium-desktop.exe" "$project" >/dev/null 2>&1 &
    timeout 600 xdotool search --sync --onlyvisible --name '.+ Cytarium$' || fail "no window appeared"
    sleep 60
    import -window root "$work/window.png"
    wait $self_test

    echo "== Installing over the open window, and closing it"
    windows "$setup" /S && fail "it was installed over a running program"
    windows taskkill /im cytarium-desktop.exe
    until_ended 'cytarium.*\.exe'
    [ -s "$profile/AppData/Local/Cytarium/cytarium.log" ] && fail "see cytarium.log"

    echo "== Removing"
    windows "$folder/uninstall.exe" /S
    # The uninstaller goes on in a copy of itself.
    until_ended 'Un[_A-Z]*\.exe'
    [ -e "$folder" ] && fail "its folder was left behind"
    find "$profile" -name 'Cytarium*.lnk' | grep . && fail "these were left behind"
    wineserver --kill && wineserver --wait # which writes the registry to its files
    grep -iE '^\[.*(Classes|Uninstall).*cytarium' "$WINEPREFIX"/*.reg && fail "these were left behind"
    grep -i cytarium "$WINEPREFIX/system.reg" && fail "it wrote to the machine's registry"
    [ -f "$project" ] || fail "the project is gone"
    echo "The installer passed. Look at $work/window.png."
}

trap 'wineserver --kill || true' EXIT
stages=("${@:2}")
[ $# -gt 1 ] || stages=(set_up build try)
for stage in "${stages[@]}"; do "$stage"; done

#!/usr/bin/env bash
# Tries the built archive as on a lab computer: in a read-only folder with a space in its name,
# as a new user who is not root, with no Python on the PATH and with no network.
#
#   sudo installer/linux/check.sh dist/Cytarium-*-linux.tar.gz [SCREENSHOT.png]
#
# It needs Debian's xvfb, xdotool, strace, libglib2.0-bin and desktop-file-utils, and imagemagick
# for a screenshot.
set -euo pipefail

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

if [ -z "${CHECK_FOLDER:-}" ]; then
    [ "$(id -u)" = 0 ] || fail "it must run as root, to make the user and the namespaces"
    [ -f "${1:-}" ] || fail "name the archive"
    CHECK_FOLDER=$(mktemp -d)
    CHECK_USER="cytarium-check-$$"
    export CHECK_FOLDER CHECK_USER
    trap 'userdel "$CHECK_USER"; rm -rf "$CHECK_FOLDER"' EXIT
    chmod 755 "$CHECK_FOLDER"
    useradd --create-home --home-dir "$CHECK_FOLDER/home" "$CHECK_USER"
    # Whatever still runs in the namespaces ends with them.
    unshare --net --mount --pid --fork --mount-proc "$0" "$@"
    exit
fi

archive=$(realpath "$1")
screenshot=${2:+$(realpath "$2")}
shelf="$CHECK_FOLDER/lab programs"
bundle="$shelf/Cytarium"
user_home="$CHECK_FOLDER/home"
trace="$CHECK_FOLDER/trace"

mkdir "$shelf"
tar -xzf "$archive" -C "$shelf"
chmod -R a-w "$shelf"
mount --bind -o ro "$shelf" "$shelf"
mkdir -p /tmp/.X11-unix
mount -t tmpfs -o mode=1777 tmpfs /tmp/.X11-unix
Xvfb -displayfd 3 -screen 0 1366x768x24 -nolisten tcp -noreset 3>"$CHECK_FOLDER/display" 2>/dev/null &
until [ -s "$CHECK_FOLDER/display" ]; do kill -0 $! && sleep 0.1; done
DISPLAY=":$(cat "$CHECK_FOLDER/display")"
export DISPLAY
cd "$user_home"

as_user=(setpriv --reuid "$CHECK_USER" --regid "$CHECK_USER" --clear-groups
    env -i HOME="$user_home" LANG=C.UTF-8 DISPLAY="$DISPLAY" PATH=/nonexistent)
with_tools=("${as_user[@]}" PATH=/usr/bin:/bin)
traced=(strace --follow-forks --seccomp-bpf -qq -e "trace=socket,openat" -A -o "$trace")

milliseconds() { date +%s%3N; }

# Starts the window with the given arguments, and waits for a title that matches the first.
open_window() {
    local began
    began=$(milliseconds)
    "${as_user[@]}" "$bundle/cytarium-desktop" "${@:2}" &
    until xdotool search --onlyvisible --name "$1" >/dev/null 2>&1; do
        kill -0 $! || fail "the window's program ended"
        (($(milliseconds) - began < 120000)) || fail "no window appeared"
        sleep 0.02
    done
    waited=$(($(milliseconds) - began))
}

close_window() {
    kill $!
    wait $! || true
    # Killed, it cannot stop its warm-up, which would slow the next launch.
    while pgrep --uid "$CHECK_USER" --runstates R,S,D >/dev/null; do sleep 0.2; done
}

echo "== The setting"
"${with_tools[@]}" id
"${with_tools[@]}" touch "$bundle/written" 2>/dev/null && fail "the folder is not read-only"
[ "$(wc -l </proc/net/route)" -le 1 ] || fail "the namespace has a route"
[ -f "$bundle/_internal/cytarium_resources/manual/installing.md" ] || fail "it has no manual"
echo "Size: $(du -sm "$bundle" | cut -f1) MiB, in an archive of $(du -m "$archive" | cut -f1) MiB"

echo "== The self-test, and its window half on a real display"
"${traced[@]}" "${as_user[@]}" "$bundle/cytarium" self-test
"${traced[@]}" "${as_user[@]}" "$bundle/cytarium-desktop" --self-test
grep -q AF_UNIX "$trace" || fail "the trace does not show even the display's socket"
grep -E 'AF_(INET|PACKET)' "$trace" && fail "it asked for a network socket"
grep -E 'openat.*(site-packages|/lib/python3)' "$trace" && fail "it looked for an installed Python"
echo "It asked for no network socket, and for no file of an installed Python."

echo "== Start-up"
# The next user of a lab computer has no caches.
rm -rf .local .cache .config
for launch in first second third; do
    open_window '^Cytarium$'
    echo "The window, at the $launch launch: $waited ms"
    close_window
done
began=$(milliseconds)
"${as_user[@]}" NUMBA_DEBUG_CACHE=1 "$bundle/cytarium" demo --out demo >"$CHECK_FOLDER/demo.log"
echo "The demo of both methods: $(($(milliseconds) - began)) ms"
echo "Kernels loaded: $(grep -c 'data loaded' "$CHECK_FOLDER/demo.log" || true)," \
    "compiled: $(grep -c 'data saved' "$CHECK_FOLDER/demo.log" || true)"
project=$(echo demo/time-course/*.cytarium)
open_window '.+ Cytarium$' "$project"
echo "The window, with a project open: $waited ms"
if [ -n "$screenshot" ]; then
    sleep 5
    import -window root "$screenshot"
fi
close_window
[ -s "$user_home/.local/share/Cytarium/cytarium.log" ] && fail "$(cat .local/share/Cytarium/*.log)"

echo "== Installing and removing"
"${with_tools[@]}" "$bundle/install.sh"
"${as_user[@]}" .local/bin/cytarium --version
"${with_tools[@]}" gio info -a standard::content-type "$project" | grep application/x-cytarium
"${with_tools[@]}" gio mime application/x-cytarium | grep -m1 cytarium.desktop
"${with_tools[@]}" .local/lib/cytarium/uninstall.sh
find .local -name '*cytarium*' -not -path '*/Cytarium/*' | grep . && fail "these were left behind"

echo "The bundle passed."

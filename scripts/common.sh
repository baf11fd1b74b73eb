# Sourced by the other scripts.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Debian's python3-* packages belong to this one, whichever comes first on the PATH.
# shellcheck disable=SC2034
python=/usr/bin/python3
# shellcheck disable=SC2034
asan_markers="asan and not no_asan"

say() {
    echo "$0: $*" >&2
}

fail() {
    say "$@"
    exit 1
}

# configure FOLDER [CMAKE_FLAG...]
configure() {
    CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake --log-level=WARNING -S "$root" -B "$@"
}

# build FOLDER [CMAKE_FLAG...]
build() {
    configure "$@"
    cmake --build "$1" --parallel "$(nproc)"
}

# The distribution's hardening flags. The package is stripped, so debugging data would be wasted.
package_flags() {
    DEB_BUILD_MAINT_OPTIONS='hardening=+all optimize=-lto' DEB_CFLAGS_MAINT_STRIP=-g \
        dpkg-buildflags --get "$1"
}

# build_package FOLDER [CMAKE_FLAG...]
build_package() {
    CFLAGS="$(package_flags CPPFLAGS) $(package_flags CFLAGS)" LDFLAGS=$(package_flags LDFLAGS) \
        build "$1" -DCMAKE_INSTALL_PREFIX=/usr "${@:2}"
    (cd "$1" && rm -f spectrumd_*.deb && cpack)
}

# Prints the entries of a group in packages.txt.
entries_of() {
    grep -qxF "[$1]" "$root/scripts/packages.txt" || fail "no package group is named $1"
    awk -v group="[$1]" '/^\[/ { inside = $0 == group } inside && /^[a-z]/' \
        "$root/scripts/packages.txt"
}

# Sanitizers crash at start where the kernel spreads mappings widely (vm.mmap_rnd_bits = 32).
without_aslr() {
    if setarch -R true 2>/dev/null; then setarch -R "$@"; else "$@"; fi
}

install_node_modules() {
    (($(node -p 'parseInt(process.versions.node)') >= 18)) ||
        fail "the page's tests and linters need Node.js 18 or newer, not $(node --version)"
    if [[ ! $root/node_modules/.package-lock.json -nt $root/package-lock.json ]]; then
        (cd "$root" && npm ci --no-audit --no-fund)
    fi
}

# Runs a command only on processor time that nothing else wants.
when_idle() {
    if chrt --idle 0 true 2>/dev/null; then chrt --idle 0 "$@"; else nice -n 19 "$@"; fi
}

# A stage is a named, timed command. One that fails does not stop the others: finish_stages reports it.
stage_names=()
stage_pids=()
stage_logs=()
failed_stages=()

# Leaves the command's status in stage_status. To test it with `if` or `||` would switch off
# `set -e` inside a command that is a function.
timed() {
    local verdict=ok times TIMEFORMAT='%0R s, with %0U + %0S s of CPU'
    set +e
    # Only the report of `time` is captured.
    { times=$({ time (set -e; "${@:2}" >&3 2>&4 3>&- 4>&-); } 2>&1); } 3>&1 4>&2
    stage_status=$?
    set -e
    ((stage_status == 0)) || verdict=FAILED
    echo "== $1: $verdict in $times"
}

# stage NAME COMMAND...
stage() {
    echo "== $1"
    timed "$@"
    ((stage_status == 0)) || failed_stages+=("$1")
}

# start_stage NAME COMMAND... runs beside what follows. Its output is held until finish_stages.
start_stage() {
    stage_names+=("$1")
    stage_logs+=("$(mktemp)")
    # Without the trap, a script's background job would ignore Ctrl-C.
    (trap - INT; timed "$@"; exit "$stage_status") >"${stage_logs[-1]}" 2>&1 &
    stage_pids+=($!)
}

# Waits for the started stages, and exits if any stage has failed.
finish_stages() {
    local i
    for i in "${!stage_pids[@]}"; do
        wait "${stage_pids[i]}" || failed_stages+=("${stage_names[i]}")
        echo "== ${stage_names[i]}"
        # Without a build's progress, which would push an earlier failure far up the log.
        sed '/^\[[0-9]*\/[0-9]*\]/d' "${stage_logs[i]}"
        rm "${stage_logs[i]}"
    done
    stage_names=() stage_pids=() stage_logs=()
    ((${#failed_stages[@]} == 0)) || fail "failed: $(IFS=,; echo "${failed_stages[*]}")"
}

# pytest_stages NAME MARKER_EXPRESSION [WRAPPER...]
# Most tests wait more than they compute, hence the extra worker. Those marked realtime run alone.
pytest_stages() {
    local markers=${2:+($2) and } pytest=("${@:3}" "$python" -m pytest)
    stage "$1" "${pytest[@]}" -m "${markers}not realtime" \
        --numprocesses $(($(nproc) + 1)) --maxprocesses 8
    stage "$1, realtime" allow_no_tests "${pytest[@]}" -m "${markers}realtime"
}

# pytest exits with 5 if it has selected no test.
allow_no_tests() {
    "$@" || (($? == 5))
}

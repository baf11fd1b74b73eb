# Sourced by the other scripts.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Debian's python3-* packages belong to this one, whichever comes first on the PATH.
# shellcheck disable=SC2034
python=/usr/bin/python3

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

# A stage is a named, timed command. One that fails does not stop the others: finish_stages reports it.
stage_names=()
stage_pids=()
stage_logs=()
failed_stages=()

# Leaves the command's status in stage_status. To test it with `if` or `||` would switch off
# `set -e` inside a command that is a function.
timed() {
    local started=$SECONDS verdict=ok
    set +e
    (set -e; "${@:2}")
    stage_status=$?
    set -e
    ((stage_status == 0)) || verdict=FAILED
    echo "== $1: $verdict in $((SECONDS - started)) s"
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
        cat "${stage_logs[i]}"
        rm "${stage_logs[i]}"
    done
    stage_names=() stage_pids=() stage_logs=()
    ((${#failed_stages[@]} == 0)) || fail "failed: $(IFS=,; echo "${failed_stages[*]}")"
}

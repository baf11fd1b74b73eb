# Completion for spectrumd. Commands and flags are read from the program's own --help-all.
# shellcheck shell=bash

_spectrumd_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

# Prints a line for each flag or command, with its wrapped description joined on.
_spectrumd_entries() {
    "$@" --help-all 2>/dev/null | sed -E ':join; N; s/\n {3,}/  /; t join; P; D' | grep '^  '
}

# A flag's description begins with its choices, as "a, b or c", or has "(a, b, c; default: a)".
_spectrumd_choices() {
    tr -s ' ' | sed -nE 's/ \(the default\)//
        s/.*\((([a-z0-9-]+, )+[a-z0-9-]+); default.*/\1/p
        s/^ -[^ ]+ [A-Z]+ (([a-z-]+,? )+)or ([a-z-]+).*/\1\3/p' | tr -d ,
}

_spectrumd() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 command=() entries entry
    if ((COMP_CWORD > 1)) && [[ ${COMP_WORDS[1]} != -* ]]; then command=("${COMP_WORDS[1]}"); fi
    # Bash splits --flag=value into three words.
    if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
    entries=$(_spectrumd_entries "$program" "${command[@]}")
    COMPREPLY=()

    if [[ $previous == -* ]] && entry=$(grep -E -- "^  ${previous//[^[:alnum:]-]/} [A-Z]" <<<"$entries"); then
        # Where the flag lists no choices, Bash offers files.
        _spectrumd_offer "$(_spectrumd_choices <<<"$entry")" "$word"
    elif [[ $word == -* ]]; then
        _spectrumd_offer "$(sed -nE 's/^  --\[no-\]([^ ]+).*/--\1 --no-\1/p; t
            s/^  (-[^ ]+).*/\1/p' <<<"$entries")" "$word"
    elif ((COMP_CWORD == 1)); then
        _spectrumd_offer "$(sed -nE 's/^  ([a-z]+) .*/\1/p' <<<"$entries")" "$word"
    fi
}

complete -o default -F _spectrumd spectrumd

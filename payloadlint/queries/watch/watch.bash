# The functions that probes.py writes into a query. Each writes a note to descriptor 87 and returns the status that it
# found, so that the query goes on as it would have. They have to work on macOS's bash 3.2 as well, under any `set`
# option and any IFS. A trailing `&& :` keeps a status from `set -e` and from an ERR trap.

# Arguments: a status, the kind of note, and the number of the probe.
__pl_write() {
    # A query whose statuses can no longer be seen must not go on.
    builtin echo "$2 $3 $1${__pl_calls-}" >&87 2>/dev/null || builtin kill -KILL "$$"
    return "$1"
}

# Arguments: the kind of note, the number of the probe, and the `$_` to leave behind.
__pl_note() { __pl_write "$?" "$1" "$2"; }

__pl_repeat() { return "${1-$?}"; }

# At the start of a subshell: note its end, however that comes.
__pl_guard() {
    builtin set -- "$?" "$1" "$2"
    builtin trap "{ __pl_closing $2 '$3' && :; } 2>/dev/null" EXIT
    return "$1"
}

__pl_closing() {
    builtin set -- "$?" "$1" "$2"
    # A reader waits a moment for more input. So its note comes before its writer's only if it left something unread.
    [[ $3 != reader ]] || builtin read -r -d '' -n 1 -t 1 __pl_unread || :
    __pl_write "$1" ended "$2"
}

# In front of a command with a redirection, whose failure bash reports as status 1, the same as a "no".
__pl_redirected() {
    __pl_write 0 opened "$1"
    builtin shift
    if builtin declare -F -- "${1-}" >/dev/null; then "$@"; else "$@" && :; fi
}

# In front of `return N`.
__pl_returning() {
    __pl_repeat ${3+"$3"} && :
    __pl_write "$?" status "$1"
}

# In front of `ls`: note whether all that is missing is a glob that matched nothing.
__pl_list() {
    builtin local __pl_probe="$1" __pl_status __pl_word __pl_unmatched=
    builtin shift
    "$@" && return
    __pl_status=$?
    builtin shift
    for __pl_word in ${1+"$@"}; do
        [[ $__pl_word == -* || -e $__pl_word ]] && continue
        [[ $__pl_word == *[\*\?\[]* && (! -d ${__pl_word%/*} || -r ${__pl_word%/*}) ]] || return "$__pl_status"
        __pl_unmatched=1
    done
    [[ -z $__pl_unmatched ]] || __pl_write "$__pl_status" passed "$__pl_probe" && :
    return "$__pl_status"
}

# After a background command. `$!` is the subshell that waits here, so a `kill $!` has to be handed on.
__pl_await() {
    builtin trap 'builtin kill "$!"' HUP TERM
    while builtin wait "$!" && return; builtin set -- "$?"; builtin kill -0 "$!" 2>/dev/null; do :; done
    return "$1"
}

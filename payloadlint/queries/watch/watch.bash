# Read by bash before each query. It changes no status: before every command it writes one line to descriptor 87, with
# the statuses of the command before. tracing.py reads the lines. It has to run on macOS's bash 3.2 as well.
__pl_pid=$$ __pl_level=0 __pl_count=0 __pl_job= __pl_jobs=
# A note costs ten times what a builtin does, so a shell stops writing them after this many.
__pl_limit=20000
# In bash 3.2 a trap overwrites PIPESTATUS, and `<(cmd)` cannot be told from its parent.
[[ ${BASHPID-} || ($__pl_script != *PIPESTATUS* && $__pl_script != *[\<\>]\(*) ]] || __pl_limit=0

# The second argument is there to be the next `$_`.
__pl_note() {
    __pl_statuses=("${PIPESTATUS[@]}") __pl_command=${BASH_COMMAND:0:200} __pl_parent=$__pl_pid
    __pl_pid=${BASHPID-$__pl_pid}
    if [[ -z ${BASHPID-} && $BASH_SUBSHELL != "$__pl_level" ]]; then
        __pl_pid=$(exec /bin/sh -c 'echo $PPID') __pl_level=$BASH_SUBSHELL
    fi
    [[ $__pl_pid == "$__pl_parent" ]] || { builtin trap : EXIT; __pl_job=${!:-} __pl_jobs=; }
    [[ ${!:-} == "$__pl_job" ]] || { __pl_job=$! __pl_jobs+=" $!"; builtin echo "started $! $__pl_pid" >&87; }
    [[ $__pl_command != wait && $__pl_command != wait\ [2\&]\>* ]] || __pl_collect_jobs "$2"
    builtin echo -E "$1 ${#BASH_LINENO[@]} $__pl_count $__pl_parent $__pl_pid" "${__pl_statuses[@]}" \
        : "${__pl_command//$'\n'/ }" >&87
    ((++__pl_count < __pl_limit)) || { builtin trap - DEBUG; builtin echo blind >&87; }
}

# A bare `wait` throws its jobs' statuses away, so just before it each job is waited for by its number.
__pl_collect_jobs() {
    builtin local IFS=$' \n' job
    for job in $(builtin jobs -p); do __pl_collect "$job"; done
    # `jobs` forgets those that have ended. What still runs is no job but a `>(cmd)` or the like, and may never end.
    for job in $__pl_jobs; do builtin kill -0 "$job" || __pl_collect "$job"; done
    __pl_jobs=
}

__pl_collect() {
    builtin wait "$1" && builtin echo "ended $1 0" >&87 || builtin echo "ended $1 $?" >&87
}

# A trap's own command is noted too, which shows how a function or a subshell ended.
builtin trap : EXIT
builtin trap '[[ ${BASH_LINENO[0]-} ]] || builtin echo end >&87' RETURN
# With a trap to run, a subshell cannot replace itself with its last command.
builtin trap '#' ERR
set -ET

# Put in front of every query; guarding.py explains the flags. The lines are joined into one,
# so each must end as it would in a one-liner. It has to run on macOS's bash 3.2.
set -o pipefail;
exec 19>&2;

__pl_judge() {
    local status;
    for status; do
        [[ $__pl_fine == *" $status "* ]] || exit "$status";
    done;
};

__pl_writer() {
    trap 'exit 0' PIPE;
    trap '[ $? != 141 ] || exit 0' EXIT;
};

__pl_run() {
    local __flags=$1 __status=0 __said=;
    shift;
    [[ $__flags != *p* ]] || trap 'exit 0' PIPE;
    if [[ $__flags == *[ex]* ]]; then
        { __said=$( { "$@" 2>&1 >&18 18>&-; } | { command -p tail -c 8192; } ) || __status=$?; } 18>&1;
        case $__flags:$__status:$__said in
            *x*:123: | *p*:[1-9]*:*[Bb]roken\ [Pp]ipe* | *p*:[1-9]*:*EPIPE* | *p*:[1-9]*:*signal\ 13*) return 0;;
        esac;
        [ -z "$__said" ] || printf '%s\n' "$__said" >&2;
    else
        "$@" || __status=$?;
    fi;
    case $__flags:$__status in
        *:0 | *p*:141 | *s*:1) return 0;;
        *t*:1) return 213;;
        *:141 | *q*:1) ;;
        *[mq]*:*) [[ $__pl_fine == *" $__status "* ]] || { echo "__pl_failed=$__status" >&19; kill -s KILL $$; };;
    esac;
    return "$__status";
};

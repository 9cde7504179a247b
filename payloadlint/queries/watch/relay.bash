# Runs a command for `find -exec` or `xargs`, which do not pass its status on, and notes that status as watch.bash does.
probe=$1
shift
(exec -- "$@") && exit
status=$?
echo "status $probe $status${__pl_calls-}" >&87
# xargs stops when its command dies of a signal.
((status <= 128 || status > 143)) || kill -$((status - 128)) $$
exit $status

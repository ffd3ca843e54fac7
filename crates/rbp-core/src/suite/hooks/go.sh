command=${1-} folder=.
[ "$command" = -C ] && command=${3-} folder=${2-}
[ "$command" = test ] || exec "$real" "$@"
if [ "${2-}" = -C ] && [ $# -ge 3 ]; then
    # -C has to stay the first flag.
    folder=$3
    shift 3
    set -- -C "$folder" test "$@"
fi
for word; do
    case $word in
        -c | -h | -list | -list=*) exec "$real" "$@" ;;
    esac
done

# A program that reads go's output expects it in the form that the command asked for.
watched=$reports
if [ -n "$reports" ] && ! [ /dev/fd/1 -ef /dev/fd/2 ]; then
    watched=''
    launch go >/dev/null
fi
placed=''
for word; do
    shift
    [ "$word" = -failfast ] || set -- "$@" "$word"
    if [ "$word" = test ] && [ -z "$placed" ]; then
        set -- "$@" -count=1 ${watched:+-json} ${RBP_SUITE_OVERLAY:+"-overlay=$RBP_SUITE_OVERLAY"}
        placed=yes
    fi
done
unset RBP_SUITE_OVERLAY
[ -n "$watched" ] || exec "$real" "$@"

launch go "$folder"
(cd "$folder" && "$real" list -m -f '{{.Path}} {{.Dir}}') >"$reports/$launched.modules" 2>/dev/null
"$real" "$@"
finish $?

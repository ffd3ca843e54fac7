command=''
for word; do
    case $word in
        -*) ;;
        *) command=$word && break ;;
    esac
done
[ "$command" = test ] && [ -n "$reports" ] || exec "$real" "$@"

launch bun >&2
export BUN_OPTIONS="${RBP_SUITE_BUN_OPTIONS-}"
placed='' previous='' own=''
for word; do
    shift
    case $previous=$word in
        --reporter-outfile=*) own=$word ;;
        *=--reporter-outfile=*) own=${word#*=} ;;
        *=--reporter-outfile | *=--bail | *=--bail=*) ;;
        *) set -- "$@" "$word" ;;
    esac
    if [ "$word" = test ] && [ -z "$placed" ]; then
        set -- "$@" --reporter=junit "--reporter-outfile=$reports/$launched.xml"
        placed=yes
    fi
    previous=$word
done
"$real" "$@"
status=$?
# The command asked for a report of its own, and bun writes only one.
[ -n "$own" ] && [ -f "$reports/$launched.xml" ] && cp "$reports/$launched.xml" "$own"
finish "$status" >&2

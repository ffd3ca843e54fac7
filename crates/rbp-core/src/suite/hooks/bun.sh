command='' previous='' folder=''
for word; do
    [ "$previous" = --cwd ] && folder=$word
    case $word in
        --cwd=*) folder=${word#*=} ;;
        -h | --help) exec "$real" "$@" ;;
        -*) ;;
        *) command=${command:-$word} ;;
    esac
    previous=$word
done
[ "$command" = test ] && [ -n "$reports" ] || exec "$real" "$@"

launch bun "$folder" >&2
placed='' previous='' own=''
for word; do
    shift
    case $word in
        --reporter-outfile=*) own=${word#*=} ;;
        --reporter | --reporter=* | --reporter-outfile | --bail | --bail=*) ;;
        *)
            case $previous in
                --reporter) ;;
                --reporter-outfile) own=$word ;;
                *) set -- "$@" "$word" ;;
            esac
            ;;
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

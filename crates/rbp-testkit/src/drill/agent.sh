# Does each chore with some of the git habits that agents have. A turn may be run again after a kill.
. "$DRILL/point.sh"
echo "$RBP_TASK_KEY $RBP_ATTEMPT" >> "$DRILL/turns"
sleep 600 > /dev/null 2>&1 &
echo "$$ $!" >> "$DRILL/pids"
point_or_linger "agent starts"

chore() {
    mkdir -p src
    echo "grep -q right src/$RBP_TASK_KEY" > "tests/$RBP_TASK_KEY.sh"
    echo "$1" > "src/$RBP_TASK_KEY"
}

case $RBP_TASK_KEY-$RBP_ATTEMPT in
    committing*)
        chore right
        git add --all && git commit --quiet --no-verify --message "by the agent"
        git checkout --quiet -B "agent-$RBP_TASK_KEY"
        ;;
    stumbling*-1)
        git stash --quiet --include-untracked
        point_or_linger "agent has stashed"
        chore wrong
        ;;
    stumbling*) chore "right  " ;;
    hopeless*)
        git reset --quiet --hard && git clean --quiet -fdx
        point_or_linger "agent has cleaned"
        chore "wrong $RBP_ATTEMPT"
        ;;
esac
point_or_linger "agent ends"

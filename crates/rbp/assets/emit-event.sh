#!/bin/sh
# Written by rbp-install. Run it as `emit-event.sh TYPE JSON`, or source it for the functions below.

# Only bash and zsh tell a sourced file where it is.
_rbp_here=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE:-$0}")" 2>/dev/null && pwd) || _rbp_here=.
[ -f "$_rbp_here/emit-event.sh" ] || _rbp_here=$PWD/{{scripts}}

_rbp_emit() (
    if [ -r "$_rbp_here/.bin-dir" ]; then PATH=$PATH:$(cat "$_rbp_here/.bin-dir"); fi
    if _rbp_root=$(cd -- "$_rbp_here/{{root}}" 2>/dev/null && pwd); then set -- -C "$_rbp_root" "$@"; fi
    # A caller may have set these without exporting them.
    export RBP_SESSION_ID RBP_SOURCE_APP RBP_OBSERVABILITY_ENABLED RBP_SANITIZER_HOOK
    emit-event --compat "$@" || exit 1
)

case ${ZSH_EVAL_CONTEXT-}:${0##*/} in
*:file*) ;;
*:emit-event.sh)
    _rbp_emit "$@"
    exit
    ;;
esac

# Arguments go through a pipe, as test output can be longer than a command line may be.
_rbp_call() {
    _rbp_function=$1
    shift
    printf '%s\0' "$@" | _rbp_emit --call "$_rbp_function"
}

emit_rbp_event() { _rbp_call emit_rbp_event "$@"; }         # TYPE JSON
emit_loop_start() { _rbp_call emit_loop_start "$@"; }       # [ITERATION] [MAX_ITERATIONS]
emit_loop_end() { _rbp_call emit_loop_end "$@"; }           # [ITERATION] [STATUS]
emit_task_start() { _rbp_call emit_task_start "$@"; }       # ITERATION ID TITLE
emit_task_progress() { _rbp_call emit_task_progress "$@"; } # ITERATION ID STATUS
emit_task_complete() { _rbp_call emit_task_complete "$@"; } # ITERATION ID [BEAD_STATUS]
emit_test_run() { _rbp_call emit_test_run "$@"; }           # ITERATION ID COMMAND
emit_test_result() { _rbp_call emit_test_result "$@"; }     # ITERATION ID EXIT_CODE OUTPUT
emit_error() { _rbp_call emit_error "$@"; }                 # ITERATION ID MESSAGE
emit_codex_review() { _rbp_call emit_codex_review "$@"; }   # STATUS SPEC_FILE [FINDINGS]
emit_spec_parsed() { _rbp_call emit_spec_parsed "$@"; }     # SPEC_FILE TASK_COUNT
sanitize_output() { _rbp_call sanitize_output "$@"; }       # TEXT
build_event_json() { _rbp_call build_event_json "$@"; }     # TYPE JSON
get_event_file() { _rbp_call get_event_file; }
get_timestamp_ms() { _rbp_call get_timestamp_ms; }
get_timestamp_pst() { _rbp_call get_timestamp_pst; }

[ -n "${RBP_SESSION_ID-}" ] || RBP_SESSION_ID=$(_rbp_call get_session_id) || RBP_SESSION_ID=
RBP_SOURCE_APP=${RBP_SOURCE_APP:-RBP}
export RBP_SESSION_ID

#!/bin/sh
# Written by rbp-install. The work is done by `{{tool}}`; see `{{tool}} --help`.
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit {{missing}}
# The folder may be a link, whose `..` leads elsewhere; and so may this script.
case $here in
*/{{scripts}}) root=${here%{{scripts}}} ;;
*) here=$(dirname -- "$(readlink -f -- "$0")") && root=$here/{{root}} ;;
esac
if [ -r "$here/.bin-dir" ]; then PATH=$PATH:$(cat "$here/.bin-dir"); fi
if ! command -v {{tool}} >/dev/null; then
    echo "error: {{tool}} is not on PATH; install rbp, or run its rbp-install here again" >&2
    exit {{missing}}
fi
{{exports}}exec {{tool}} --compat -C "$root" {{flags}}"$@"

#!/bin/sh
# Written by rbp-install. The work is done by `{{tool}}`; see `{{tool}} --help`.
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit {{missing}}
if [ -r "$here/.bin-dir" ]; then PATH=$PATH:$(cat "$here/.bin-dir"); fi
if ! command -v {{tool}} >/dev/null; then
    echo "error: {{tool}} is not on PATH; install rbp, or run its rbp-install here again" >&2
    exit {{missing}}
fi
exec {{tool}} --compat -C "$here/{{root}}" {{flags}}"$@"

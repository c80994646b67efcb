#!/bin/sh
# Starts one learner's server. It runs as that learner, so root never writes in a folder that they control.

# If the copy fails, as on a full disk, the learner needs their server all the more.
irx lab --copy-only --lessons="$HOME/irexplorer-lessons"
exec jupyterhub-singleuser "$@"

# Written by `mesh init`. git's hooks source this in a subshell, with the hook's name as $1.
# It starts Python only where there may be something to record, and fails only to reject a commit.
set +eu
[ -z "$GITMESH_INSIDE" ] || exit 0

if [ "$1" != pre-push ]; then
	if [ "$1" = post-index-change ]; then
		[ "$2" = 0 ] || exit 0 # the files were updated: a checkout, merge or reset
		# Where /proc exists, this saves starting Python to learn the same.
		{ read -r caller <"/proc/$PPID/cmdline"; } 2>/dev/null
		case $caller in
		gitcommit* | gitstatus* | gitcheckout* | gitswitch* | gitrebase* | gitreset*) exit 0 ;;
		esac
	fi
	git_dir=${GIT_DIR:-.git}
	[ -d "$git_dir" ] || git_dir=$(git rev-parse --git-dir) || exit 0
	for state in rebase-merge rebase-apply MERGE_HEAD CHERRY_PICK_HEAD; do
		[ ! -e "$git_dir/$state" ] || exit 0
	done
fi

program=@PROGRAM@
[ -x "$program" ] || program=$(command -v gitmesh-hook) || exit 0
unset PYTHONPATH PYTHONHOME # none of the repository's own code is run
"$program" git "$@"
[ $? != 3 ]

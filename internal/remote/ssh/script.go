package ssh

import (
	"strings"

	"ringsync/internal/model/release"
	"ringsync/internal/request"
)

// The far command, unless the user names one, is a script. It runs a ringsync that can
// serve. If there is none, it says so, and can take one through its standard input.
//
// Any login shell must pass it on to sh unchanged, fish and tcsh too. So it
// is one line in single quotes, with no backslash and no exclamation mark.

// isSafe passes a path if it and all above it belong to this user or to root, and nobody else may
// write to them. A sticky directory will do above it. A symlink never does, by its mode.
const isSafe = `
	safe() (
		path=$1; sticky=none;
		case $path in /*) ;; *) exit 1;; esac;
		while set -- $(ls -ldn "${path:-/}" 2>/dev/null); do
			case $3 in 0|"${me:-0}") ;; *) exit 1;; esac;
			case $1 in $sticky) ;; ?????w*|????????w*) exit 1;; esac;
			[ "$path" ] || exit 0;
			path=${path%/*}; sticky="d????????[tT]*";
		done
	);`

// asUser trusts the home and the PATH, since whoever can change those has the account already.
const asUser = `
	cache=${XDG_CACHE_HOME:-$HOME/.cache}; installed=ringsync; guard=:;`

// asRoot trusts neither, since sudo may have kept the user's.
const asRoot = `
	installed=$(command -v ringsync); guard=safe;
	PATH=/usr/bin:/bin:/usr/sbin:/sbin:/run/current-system/sw/bin;
	installed=$(readlink -f "$installed");
	cache=$(readlink -f "$HOME"); safe "$cache" && cache=$cache/.cache || cache=/dev/null;`

// namedAsRoot checks the program before sudo, whose rules may allow nothing else.
// It runs the file that it has checked, since a symlink to that could be changed.
const namedAsRoot = `
	program=; [ $# = 1 ] && program=$(command -v "$1") && program=$(readlink -f "$program");
	[ -f "$program" ] || { echo; echo ringsync-unnamed; exit 1; };
	safe "$program" || { echo; echo "ringsync-exposed $program"; exit 1; };
	exec sudo -n -H "$program" serve`

// mostPlaces is how many directories findOrTake tries.
const mostPlaces = 6

// findOrTake calls run, look and take with a check and a path. Each returns only if it has failed.
// A write that fails still reads all that was sent, so that the next place can be tried.
// The knock is left for the server, unless there is none.
const findOrTake = `
	run() { [ "$2" ] && $1 "$2" && "$2" serve --check {check} </dev/null >/dev/null 2>&1 && exec "$2" serve; };
	look() { [ -f "$2/ringsync" ] && run $1 "$2/ringsync"; };
	clean() { [ "$new" ] && rm -f "$new" && rmdir "$dir"; new=; } 2>/dev/null;
	take() {
		dir=$2; new=;
		(umask 077; mkdir -p "$dir") 2>/dev/null && $1 "$dir" || return;
		new=$dir/$$.ringsync;
		if (umask 077; : >"$new" && chmod 700 "$new") 2>/dev/null && [ -x "$new" ] && echo "ringsync-ready $dir" &&
			head -c $size | (head -c $size >"$new" || { head -c $size >/dev/null; exit 1; }) 2>/dev/null;
		then
			"$new" serve --check {check}:$hash </dev/null >&2;
			case $? in
				0) mv -f "$new" "$dir/ringsync" && exec "$dir/ringsync" serve;;
				126) ;;
				*) clean; echo ringsync-unrunnable; exit 1;;
			esac;
		fi;
		clean;
	};
	elsewhere() {
		for base in "$TMPDIR" /var/tmp /tmp "$XDG_RUNTIME_DIR" /dev/shm; do
			[ "$me" ] && [ -d "$base" ] && $1 safe "$(readlink -f "$base")/ringsync-$me-$name";
		done;
	};
	system=$(uname -sm); name={build}-${system##* };
	look $guard "$cache/ringsync/$name";
	run $guard "$installed";
	me=$(id -u 2>/dev/null);
	elsewhere look;
	echo; echo "ringsync-missing $system";
	read knock; read wish size hash && [ "$wish" = upload ] || exit 1;
	trap "clean; exit 1" HUP INT TERM PIPE;
	take $guard "$cache/ringsync/$name";
	elsewhere take;
	echo "ringsync-nowhere $cache"; exit 1`

// farCommand is for the far login shell.
func farCommand(login request.Login) string {
	switch {
	case login.Sudo && login.Program != "":
		return "/bin/sh -c " + quoteScript(namedAsRoot) + " sh " + login.Program
	case login.Sudo:
		return "sudo -n -H /bin/sh -c " + quoteScript(asRoot+findOrTake)
	case login.Program != "":
		return login.Program + " serve"
	}
	return "sh -c " + quoteScript(asUser+findOrTake)
}

func quoteScript(body string) string {
	script := strings.NewReplacer("{build}", release.Build(), "{check}", checkWord()).Replace("set -f; me=;" + isSafe + body)
	return "'" + strings.Join(strings.Fields(script), " ") + "'"
}

package outfit

// An image's /etc/profile may replace the PATH, as Debian's does. A login bash would then find neither
// what the image put there nor what the user has installed. This gives it back the one that it was
// started with, before the image's other scripts add to it.
const (
	KeepPathFile   = "/etc/profile.d/00-sandlot-path.sh"
	KeepPathScript = `if [ -n "${BASH_VERSION-}" ] && [ -r /proc/$$/environ ]; then
	while IFS= read -r -d '' sandlot_variable; do
		case $sandlot_variable in PATH=*) PATH=${sandlot_variable#PATH=} ;; esac
	done </proc/$$/environ
	unset sandlot_variable
fi
`
)

package native

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandlot/sandlot/internal/guest/outfit"
	"github.com/sandlot/sandlot/internal/native/boot"
)

const hostImageName = "host"

func isHostImage(name string) bool { return name == "" || name == hostImageName }

// programFolders hold the host's programs and libraries.
var programFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}

// publicSettings is all of the host's /etc that sandboxes see: what programs need in order to
// run, and nothing in which a credential is kept.
var publicSettings = []string{
	"alternatives", "ld.so.cache", "ld-musl-*.path", "os-release", "debian_version",
	"ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates/extracted",
	"pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "crypto-policies",
	"protocols", "services", "mime.types", "terminfo", "fonts", "java-*-openjdk", "java", "python3.*", "matplotlibrc", "perl", "R",
}

var usualPath = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}

// imageLayout is what any image gets. env replaces the usual variables.
func imageLayout(env map[string]string) boot.Layout {
	layout := boot.Layout{
		Links: map[string]string{"/etc/mtab": "../proc/self/mounts"},
		Files: outfit.Accounts(),
		Env:   map[string]string{"PATH": strings.Join(usualPath, ":"), "LANG": "C.UTF-8"},
	}
	layout.Files["/etc/resolv.conf"] = "nameserver 127.0.0.1\n"
	maps.Copy(layout.Env, env)
	return layout
}

// hostImage lays out the machine's own programs as an image. path goes before the usual PATH.
func hostImage(path []string) boot.Layout {
	path = slices.Concat(path, usualPath)
	if _, err := os.Stat("/usr/local/go/bin"); err == nil {
		path = append(path, "/usr/local/go/bin")
	}
	layout := imageLayout(map[string]string{"PATH": strings.Join(path, ":")})
	layout.Files["/etc/nsswitch.conf"] = "passwd: files\ngroup: files\nhosts: files dns\n"
	for _, folder := range programFolders {
		if target, err := os.Readlink(folder); err == nil {
			layout.Links[folder] = target
		} else if _, err := os.Stat(folder); err == nil {
			layout.Binds = append(layout.Binds, boot.Mount{Source: boot.Source{Path: folder}, Target: folder, ReadOnly: true})
		}
	}
	for _, pattern := range publicSettings {
		matches, _ := filepath.Glob("/etc/" + pattern)
		for _, target := range matches {
			source, err := canonical(target)
			switch {
			case err != nil:
			case within(source, "/usr"): // a link is cheaper than a mount
				layout.Links[target] = source
			default:
				layout.Binds = append(layout.Binds, boot.Mount{Source: boot.Source{Path: source}, Target: target, ReadOnly: true, Optional: true})
			}
		}
	}
	return layout
}

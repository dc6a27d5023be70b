package rig

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// debianInstall unpacks packages, and the libraries they need, into dir.
// It works on package lists of its own, so it needs no root, changes nothing on the system and
// starts no service.
func debianInstall(ctx context.Context, dir string, packages []string) error {
	return debianUnpack(ctx, dir, packages, nil)
}

// debianUnpack is debianInstall with further options for apt-get.
func debianUnpack(ctx context.Context, dir string, packages, options []string) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return errors.New("apt-get is not on PATH")
	}
	announce("unpacking Debian's %s into %s", strings.Join(packages, " "), dir)
	scratch := filepath.Join(dir, "apt")
	if err := os.MkdirAll(filepath.Join(scratch, "lists", "partial"), 0o755); err != nil {
		return err
	}
	apt := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "apt-get", slices.Concat([]string{
			"-o", "Dir::State::Lists=" + filepath.Join(scratch, "lists"),
			"-o", "Dir::State::status=" + os.DevNull, // plan as if nothing were installed
			"-o", "Dir::Cache=" + scratch,
			"-o", "Acquire::Languages=none",
			"-o", "Acquire::Retries=3",
		}, options, args)...)
		cmd.Dir = scratch
		cmd.Env = append(os.Environ(), "LC_ALL=C")
		return cmd
	}
	// One unreachable repository fails the update although the others may have all that is needed.
	updateErr := run(apt("update"))
	plan, err := output(apt(append([]string{"install", "--simulate", "--no-install-recommends"}, packages...)...))
	if err != nil {
		return errors.Join(updateErr, err)
	}
	download := append([]string{"download"}, packages...)
	for line := range strings.Lines(plan) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "Inst" && isWanted(fields[1], packages) {
			download = append(download, fields[1])
		}
	}
	if err := run(apt(download...)); err != nil {
		return err
	}
	archives, err := filepath.Glob(filepath.Join(scratch, "*.deb"))
	if err != nil {
		return err
	}
	for _, archive := range archives {
		if err := run(exec.CommandContext(ctx, "dpkg", "-x", archive, dir)); err != nil {
			return err
		}
	}
	return os.RemoveAll(scratch)
}

// isWanted picks from a package's dependencies the shared libraries, PHP's libraries, and the
// versioned packages behind a name such as postgresql. The rest serves the system's service scripts.
func isWanted(dependency string, packages []string) bool {
	if strings.HasPrefix(dependency, "php") {
		return true
	}
	for _, name := range packages {
		if strings.HasPrefix(dependency, name+"-") {
			return true
		}
	}
	// The C library only works together with the system's loader.
	return strings.HasPrefix(dependency, "lib") && !strings.HasSuffix(dependency, "-perl") &&
		dependency != "libc6" && !strings.HasPrefix(dependency, "libc-")
}

// debianEnv lets programs unpacked into dir find the libraries unpacked with them.
func debianEnv(dir string) []string {
	var dirs []string
	for _, glob := range []string{"usr/lib/*-linux-*", "lib/*-linux-*"} {
		matches, _ := filepath.Glob(filepath.Join(dir, glob))
		dirs = append(dirs, matches...)
	}
	return []string{"LD_LIBRARY_PATH=" + strings.Join(dirs, ":")}
}

package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// condaInstall creates an environment at dir from conda-forge alone.
func condaInstall(ctx context.Context, dir string, packages []string) error {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		manager, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		// Concurrent installs would share the manager's package cache.
		unlock, err := lockFile(filepath.Join(filepath.Dir(dir), "conda.lock"))
		if err != nil {
			return err
		}
		defer unlock()
		announce("installing %s with %s into %s", strings.Join(packages, " "), name, dir)
		args := []string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
		return run(exec.CommandContext(ctx, manager, append(args, packages...)...))
	}
	return errors.New("none of micromamba, mamba and conda is on PATH")
}

// announce explains a pause or a substitution to whoever is watching.
func announce(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "rig: "+format+"\n", args...)
}

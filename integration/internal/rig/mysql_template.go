package rig

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Options that a data directory keeps from its initialisation.
var initOptions = []string{"--lower-case-table-names", "--innodb-page-size", "--innodb-data-file-path"}

// templateRevision changes with what is done to a template after its initialisation.
const templateRevision = "2"

// mysqlTemplate returns an initialised data directory to copy, which is many times faster than
// initialising another.
func mysqlTemplate(ctx context.Context, flavor Flavor, install installation, options MySQLOptions) (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	var fixed []string
	for _, arg := range options.Args {
		name, value, _ := strings.Cut(arg, "=")
		name = strings.ReplaceAll(name, "_", "-")
		if slices.Contains(initOptions, name) {
			fixed = append(fixed, name+"="+value)
		}
	}
	key := digest(slices.Concat([]string{install.version, templateRevision}, mysqlStorageArgs(flavor, install, "", false), fixed)...)
	return cached(cache, string(flavor.Release())+"-data-"+key, func(dir string) error {
		// Servers clear their tmpdir of what look like their own files when they start.
		scratch, err := newWorkDir()
		if err != nil {
			return err
		}
		defer func() { _ = scratch.remove() }()
		args := slices.Concat(mysqlStorageArgs(flavor, install, dir, false), fixed, []string{"--tmpdir=" + scratch.path})
		if flavor.isMariaDB() {
			return initMariaDB(ctx, install, args)
		}
		args = append(args, "--initialize-insecure", "--skip-log-bin")
		if err := run(install.command(ctx, install.program, args...)); err != nil {
			return err
		}
		if flavor == MySQL84 { // most tests use it, and the other releases keep their RSA keys
			if err := useEllipticKey(dir); err != nil {
				return err
			}
		}
		// Without this file each copy draws its own server_uuid.
		return os.Remove(filepath.Join(dir, "auto.cnf"))
	})
}

func initMariaDB(ctx context.Context, install installation, args []string) error {
	script, err := install.tool("mariadb-install-db")
	if err != nil {
		return err
	}
	// Given a user, the script tries to change the owner of files of the installation.
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "--user=root" })
	args = append(args, "--auth-root-authentication-method=normal", "--skip-test-db", "--force")
	return run(install.command(ctx, script, args...))
}

package rig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Interpreter is Python or PHP, installed into the cache together with an application.
type Interpreter struct {
	// Root is the virtual environment, or the folder that Debian's packages are unpacked into.
	Root string

	install installation
	dir     string
}

// Python returns a virtual environment with packages from PyPI.
func Python(t T, requirements ...string) Interpreter {
	t.Helper()
	const python = "bin/python"
	root := cachedApplication(t, "python", "install Python 3.11 or later, with venv", requirements, func(dir string) error {
		announce("installing %s into %s", strings.Join(requirements, " "), dir)
		if err := run(exec.Command("python3", "-m", "venv", dir)); err != nil {
			return err
		}
		return run(exec.Command(filepath.Join(dir, python), append([]string{"-m", "pip", "install", "--quiet"}, requirements...)...))
	})
	return Interpreter{Root: root, install: installation{program: filepath.Join(root, python)}}
}

// phpExtensions are in the order of their dependencies.
var phpExtensions = []string{
	"mysqlnd", "mysqli", "pdo", "pdo_mysql", "pdo_pgsql", "pgsql", "xml", "dom", "simplexml", "xmlreader", "xmlwriter",
	"ctype", "fileinfo", "iconv", "intl", "mbstring", "posix", "tokenizer",
}

// PHP returns Debian's PHP with the drivers of both databases, and further packages of Debian's.
func PHP(t T, packages ...string) Interpreter {
	t.Helper()
	packages = append([]string{"php-cli", "php-mysql", "php-pgsql", "php-intl", "php-mbstring", "php-xml"}, packages...)
	root := cachedApplication(t, "php", "run the tests on Debian", slices.Concat(packages, phpExtensions), func(dir string) error {
		if err := debianInstall(context.Background(), dir, packages); err != nil {
			return err
		}
		return errors.Join(confineLinks(dir), configurePHP(dir))
	})
	programs, _ := filepath.Glob(filepath.Join(root, "usr/bin/php[0-9]*"))
	if len(programs) == 0 {
		t.Fatalf("no PHP under %s", root)
	}
	// An empty PHP_INI_SCAN_DIR keeps out the settings of a PHP that the system may have.
	env := append(debianEnv(root), "PHPRC="+root, "PHP_INI_SCAN_DIR=")
	return Interpreter{Root: root, install: installation{program: programs[0], env: env}}
}

func cachedApplication(t T, language, advice string, contents []string, fill func(dir string) error) string {
	t.Helper()
	cache, err := cacheDir()
	Must(t, err)
	dir, err := cached(cache, language+"-"+digest(contents...), fill)
	if err != nil {
		mustStart(t, &MissingError{Server: language, Advice: advice, Cause: err})
	}
	return dir
}

// confineLinks points the absolute links of unpacked packages at the unpacked files.
func confineLinks(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		target, err := os.Readlink(path)
		if err != nil || !filepath.IsAbs(target) {
			return err
		}
		return errors.Join(os.Remove(path), os.Symlink(filepath.Join(root, target), path))
	})
}

// configurePHP writes the php.ini that the packages' scripts would have put together.
func configurePHP(root string) error {
	opcache, _ := filepath.Glob(filepath.Join(root, "usr/lib/php/*/opcache.so"))
	if len(opcache) == 0 {
		return fmt.Errorf("no extensions of PHP under %s", root)
	}
	settings := fmt.Sprintf("extension_dir=%q\ninclude_path=%q\nzend_extension=opcache\nmemory_limit=512M\n",
		filepath.Dir(opcache[0]), ".:"+filepath.Join(root, "usr/share/php"))
	settings += "extension=" + strings.Join(phpExtensions, "\nextension=") + "\n"
	return os.WriteFile(filepath.Join(root, "php.ini"), []byte(settings), 0o644)
}

// In returns the interpreter with a working directory, and further NAME=value pairs in its environment.
func (i Interpreter) In(dir string, env ...string) Interpreter {
	i.dir, i.install.env = dir, slices.Concat(i.install.env, env)
	return i
}

// Run runs the interpreter to its end, and returns all that it printed.
func (i Interpreter) Run(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	defer cancel()
	cmd := i.install.command(ctx, i.install.program, args...)
	cmd.Dir = i.dir
	return output(cmd)
}

// ServePHP starts PHP's built-in web server on a folder until the end of the test, and returns its URL.
func (i Interpreter) ServePHP(t T, documents string) string {
	t.Helper()
	dir, err := newWorkDir()
	Must(t, err)
	server := &daemon{name: "PHP", dir: dir, stopSignal: syscall.SIGINT, killSignal: syscall.SIGKILL}
	server.command = func() *exec.Cmd {
		return i.install.command(context.Background(), i.install.program, "-q", "-S", server.Addr(), "-t", documents)
	}
	server.probe = func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", server.Addr())
		if err != nil {
			return err
		}
		return conn.Close()
	}
	if err := server.boot(context.Background(), 1); err != nil {
		Must(t, errors.Join(err, server.Close()))
	}
	closeAfter(t, server)
	return "http://" + server.Addr()
}

package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// cacheDir is where installed servers and initialised data directories are kept between runs.
func cacheDir() (string, error) {
	if dir := os.Getenv("REPLICANT_TEST_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; set REPLICANT_TEST_CACHE to a writable folder", err)
	}
	return filepath.Join(dir, "replicant"), nil
}

// cached returns the folder cache/name, calling fill on it first unless that has succeeded before.
// Concurrent processes wait for the one that fills. Conda prefixes cannot be renamed, so an entry
// is built in place and becomes visible through a marker file that is written last.
func cached(cache, name string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(cache, name)
	if isCached(cache, name) {
		return dir, nil
	}
	unlock, err := lockFile(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if isCached(cache, name) {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.Remove(dir + ".complete"); err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, os.WriteFile(dir+".complete", nil, 0o644)
}

func isCached(cache, name string) bool {
	dir := filepath.Join(cache, name)
	return exists(dir+".complete") && exists(dir)
}

// lockFile takes an exclusive lock that the kernel releases if the process dies.
func lockFile(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), f.Close())
	}
	return func() { _ = f.Close() }, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

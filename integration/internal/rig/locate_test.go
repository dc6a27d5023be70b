package rig

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// fakeMySQL returns a prefix whose mysqld only prints a version.
func fakeMySQL(t *testing.T, version string) string {
	t.Helper()
	prefix := t.TempDir()
	Must(t, os.Mkdir(filepath.Join(prefix, "bin"), 0o755))
	Must(t, os.WriteFile(filepath.Join(prefix, "bin", "mysqld"), []byte("#!/bin/sh\necho mysqld Ver "+version), 0o755))
	return prefix
}

func TestLocate(t *testing.T) {
	s, err := MySQL84.software()
	Must(t, err)
	s.globs = nil
	older, onPath, named := fakeMySQL(t, "8.0.1"), fakeMySQL(t, "8.4.1"), fakeMySQL(t, "8.4.2")
	for _, c := range []struct {
		name, variable, path, want string
		missing                    bool
	}{
		{name: "variable first", variable: named, path: onPath, want: "Ver 8.4.2"},
		{name: "then PATH", path: onPath, want: "Ver 8.4.1"},
		{name: "other version on PATH", path: older, want: "set REPLICANT_TEST_MYSQL_8_4 to", missing: true},
		{name: "other version named", variable: older, path: onPath, want: "is not MySQL 8.4"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("REPLICANT_TEST_MYSQL_8_4", c.variable)
			t.Setenv("PATH", filepath.Join(c.path, "bin"))
			found, err := s.locate(t.Context(), t.TempDir())
			got := found.version
			if err != nil {
				got = err.Error()
			}
			if _, missing := errors.AsType[*MissingError](err); !strings.Contains(got, c.want) || missing != c.missing {
				t.Errorf("got %q (missing: %t), want %q (missing: %t)", got, missing, c.want, c.missing)
			}
		})
	}
}

func TestCacheFillsOnceAndForgetsFailures(t *testing.T) {
	cache := t.TempDir()
	if _, err := cached(cache, "entry", func(dir string) error {
		return errors.Join(os.Mkdir(dir, 0o755), errors.New("interrupted"))
	}); err == nil {
		t.Fatal("a failed fill succeeded")
	}
	var fills atomic.Int32
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if _, err := cached(cache, "entry", func(dir string) error {
				fills.Add(1)
				return os.Mkdir(dir, 0o755)
			}); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if fills.Load() != 1 {
		t.Errorf("filled %d times, want once", fills.Load())
	}
}

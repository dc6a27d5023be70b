package rig

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const workDirPrefix = "replicant-rig-"

// workDir is a temporary folder that stays locked while its owner lives, so that a later run can
// tell the folders of killed processes from those in use.
type workDir struct {
	path string
	lock *os.File
}

var sweepOnce sync.Once

func newWorkDir() (*workDir, error) {
	sweepOnce.Do(sweepWorkDirs)
	path, err := os.MkdirTemp("", workDirPrefix)
	if err != nil {
		return nil, err
	}
	return claimWorkDir(path)
}

func claimWorkDir(path string) (*workDir, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &workDir{path: path, lock: f}, nil
}

func (d *workDir) join(name string) string { return filepath.Join(d.path, name) }

func (d *workDir) remove() error {
	return errors.Join(os.RemoveAll(d.path), d.lock.Close())
}

// sweepWorkDirs removes what killed processes left behind, as far as permissions allow.
func sweepWorkDirs() {
	paths, _ := filepath.Glob(filepath.Join(os.TempDir(), workDirPrefix+"*"))
	for _, path := range paths {
		// A young folder may be between its creation and its lock.
		if info, err := os.Lstat(path); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		if d, err := claimWorkDir(path); err == nil {
			_ = d.remove()
		}
	}
}

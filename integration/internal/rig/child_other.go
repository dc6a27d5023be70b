//go:build !linux

package rig

import "syscall"

// dieWithParent has no kernel support outside Linux. The child stays in its parent's process
// group, so that at least Ctrl-C ends both.
func dieWithParent(*syscall.SysProcAttr, syscall.Signal) {}

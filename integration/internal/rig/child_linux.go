package rig

import "syscall"

func dieWithParent(attr *syscall.SysProcAttr, sig syscall.Signal) {
	attr.Pdeathsig = sig
	// In its own group a server misses the terminal's Ctrl-C, and its owner can clean up in order.
	attr.Setpgid = true
}

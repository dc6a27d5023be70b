package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
)

const mainPackage = "github.com/replicant-cdc/replicant/cmd/replicant"

// BuildBinary builds replicant into dir and returns its path: static as it is released, or with the
// race detector if this process has it. If REPLICANT_TEST_BINARY is set it returns that instead.
// The working directory must be inside the module.
func BuildBinary(ctx context.Context, dir string) (string, error) {
	if path := os.Getenv("REPLICANT_TEST_BINARY"); path != "" {
		if _, err := exec.LookPath(path); err != nil {
			return "", fmt.Errorf("REPLICANT_TEST_BINARY: %w", err)
		}
		return filepath.Abs(path)
	}
	path, err := filepath.Abs(filepath.Join(dir, "replicant"))
	if err != nil {
		return "", err
	}
	race, cgo := "-race=false", "CGO_ENABLED=0"
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		race, cgo = "-race", "CGO_ENABLED=1"
	}
	cmd := exec.CommandContext(ctx, "go", "build", race, "-buildvcs=false", "-o", path, mainPackage)
	cmd.Env = append(os.Environ(), cgo)
	return path, run(cmd)
}

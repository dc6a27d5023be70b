package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/apply/plan"
	"github.com/replicant-cdc/replicant/internal/app/config"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/settings"
)

// settingsFile is the file that `plan --write` is to save.
type settingsFile struct {
	path     string
	replaces bool
	// given has the user's settings with their references unresolved, so that no secret that was kept out of them gets in.
	given *config.Config
}

// prepareSettingsFile returns nil without --write. It refuses a bad path now, since the scan may take hours.
func prepareSettingsFile(cmd *cobra.Command, flags planFlags, unresolved *config.Config) (*settingsFile, error) {
	f := &settingsFile{path: flags.write, replaces: flags.force}
	switch asked := cmd.Flags().Changed("write"); {
	case !asked && f.replaces:
		return nil, fault.Usage(errors.New("--force has no use without --write"))
	case !asked:
		return nil, nil
	case flags.page != "" && absolute(flags.page) == absolute(f.path):
		return nil, fault.Usage(errors.New("--write and --html name one file: give each its own"))
	}
	if err := f.checkPath(); err != nil {
		return nil, fault.Usage(err)
	}
	var err error
	f.given, err = unresolved.Clone()
	return f, err
}

func (f *settingsFile) checkPath() error {
	info, err := os.Stat(f.path)
	switch extension := strings.ToLower(filepath.Ext(f.path)); {
	case f.path == "" || strings.HasPrefix(f.path, "-"):
		return errors.New("--write takes the name of a file, as in --write replicant.toml")
	case extension == ".json" || extension == ".properties":
		return fmt.Errorf("--write saves TOML, and --config would take %s for a connector file: end its name with .toml", f.path)
	case err == nil && info.IsDir():
		return fmt.Errorf("%s is a folder: give --write a file, such as %s", f.path, filepath.Join(f.path, "replicant.toml"))
	case err == nil && !f.replaces:
		return f.existsError()
	case err == nil:
		return nil
	}
	trial, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return fmt.Errorf("--write: %w", err)
	}
	return errors.Join(trial.Close(), os.Remove(f.path))
}

func (f *settingsFile) existsError() error {
	return fmt.Errorf("%s exists: give --write another name, or pass --force to replace it", f.path)
}

// save writes the file and tells how to use it. It does nothing if f is nil.
func (f *settingsFile) save(messages io.Writer, report *plan.Report) error {
	if f == nil {
		return nil
	}
	steps := nextSteps(f.path, report, f.given.Conceal())
	if err := f.given.Adopt(report.Recommendations); err != nil {
		return err
	}
	preface := append([]string{"Written by 'replicant plan'. Each comment gives the reason for the settings below it, " +
		"down to the next blank line. The other settings were given to that command."}, steps...)
	for _, note := range report.Notes {
		preface = append(preface, "Note: "+note)
	}
	var text bytes.Buffer
	if err := f.given.WriteExplained(&text, preface, report.Recommendations); err != nil {
		return err
	}
	if err := f.write(text.Bytes()); err != nil {
		return err
	}
	fmt.Fprintf(messages, "\nSaved the settings in %s.\n%s\n", f.path, strings.Join(steps, "\n"))
	return nil
}

// nextSteps takes the variables that stand for the secrets.
func nextSteps(path string, report *plan.Report, variables []string) (steps []string) {
	switch report.Verdict {
	case plan.NotReady:
		steps = append(steps, "These settings are not enough: mend what the report names, and plan again.")
	case plan.Incomplete:
		steps = append(steps, "The plan is incomplete, so settings may be missing: mend what the report names, and plan again.")
	}
	if slices.ContainsFunc(report.Recommendations, func(r settings.Recommendation) bool { return r.Lossy }) {
		steps = append(steps, "Some settings lose or change data: read their reasons first.")
	}
	if len(variables) > 0 {
		steps = append(steps, fmt.Sprintf("Secrets are left out. Set %s, or for a URL's password pass its flag again.", strings.Join(variables, ", ")))
	}
	start := "Start the stream"
	if report.Verdict != plan.Ready {
		start = "Once the plan is ready, start the stream"
	}
	return append(steps, start+" with: replicant run --config "+shellWord(path))
}

func (f *settingsFile) write(text []byte) error {
	mode := os.O_EXCL // the file may have come during the scan
	if f.replaces {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	switch {
	case errors.Is(err, fs.ErrExist):
		return f.existsError()
	case err != nil:
		return fmt.Errorf("--write: %w", err)
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

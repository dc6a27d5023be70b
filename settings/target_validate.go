package settings

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/internal/base/columnkey"
	"github.com/replicant-cdc/replicant/internal/base/conversion"
	"github.com/replicant-cdc/replicant/internal/base/describe"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/zone"
)

const maxWriters = 64

var typeSyntax = regexp.MustCompile(`^[\pL_"][\pL\pN_ ."]*(\([\pL\pN, ]+\))?[a-zA-Z ]*(\[\])?$`)

// Validate reports the settings that are wrong.
func (t Target) Validate() error {
	choices := describe.Of(&t, "target").CheckChoices(refuseChoice)
	return fault.Usage(errors.Join(t.validateLimits(), t.validateDeletes(), t.validateMapping(), t.validateMerges(), choices))
}

func refuseChoice(name, value string, choices []string) error {
	if name == "target.dialect" || name == "target.triggers" {
		return describe.UseOneOf(name, value, choices)
	}
	return fmt.Errorf(`%s is %q: use one of "%s"`, name, value, strings.Join(choices, `", "`))
}

func (t Target) validateLimits() error {
	switch {
	case t.Writers < 0 || t.Writers > maxWriters:
		return fmt.Errorf("target.writers is %d: use 1 to %d", t.Writers, maxWriters)
	case t.MaxDeadLetters < 0:
		return errors.New("target.max_dead_letters is negative: give the number of dead letters that stops the stream")
	case t.CommitChanges < 0:
		return errors.New("target.commit_changes is negative: give the most changes in one transaction, or 0 for the engine's own bound")
	case t.MaxMessageSize != 0 && (t.MaxMessageSize < 1<<20 || t.MaxMessageSize > 1<<30):
		return fmt.Errorf(`target.max_message_size is %s: use "1MiB" to "1GiB"`, t.MaxMessageSize)
	case t.RetryTimeout != 0 && t.RetryTimeout < time.Second:
		return errors.New(`target.retry_timeout is below a second: write it with a unit, as in "10m"`)
	}
	return nil
}

func (t Target) validateDeletes() error {
	if t.Deletes == "mark" && t.IgnoreDeletes {
		return errors.New(`target.deletes = "mark" keeps deleted rows already, with their time of deletion: remove target.ignore_deletes`)
	}
	return nil
}

func (t Target) validateMapping() error {
	for _, m := range []struct {
		setting, form string
		entries       map[string]string
	}{
		{"databases", "database", t.Databases},
		{"tables", "database.table", t.Tables},
		{"columns", "database.table.column", t.Columns},
	} {
		for from, to := range m.entries {
			if strings.Count(from, ".") < strings.Count(m.form, ".") || strings.Trim(to, ".") != to || to == "" {
				return fmt.Errorf("target.%s has %q = %q: write %q on the left and a name on the right", m.setting, from, to, m.form)
			}
		}
	}
	if err := validateColumnKeys("types", t.Types); err != nil {
		return err
	}
	for column, name := range t.Types {
		if !typeSyntax.MatchString(name) || strings.Count(name, `"`)%2 != 0 || strings.HasSuffix(name, ".") {
			return fmt.Errorf("target.types gives %q the type %q, which is not the name of a type", column, name)
		}
	}
	if err := validateColumnKeys("convert", t.Convert); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(t.Convert)) {
		if _, err := conversion.Parse(t.Convert[key]); err != nil {
			return fmt.Errorf("target.convert gives %q the conversion %q: %w", key, t.Convert[key], err)
		}
	}
	if _, err := zone.Load(t.DatetimeZone); err != nil && t.DatetimeZone != "" {
		return fmt.Errorf("target.datetime_zone is %q: %w", t.DatetimeZone, err)
	}
	return nil
}

// validateColumnKeys checks the keys of a setting that takes names, patterns and MySQL types.
func validateColumnKeys(setting string, entries map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if _, err := columnkey.Parse(key); err != nil {
			return fmt.Errorf("target.%s has the key %q: %w", setting, key, err)
		}
	}
	return nil
}

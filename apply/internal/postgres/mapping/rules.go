package mapping

import "github.com/replicant-cdc/replicant/settings"

// Rules is the part of settings.Target for names, types and values. That type describes the fields.
// A digest of its JSON is stored, so the fields keep their order and hold no filled-in defaults.
type Rules struct {
	Databases       map[string]string
	Tables          map[string]string
	Columns         map[string]string
	Types           map[string]string
	Expected        []string `json:",omitempty"`
	NewColumns      []string `json:",omitempty"`
	HashShardedKeys bool     `json:",omitempty"`
	ZeroDates       string
	InvalidDates    string `json:",omitempty"`
	DatetimeZone    string `json:",omitempty"`
	Rounding        string `json:",omitempty"`
	NUL             string
	Oversized       string
	// MarkColumn is target.deleted_column if deleted rows are marked, and otherwise empty.
	MarkColumn string  `json:",omitempty"`
	Merges     []Merge `json:",omitempty"`
	// ForApplication means that target.profile is "application", and LowerNames that target.names is "lower".
	ForApplication bool              `json:",omitempty"`
	LowerNames     bool              `json:",omitempty"`
	Convert        map[string]string `json:",omitempty"`

	wideTypes, wideConvert wideRules
}

// RulesOf picks the settings for names, types and values.
func RulesOf(t settings.Target) Rules {
	return Rules{
		Databases:       t.Databases,
		Tables:          t.Tables,
		Columns:         t.Columns,
		Types:           t.Types,
		Expected:        t.Expected,
		NewColumns:      t.NewColumns,
		HashShardedKeys: t.HashShardedKeys,
		ZeroDates:       t.ZeroDates,
		InvalidDates:    t.InvalidDates,
		DatetimeZone:    t.DatetimeZone,
		Rounding:        t.Rounding,
		NUL:             t.NUL,
		Oversized:       t.Oversized,
		MarkColumn:      markColumnOf(t),
		Merges:          mergesOf(t.Merge),
		ForApplication:  t.Profile == "application",
		LowerNames:      t.Names == "lower",
		Convert:         t.Convert,
		wideConvert:     wideRulesOf(t.Convert),
		wideTypes:       wideRulesOf(t.Types),
	}
}

// Unmapped returns the rules for a definition that has the target's names and types already.
func (r Rules) Unmapped() Rules {
	r.Databases, r.Tables, r.Columns, r.Merges, r.LowerNames = nil, nil, nil, nil, false
	r.Types, r.wideTypes, r.ForApplication = map[string]string{}, nil, false
	r.Convert, r.wideConvert = nil, nil
	return r
}

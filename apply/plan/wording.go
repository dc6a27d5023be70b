package plan

import (
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/advice"
	"github.com/replicant-cdc/replicant/apply/internal/survey"
)

// wording is how a kind of finding is told. Its texts may have {type}, {constraint} and {parent}.
type wording struct {
	problem string
	// setting, if there is one, lets the values pass outside a key, and changed is what then becomes of them.
	setting, changed string
	// retypes means that another type would hold them.
	retypes bool
	// mend, if set, is all that there is to do.
	mend string
}

const (
	becomesNull = "NULL is written in its place"
	mendOrphans = "in MySQL, or cut over with --no-validate"
)

var wordings = map[survey.Kind]wording{
	survey.NUL:         {problem: "a NUL character", setting: `target.nul = "replace"`, changed: "it becomes U+FFFD", retypes: true},
	survey.ZeroDate:    {problem: "the zero date", setting: `target.zero_dates = "null"`, changed: becomesNull, retypes: true},
	survey.InvalidDate: {problem: "a date or time that does not exist", setting: `target.invalid_dates = "null"`, changed: becomesNull, retypes: true},
	survey.InvalidText: {problem: "bytes that are no character of Unicode", setting: `source.invalid_text = "replace"`, changed: `they become "?"`},
	survey.UnclearKey:  {problem: "a key that has no form of its own in Unicode, or that reads like another"},
	survey.NotUTF8:     {problem: "bytes that are not UTF-8, for a column of type {type}", retypes: true},
	survey.NotBoolean:  {problem: "a boolean other than 0 and 1", setting: `target.rounding = "allow"`, changed: "it becomes true", retypes: true},
	survey.OutOfRange:  {problem: "a value beyond the range of {type}", retypes: true},
	survey.TooLong:     {problem: "text that is too long for {type}", retypes: true},
	survey.Oversized:   {problem: "more than the target takes in one value or row", setting: `target.oversized = "null"`, changed: becomesNull},
	survey.Misfit:      {problem: "a value that {type} cannot hold as it is", changed: "the target rounds, cuts or respells it", retypes: true},
	survey.Unreadable:  {problem: "a value that the target does not read as {type}", retypes: true},
	survey.Respelt:     {problem: "a UUID that is spelt unlike the column's others", retypes: true},
	survey.Null:        {problem: "NULL, for a column that is NOT NULL in the target"},
	survey.Duplicate: {
		problem: "the same values as another row, under the target's unique index {constraint}",
		mend:    "make the rows differ in MySQL, or delete one",
	},
	survey.Violation: {
		problem: "values that the target's constraint {constraint} refuses",
		mend:    "correct the values in MySQL",
	},
	survey.LongEntry: {
		problem: "more than PostgreSQL takes in an entry of index {constraint}, which is about 2,700 bytes",
		mend:    "in MySQL, shorten the values, or put the index on a prefix of at most 600 characters",
	},
	survey.CaseClash: {
		problem: "text that MySQL tells from another row's and citext does not, under unique index {constraint}",
		mend:    "make the rows differ in MySQL, or give the column the type text in target.types, which minds case",
	},
	survey.NULClash: {
		problem: "a value that equals another row's once NUL is replaced, under unique index {constraint}",
		mend:    "make the rows differ in MySQL, or delete one",
	},
	survey.NULInKey: {
		problem: "NUL and U+FFFD in one column of the key, so that replacing the one with the other could make two rows one",
		mend:    "rid the column of either character in MySQL",
	},
	survey.Orphan: {
		problem: "a reference to a row of {parent} that is missing or is not copied, under foreign key {constraint}",
		mend:    "add the parents or remove these rows " + mendOrphans,
	},
	survey.LooseMatch: {
		problem: "a reference that matches its row of {parent} only under MySQL's collation, under foreign key {constraint}",
		mend:    "spell it as the parent does " + mendOrphans,
	},
}

// word returns what the rows of a finding hold, and what follows from that.
func word(f *survey.Finding, t *survey.Table, given advice.Advice) (problem, outcome string) {
	w := wordings[f.Kind]
	problem = strings.NewReplacer("{type}", f.Type, "{constraint}", strconv.Quote(f.Constraint), "{parent}", f.Parent.String()).Replace(w.problem)
	switch f.Effect {
	case survey.Kept:
		if r := given.Mend(t.Source.Name.String() + "." + f.Columns[0]); r != nil {
			return problem, "it arrives as it is under " + r.String()
		}
		return problem, "it arrives as it is under the recommended settings"
	case survey.Changed:
		return problem, w.change(f, given.Settings.NUL)
	}
	return problem, w.remedy(f, t.Existing == nil)
}

func writesNull(f *survey.Finding) bool {
	return f.Effect == survey.Changed && wordings[f.Kind].changed == becomesNull && !f.NotNull
}

func (w wording) change(f *survey.Finding, nul string) string {
	switch {
	case f.Kind == survey.ZeroDate && f.NotNull:
		return "-infinity is written in its place"
	case f.Kind == survey.NUL && nul == "strip":
		return "it is removed"
	}
	return w.changed
}

// remedy offers another type only for a table that replicant creates. Any other has the types that its application needs.
func (w wording) remedy(f *survey.Finding, isCreated bool) string {
	if w.mend != "" {
		return w.mend
	}
	remedy := "correct the values in MySQL"
	needsNull := w.changed == becomesNull && f.NotNull && !isCreated
	if w.setting != "" && !needsNull && (!f.InKey || f.Kind == survey.NUL) {
		remedy += ", or set " + w.setting + ", so that " + w.changed
	}
	if w.retypes && isCreated {
		remedy += ", or give the column another type in target.types"
	}
	return remedy
}

package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/internal/base/human"
)

// The text and the page share the phrases and the groupings in this file.

// headline returns the verdict as a sentence.
func (r *Report) headline() string {
	tally := r.tally()
	var causes []string
	add := func(n int64, noun, rest string) {
		if n > 0 {
			causes = append(causes, human.Counted(n, noun)+rest)
		}
	}
	add(tally.failures, "failed check", "")
	add(tally.obstacles, "problem", " in the data")
	add(tally.unread, "table", " not read to the end")
	if r.Verdict != Ready {
		return map[Verdict]string{NotReady: "Not ready: ", Incomplete: "Incomplete: "}[r.Verdict] + strings.Join(causes, ", ") + "."
	}
	text := "Ready to copy"
	if len(r.Recommendations) > 0 {
		text += ", with the recommended settings"
	}
	if tally.changed > 0 {
		return text + ". " + human.Counted(tally.changed, "value") + " will be changed."
	}
	return text + "."
}

// route says who makes the schema.
func (r *Report) route() string {
	text := "replicant creates the schema"
	if r.Route == "fill" {
		text = "replicant fills the schema that the target has"
	}
	if r.Framework != "" {
		text += ", for " + r.Framework
	}
	return text
}

// roughly gives an expected time with no more precision than it has.
func roughly(seconds float64) string {
	switch d := time.Duration(seconds * float64(time.Second)); {
	case d < time.Second:
		return "under a second"
	case d < 90*time.Second:
		return human.Counted(int64(d.Round(time.Second)/time.Second), "second")
	case d < 90*time.Minute:
		return human.Counted(int64(d.Round(time.Minute)/time.Minute), "minute")
	default:
		return fmt.Sprintf("%.1f hours", d.Hours())
	}
}

func (t Time) total() string {
	switch seconds := t.CopySeconds + t.IndexSeconds; {
	case t.AtLeast:
		return "at least " + roughly(max(seconds, 1))
	case seconds >= 1:
		return "about " + roughly(seconds)
	default:
		return roughly(seconds)
	}
}

func (f Finding) place() string {
	if len(f.Columns) == 1 {
		return f.Table + "." + f.Columns[0]
	}
	return f.Table + " (" + strings.Join(f.Columns, ", ") + ")"
}

func (f Finding) rows() string {
	if f.AtLeast {
		return "at least " + human.Counted(f.Rows, "row")
	}
	return human.Counted(f.Rows, "row")
}

var effectNames = map[Effect]string{StopsStream: "stops the stream", StopsCutover: "stops the cutover", Changed: "is changed", Kept: "is kept"}

// state says what the stream does with a table.
func (t Table) state() string {
	switch {
	case t.Target == "":
		return "unreadable"
	case !t.Copied:
		return "not copied"
	case t.Exists:
		return "exists"
	}
	return "to be made"
}

func (l Loss) place() string {
	if l.Name == "" || l.Table == "" {
		return l.Name + l.Table
	}
	return l.Name + " of " + l.Table
}

// lossGroups gathers the losses that have one kind and reason.
func (r *Report) lossGroups() (groups [][]Loss) {
	order := func(a, b Loss) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Reason, b.Reason)) }
	for _, l := range slices.SortedStableFunc(slices.Values(r.ByHand), order) {
		if last := len(groups) - 1; last >= 0 && order(groups[last][0], l) == 0 {
			groups[last] = append(groups[last], l)
		} else {
			groups = append(groups, []Loss{l})
		}
	}
	return groups
}

// gaps lists the tables that were not read to their end, and what was not looked for in the others.
func (r *Report) gaps() (lines []string) {
	for _, t := range r.Tables {
		if t.Problem != "" {
			lines = append(lines, t.Table+": "+t.Problem)
		}
		for _, what := range t.Unchecked {
			lines = append(lines, t.Table+": "+what)
		}
	}
	return lines
}

// stage is the statements that run at one time.
type stage struct {
	Name       string
	Statements []string
}

func (d DDL) stages() []stage {
	all := []stage{{"Before the copy", d.Tables}, {"After the copy", d.Indexes}, {"At the cutover", d.Cutover}}
	return slices.DeleteFunc(all, func(s stage) bool { return len(s.Statements) == 0 })
}

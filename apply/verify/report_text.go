package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/internal/base/human"
)

func (d *Difference) name() string {
	if d.Key == nil {
		return human.Row(d.Row)
	}
	return human.Row(d.Key)
}

var streamNotes = map[StreamStatus]string{
	Stopped: "The stream is not running, and has applied all that MySQL has logged.\n",
	Behind:  "The stream is not running and is behind MySQL, so differences may be changes that it has yet to apply: start it and verify again.\n",
	Absent:  "No stream of this name fills the target from MySQL, so a target that lags by more than --wait shows differences.\n",
	Retired: "The stream was retired by cutover, so what was written to either side since then shows as differences.\n",
}

// String returns the report for people.
func (r *Report) String() string {
	var out strings.Builder
	out.WriteString(r.Details())
	var rows int64
	results := map[Result]int{}
	for i := range r.Tables {
		rows += r.Tables[i].Rows
		results[r.Tables[i].Result]++
	}
	out.WriteString(streamNotes[r.Stream])
	if slices.ContainsFunc(r.Tables, func(t TableReport) bool { return t.Repair != "" }) {
		out.WriteString("The stream makes the repairs as it runs: verify again to see them done.\n")
	}
	fmt.Fprintf(&out, "%s: %d rows read; tables: %d equal, %d different, %d not compared\n",
		r.Result, rows, results[Equal], results[Different], results[Incomplete])
	return out.String()
}

// Details returns the lines of String that describe the tables.
func (r *Report) Details() string {
	var out strings.Builder
	for i := range r.Tables {
		r.Tables[i].write(&out)
	}
	return out.String()
}

func (t *TableReport) write(out *strings.Builder) {
	fmt.Fprintf(out, "%-10s  %s  ", t.Result, human.Name(t.Table))
	switch {
	case t.Problem != "":
		fmt.Fprintln(out, t.Problem)
	case t.Result == Equal:
		fmt.Fprintf(out, "%d rows\n", t.Rows)
	default:
		fmt.Fprintf(out, "%d rows: %d missing, %d extra, %d changed\n", t.Rows, t.Missing, t.Extra, t.Changed)
	}
	line := func(format string, args ...any) { fmt.Fprintf(out, "  "+format+"\n", args...) }
	for _, d := range t.Differences {
		var detail string
		if d.Count > 1 {
			detail = fmt.Sprintf(" (%d times)", d.Count)
		} else if len(d.Columns) > 0 {
			detail = " in " + human.Name(strings.Join(d.Columns, ", "))
		}
		line("%-8s  %s%s", d.Kind, d.name(), detail)
	}
	if more := t.differing() - t.listed(); more > 0 {
		line("and %d more", more)
	}
	if t.CutShort {
		line("so many rows differ that the rest of the table was not compared")
	}
	if t.Changing > 0 {
		line("%d rows were changing too fast to compare", t.Changing)
	}
	for _, u := range t.Unwanted {
		why := "the shard lacks"
		if u.LeftOut {
			why = "is left out"
		}
		line("column %s, which %s, holds values in the target: run %s", human.Name(u.Column), why, human.Printable(u.Fix))
	}
	if t.Advice != "" {
		line("%s", human.Printable(t.Advice))
	}
	for _, c := range t.Converted {
		if c.Column != "" {
			line("by setting %s: %d values of %s converted", c.Setting, c.Count, human.Name(c.Column))
		} else {
			line("by setting %s: %d rows on one side only", c.Setting, c.Count)
		}
	}
	if t.Repair != "" {
		line("repair: asked the stream to read the %s again", t.Repair)
	}
}

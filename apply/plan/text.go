package plan

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/replicant-cdc/replicant/internal/base/human"
	"github.com/replicant-cdc/replicant/internal/core/finding"
	"github.com/replicant-cdc/replicant/settings"
)

// shownAlike is how many like findings of the checks are printed before the rest are only counted.
const shownAlike = 3

// String returns the report for people. It starts with the verdict, and repeats that at the end, where a terminal stops.
func (r *Report) String() string {
	var out page
	out.line(0, "%s", r.headline())
	out.line(0, "%s to %s: %s.", r.Source, r.Target, r.route())
	out.line(0, "%s, %s, %s. Expected time: %s.", human.Counted(int64(len(r.Tables)), "table"), human.Counted(r.Rows, "row"), settings.Size(r.Bytes), r.Time.total())
	for _, write := range []func(*page){r.writeData, r.writeGaps, r.writeChecks, r.writeAdvice, r.writeLosses, r.writeTables, r.writeDDL} {
		write(&out)
	}
	out.heading(r.headline())
	return out.String()
}

// page is text that no name or value can use to steer a terminal.
type page struct{ strings.Builder }

// line indents each line of a text by that many steps.
func (p *page) line(depth int, format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		p.WriteString(strings.Repeat("  ", depth) + human.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")) + "\n")
	}
}

func (p *page) heading(text string) {
	p.WriteString("\n")
	p.line(0, "%s", text)
}

func (r *Report) writeData(out *page) {
	out.heading("What the data holds")
	if len(r.Data) == 0 {
		out.line(1, "Nothing that the target would refuse or change.")
	}
	for _, f := range r.Data {
		out.line(1, "%s: %s holds %s", effectNames[f.Effect], f.place(), f.Problem)
		if len(f.Sample) > 0 {
			out.line(2, "%s, such as %s", f.rows(), human.Row(f.Sample))
		} else {
			out.line(2, "%s", f.rows())
		}
		if f.Effect.Stops() {
			out.line(2, "fix: %s", f.Outcome)
		} else {
			out.line(2, "%s", f.Outcome)
		}
	}
}

func (r *Report) writeGaps(out *page) {
	for i, gap := range r.gaps() {
		if i == 0 {
			out.heading("Not checked")
		}
		out.line(1, "%s", gap)
	}
}

func (r *Report) writeChecks(out *page) {
	if len(r.Checks) > 0 {
		out.heading("Checks of the servers")
	}
	for _, group := range finding.Group(r.Checks) {
		shown := group[:min(len(group), shownAlike)]
		for _, f := range shown {
			out.line(1, "%s: %v", f.Severity, f.Err())
		}
		if rest := len(group) - len(shown); rest > 0 {
			out.line(2, "and %d more like these, which --json and --html list", rest)
		}
	}
}

func (r *Report) writeAdvice(out *page) {
	if len(r.Recommendations) > 0 {
		out.heading("Recommended settings, which --write FILE saves")
	}
	for _, setting := range r.Recommendations {
		if setting.Lossy {
			out.line(1, "%s  (loses or changes data)", setting)
		} else {
			out.line(1, "%s", setting)
		}
		out.line(2, "%s", setting.Reason)
	}
	if len(r.Notes) > 0 {
		out.heading("Notes")
	}
	for _, note := range r.Notes {
		out.line(1, "- %s", note)
	}
}

func (r *Report) writeLosses(out *page) {
	if len(r.ByHand) > 0 {
		out.heading("To port by hand")
	}
	for _, group := range r.lossGroups() {
		out.line(1, "%s", strings.TrimSuffix(group[0].Kind+": "+group[0].Reason, ": "))
		for _, l := range group {
			out.line(2, "%s", strings.Trim(l.place()+": "+l.Detail, ": "))
			out.line(3, "%s", l.Source)
		}
	}
}

func (r *Report) writeTables(out *page) {
	out.heading("Tables")
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(columns, "rows\tsize\ttime\tin the target\t  table")
	for _, t := range r.Tables {
		names := strings.TrimSuffix(t.Table+" -> "+t.Target, " -> ")
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t  %s\n", human.Count(t.Rows), settings.Size(t.Bytes), human.Seconds(t.Seconds), t.state(), human.Printable(names))
	}
	_ = columns.Flush() // a strings.Builder never fails
	out.heading("Expected time")
	out.line(1, "The copy: %s. Indexes after it: %s.", roughly(r.Time.CopySeconds), roughly(r.Time.IndexSeconds))
	out.line(1, "%s", r.Time.Method)
}

func (r *Report) writeDDL(out *page) {
	for i, stage := range r.DDL.stages() {
		if i == 0 {
			out.heading("DDL that would run")
		}
		out.line(1, "-- %s", stage.Name)
		for _, sql := range stage.Statements {
			out.line(1, "%s;", sql)
		}
	}
}
